# fq for zsh: commands run as always, and plain language goes to the agent. See docs/shell.md.
# Source this file, or use `eval "$(fq init zsh)"`, which prints the same parts.

() {
  # The user's aliases and options must not change how the parts are read.
  builtin emulate -L zsh -o no_aliases
  local part
  for part in $1/parts/*.zsh; source $part
} "${${(%):-%x}:A:h}"
_fq_setup
