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
  _fq_f -- "$_fq_request"
}

_fq_f() {
  emulate -L zsh
  local REPLY
  _fq_present || { print -u2 'fq is not installed.'; return 127 }
  _fq_context
  [[ -z $_fq_draft ]] || REPLY+=$'\n\nTyped, and not yet run:\n'$_fq_draft
  _fq_commands=() _fq_in_dialogue=1 _fq_ran= _fq_draft=
  _FQ_SHELL_CONTEXT=$REPLY $_fq_command ask "$@"
}
