# Sending a finished line down one of the two paths. Enter itself is never rebound, so any keymap and any
# wrapper of accept-line keeps working.

# Sets REPLY to `shell` or `agent`, and `request` to what the agent would get.
_fq_route() {
  emulate -L zsh -o extended_glob
  local prefix=${FQ_ZSH_PREFIX-?}
  request=$BUFFER REPLY=shell
  if [[ $CONTEXT != start || $BUFFER == [[:space:]]# ]] || ! _fq_present; then
    return 0
  elif [[ $aliases[f] == *_fq_f && $BUFFER == f[[:space:]]##[^[:space:]-]* ]]; then
    request=${BUFFER##f[[:space:]]##} REPLY=agent
  elif [[ -n $prefix && $BUFFER == "$prefix"[[:space:]]#[^[:space:]]* ]]; then
    request=${${BUFFER#"$prefix"}##[[:space:]]#} REPLY=agent
  elif [[ $BUFFER != ' '* && $FQ_ZSH_CLASSIFY != (0|off|false) ]]; then
    _fq_classify "$BUFFER"
  fi
  REPLY=${_fq_forced:-$REPLY}
}

# The line is swapped after every other line-finish hook, since a transient prompt's draws it again. So whenever
# something has replaced or wrapped fq's hook, fq wraps that.
_fq_wrap_finish() {
  [[ $widgets[zle-line-finish] != user:_fq_finish_* ]] && (( _fq_wraps < 20 )) || return 0
  emulate -L zsh -o no_aliases
  local name=_fq_finish_$(( ++_fq_wraps ))
  (( $+widgets[zle-line-finish] )) && zle -A zle-line-finish $name-inner
  functions[$name]="_fq_finish $name-inner"
  zle -N zle-line-finish $name
}

# The inner widget runs under the user's options, and may lead back here.
_fq_finish() {
  local _fq_outer="${_fq_finishing-}"
  [[ $_fq_outer == *" $1 "* ]] && return 0
  local _fq_finishing="$_fq_outer $1 "
  zle -la -- "$1" && zle "$1"
  [[ -n $_fq_outer ]] || _fq_line_finish
  return 0
}

# fq reads the keys during a turn, to see an Esc. The others come back here, as if they had never been read.
_fq_line_init() {
  emulate -L zsh
  local file=$_fq_folder/$_FQ_WINDOW.typed keys
  [[ -s $file ]] && zmodload -F zsh/files b:zf_rm || return 0
  IFS= read -r -d '' keys <$file
  zf_rm -f $file
  zle -U -- $keys
}

_fq_line_finish() {
  emulate -L zsh
  local request REPLY
  [[ $_fq_hinted == agent ]] && zle -M ''
  [[ $CONTEXT == start ]] || return 0
  _fq_typed=$BUFFER _fq_hinted=done
  [[ -n $_fq_request ]] || _fq_route
  if [[ -n $_fq_request || $REPLY == agent ]]; then
    _fq_request=${_fq_request:-$request} POSTDISPLAY=
    # Leave the line on the screen as it was typed. The shell is given only this word, so it expands nothing.
    zle -R
    zle -I
    BUFFER=_fq_ask
  fi
  return 0
}

_fq_hint() {
  emulate -L zsh
  _fq_wrap_finish
  [[ $FQ_ZSH_HINT != (0|off|false) && $_fq_hinted != done ]] && (( ! PENDING && ! KEYS_QUEUED_COUNT )) || return 0
  local request REPLY
  _fq_route
  if [[ $REPLY == agent ]]; then
    [[ $_fq_hinted == agent ]] || zle -M '↵ asks fq'
  elif [[ $_fq_hinted == agent ]]; then
    zle -M ''
  fi
  _fq_hinted=$REPLY
  return 0
}

_fq_history() {
  [[ $1 != _fq_ask$'\n' ]]
}

_fq_ask() {
  emulate -L zsh
  [[ -n $_fq_typed ]] && print -sr -- $_fq_typed
  _fq_typed=
  local -x _FQ_TYPED_AHEAD=$_fq_folder/$_FQ_WINDOW.typed
  if (( $#_fq_request < 10000 )); then
    _fq_f -- "$_fq_request"
  else  # Linux refuses an argument of over 128 KB
    _FQ_PROMPT_FILE=/dev/fd/3 _fq_f 3< <(print -rn -- $_fq_request)
  fi
}

_fq_f() {
  emulate -L zsh
  local REPLY
  _fq_present || { print -u2 'fq is not installed.'; return 127 }
  _fq_context
  [[ -z $_fq_draft ]] || REPLY+=$'\n\nTyped, and not yet run:\n'${_fq_draft[1,10000]}
  _fq_commands=() _fq_in_dialogue=1 _fq_ran= _fq_draft=
  _FQ_SHELL_CONTEXT=$REPLY $_fq_command ask "$@"
}
