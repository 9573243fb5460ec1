# What the agent is told of the shell: the commands since it was last asked, and under tmux their output.

_fq_preexec() {
  emulate -L zsh
  [[ $1 == _fq_ask ]] && return 0
  _fq_ran=$1 _fq_in_dialogue=0
  [[ $1 == *doctor* ]] && _fq_report_keys
  return 0
}

_fq_note_result() {
  local -a words=(${(z)_fq_ran})
  # A line given up with Ctrl-C stays on the screen.
  [[ -z $_fq_typed && $ZLE_LINE_ABORTED != $_fq_aborted ]] && ! whence -- "${ZLE_LINE_ABORTED%% *}" >/dev/null &&
    _fq_typed=$ZLE_LINE_ABORTED
  typeset -g _fq_aborted=$ZLE_LINE_ABORTED
  [[ $_fq_ran == ' '* ]] && _fq_private=${${_fq_ran%%$'\n'*}[1,20]} _fq_after_private=
  if [[ -n $_fq_ran && $_fq_ran != ' '* ]] && { (( $1 == 0 && $#words > 1 )) || _fq_was_command }; then
    _fq_commands+=("\$ ${_fq_ran[1,500]}"$'\n'"exit code $1")
    : ${_fq_after_private:=${${_fq_ran%%$'\n'*}[1,20]}}
  elif [[ -n $_fq_typed ]]; then
    # Private, or no command at all: it may be a password, typed into the wrong window.
    words=(${=_fq_typed})
    _fq_hidden=(${${(f)_fq_typed}## } ${${(M)words[1]:#????*}%%[^[:alnum:]]*} ${_fq_hidden[1,60]})
    [[ -n $_fq_ran && $_fq_ran != ' '* ]] && _fq_commands+=("(a line that is no command, withheld)"$'\n'"exit code $1")
  fi
  (( $#_fq_commands > 8 )) && shift _fq_commands
  _fq_ran= _fq_typed=
}

_fq_was_command() {
  local first=$words[1]
  [[ $first == (./*|../*|/*/*|\~/*|\(|\{) || ( $first == [A-Z_]*=* && $#words -gt 1 ) ]] || whence -- "${(Q)first}" >/dev/null
}

# Sets REPLY.
_fq_context() {
  REPLY=${(F)_fq_commands}
  [[ -n $REPLY && $FQ_ZSH_CONTEXT != (0|off|false) ]] || { REPLY=; return 0 }
  [[ -n $TMUX_PANE ]] && (( $+commands[tmux] )) || return 0
  local -a screen=(${(f)"$(command tmux capture-pane -p -J -S -40 -t $TMUX_PANE 2>/dev/null)"})
  local hidden
  # A private command's output is private too, so the screen counts only from the next command on.
  if [[ -n $_fq_private ]]; then
    [[ -n $_fq_after_private ]] || return 0
    screen=("${(@)screen[${screen[(I)*${(b)_fq_private}*]} + 1,-1]}")
    local -i first=$screen[(i)*${(b)_fq_after_private}*]
    (( first > $#screen )) || screen=("${(@)screen[first,-1]}")
  fi
  for hidden in ${(M)_fq_hidden:#????*}; screen=(${screen:#*"$hidden"*})
  (( $#screen > 60 )) && screen=($screen[-60,-1])
  REPLY+=$'\n\nThe terminal shows:\n'${${(F)screen}[1,20000]}
}
