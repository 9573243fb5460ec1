# Loading: cheap, and safe to repeat. What touches the line editor waits for the first prompt, after .zshrc.

# The arguments say how to start fq. With none, it is looked for on PATH.
_fq_setup() {
  emulate -L zsh
  [[ -o interactive ]] || return 0
  zmodload zsh/datetime zsh/parameter zsh/zleparameter
  typeset -ga _fq_command=("$@") _fq_commands _fq_hidden precmd_functions preexec_functions zshaddhistory_functions
  typeset -g _fq_request _fq_draft _fq_private _fq_after_private _fq_typed _fq_ran _fq_forced _fq_hinted _fq_model _fq_rprompt FQ_PROMPT
  typeset -gi _fq_in_dialogue _fq_started _fq_polling _fq_wraps
  typeset -g _fq_folder=${FQ_HOME:+${FQ_HOME/#\~/$HOME}/state}
  _fq_folder=${_fq_folder:-${${(M)XDG_STATE_HOME:#/*}:-$HOME/.local/state}/fq}/windows

  # `exec zsh` keeps the process id. A new window or pane inherits these variables, but has another.
  if [[ $_FQ_WINDOW_OF != $$ ]]; then
    [[ -n $_FQ_WINDOW_OF ]] && unset FQ_SESSION
    export _FQ_WINDOW_OF=$$ _FQ_WINDOW=z${(L)$(( [##36] EPOCHSECONDS ))}${(L)$(( [##36] $$ << 15 | RANDOM ))}
    export FQ_SESSION=${FQ_SESSION:-$_FQ_WINDOW}
  fi

  precmd_functions=(${precmd_functions:#_fq_precmd} _fq_precmd)
  preexec_functions=(${preexec_functions:#_fq_preexec} _fq_preexec)
  zshaddhistory_functions=(${zshaddhistory_functions:#_fq_history} _fq_history)
  whence f >/dev/null || alias f='noglob _fq_f'
  _fq_bind_keys
}

# False if fq is missing, in which case every line is the shell's.
_fq_present() {
  [[ -x $_fq_command[1] ]] || _fq_command=(${commands[fq-agent]:-$commands[fq]})
  [[ -x $_fq_command[1] ]]
}

_fq_precmd() {
  local code=$?
  emulate -L zsh
  _fq_note_result $code
  _fq_request= _fq_forced= _fq_hinted=
  unset _FQ_KEYS
  _fq_wrap_finish
  if (( ! _fq_started )); then
    _fq_started=1
    autoload -Uz add-zle-hook-widget
    add-zle-hook-widget line-init _fq_line_init
    add-zle-hook-widget line-pre-redraw _fq_hint
    (( $+functions[compdef] )) && compdef _fq_complete fq fq-agent
    [[ $FQ_ZSH_WARM != (0|off|false) ]] && _fq_present && { $_fq_command _shell warm </dev/null &>/dev/null &! }
  fi
  _fq_read_window
  _fq_announce
}

_fq_complete() {
  local -a found=(${(f)"$($_fq_command _shell complete -- "${(@Q)words[2,CURRENT-1]}" "${(Q)PREFIX}" 2>/dev/null)"})
  if [[ $found[1] == '<files>' ]]; then
    _files
  else
    _describe -V fq found
  fi
}
