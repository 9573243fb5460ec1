# What the service has left for this window: its session, its model, how many runs work or wait, and news.
# All of it is read from small files, with no process.

_fq_read_window() {
  local files=$_fq_folder/$_FQ_WINDOW
  local -a counts=(0 0) parts
  if [[ -s $files.session ]]; then
    export FQ_SESSION=$(<$files.session)
    : >| $files.session
  fi
  [[ -s $files.model ]] && _fq_model=$(<$files.model)
  [[ -s $files.counts ]] && counts=($(<$files.counts))

  # A model's name comes from a server, and a prompt can expand what is in it.
  parts=(${${${FQ_DEFAULT_MODEL:-$_fq_model}#*:}//[^[:alnum:]._:\/-]})
  (( counts[1] )) && parts+=("$counts[1] working")
  (( counts[2] )) && parts+=("$counts[2] waiting")
  FQ_PROMPT=${(j: · :)parts}
  if [[ $FQ_ZSH_RPROMPT == (1|on|true) ]]; then
    RPROMPT=${RPROMPT%"$_fq_rprompt"}
    _fq_rprompt=$FQ_PROMPT
    [[ -n $FQ_PROMPT && -z $NO_COLOR ]] && _fq_rprompt="%F{245}$FQ_PROMPT%f"
    [[ -n $FQ_PROMPT && -n $RPROMPT ]] && _fq_rprompt=" $_fq_rprompt"
    RPROMPT+=$_fq_rprompt
  fi

  # While a run works, look again every few seconds, so that its end is announced at an idle prompt too.
  if (( counts[1] && ! _fq_polling )) && zmodload zsh/sched; then
    _fq_polling=1
    sched +2 _fq_poll
  fi
  return 0
}

_fq_poll() {
  emulate -L zsh
  local before=$FQ_PROMPT
  _fq_polling=0
  _fq_read_window
  [[ $before != $FQ_PROMPT ]] && zle && zle reset-prompt
  _fq_announce
  return 0
}

_fq_announce() {
  local files=$_fq_folder/$_FQ_WINDOW
  [[ -s $files.news ]] && zmodload -F zsh/files b:zf_mv b:zf_rm && zf_mv -f $files.news $files.read || return 0
  local line
  zle && zle -I
  for line in ${(f)"$(<$files.read)"}; do
    print -r -- "fq: $line"
    # OSC 9 is a desktop notification in most terminals; the bell is for the rest, and for tmux.
    [[ $FQ_ZSH_NOTIFY == (0|off|false) ]] || print -rn -- $'\e]9;fq: '$line$'\a\a'
  done
  zf_rm -f $files.read
}
