# The keys. Each is set by a variable before the plugin loads, or by bindkey after; an empty one is left unbound.

_fq_bind_keys() {
  typeset -gA _fq_keys=(
    fq-explain      "${FQ_ZSH_KEY_EXPLAIN-^F}"
    fq-pick-session "${FQ_ZSH_KEY_SESSION-^G}"
    fq-pick-model   "${FQ_ZSH_KEY_MODEL-^X^L}"
    fq-propose      "${FQ_ZSH_KEY_PROPOSE-^X^P}"
    fq-other-path   "${FQ_ZSH_KEY_OTHER-^X^M}"
  )
  local widget key keymap
  for widget key in "${(@kv)_fq_keys}"; do
    (( $+widgets[$widget] )) || zle -N $widget _${widget//-/_}
    [[ -n $key ]] && for keymap in emacs viins; bindkey -M $keymap -- $key $widget
  done
  return 0
}

_fq_report_keys() {
  local widget key
  export _FQ_KEYS=
  for widget key in "${(@kv)_fq_keys}"; do
    [[ -n $key ]] && _FQ_KEYS+=$key$'\t'$widget$'\t'${$(bindkey -- $key)[-1]}$'\n'
  done
}

_fq_explain() {
  emulate -L zsh
  local request REPLY
  _fq_present && [[ $CONTEXT == start ]] || return 1
  _fq_route
  if [[ $REPLY == agent ]]; then
    _fq_request=$request
  elif [[ -n $BUFFER ]]; then
    # It goes with the shell's context, in which secrets are redacted.
    _fq_draft=$BUFFER _fq_request='Explain the command that I have typed, and say if anything is wrong with it. Do not run it.'
  else
    _fq_request='Explain my last command. If it failed, say why and how to fix it.'
  fi
  zle accept-line
}

_fq_other_path() {
  emulate -L zsh
  local request REPLY
  _fq_route
  [[ $REPLY == agent ]] && _fq_forced=shell || _fq_forced=agent
  zle accept-line
}

_fq_propose() {
  emulate -L zsh
  local request REPLY proposed
  _fq_route
  [[ -n $request ]] && _fq_present || return 1
  zle -R 'fq is writing a command…'
  if proposed=$($_fq_command _shell propose -- "$request" </dev/null 2>&1); then
    BUFFER=$proposed CURSOR=$#proposed POSTDISPLAY=
  else
    zle -M -- $proposed
  fi
}

_fq_pick_session() { _fq_pick session resume }
_fq_pick_model() { _fq_pick model set }

_fq_pick() {
  emulate -L zsh
  _fq_present || return 1
  (( $+commands[fzf] )) || { zle -M "This needs fzf. Without it, use \`fq $1 show\` and \`fq $1 $2\`."; return 1 }
  local -a choices=(${(f)"$($_fq_command _shell choices ${1}s 2>/dev/null)"})
  [[ $1 == session ]] && choices+=($'new\tstart a clean session')
  local chosen=$(print -rl -- $choices | fzf --height=40% --reverse --no-multi --prompt="$1> ") said
  chosen=${chosen%%$'\t'*}
  if [[ $1:$chosen == session:new ]]; then
    said="Now in a new session, $($_fq_command session new 2>&1)."
  elif [[ -n $chosen ]]; then
    said=$($_fq_command $1 $2 -- $chosen 2>&1)
    [[ $1 == model && -n $FQ_DEFAULT_MODEL ]] && FQ_DEFAULT_MODEL=$chosen said="Now using $chosen."
  fi
  _fq_read_window
  zle reset-prompt
  [[ -z $said ]] || zle -M -- $said
}
