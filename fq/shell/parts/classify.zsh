# Is a line a command or a request? Decided with builtins alone; nothing in the line is expanded or run.
# In doubt it is a command. docs/shell.md explains the rules.

# Sets REPLY to `shell` or `agent`.
_fq_classify() {
  # Without `multibyte`, zsh's lower-casing turns some UTF-8 bytes into its own substitution tokens.
  emulate -L zsh -o extended_glob -o multibyte
  REPLY=shell
  if [[ $1 == *$'\n'* ]]; then
    _fq_lines_are_request "$1" && REPLY=agent
  else
    _fq_is_request "$1" && REPLY=agent
  fi
  return 0
}

# A paste asks in its first line or its last; the others are paths, code or output.
_fq_lines_are_request() {
  local -a lines=(${(f)1}) tokens
  lines=(${lines:#[[:space:]]#})
  _fq_is_request "$lines[1]" && return 0
  # `fix:` or `review these:`, above a list.
  [[ $lines[1] == [[:alpha:]][[:alpha:]\ ]#: ]] && ! _fq_can_run ${lines[1]%% *} && return 0
  [[ $1 != *'<<'* ]] && _fq_is_request "$lines[-1]" || return 1
  # The last line may only continue a string or a command above it.
  tokens=(${(z)${(F)lines[1,-2]}} '')
  [[ $tokens[-2] != *(\\|[\"\']*$'\n'*) && ${(j::)tokens[-2]//[^\"\']} != (\"|\') ]]
}

_fq_can_run() {
  # `whence` searches PATH afresh, so it knows a program that was installed a moment ago.
  whence -- "$1" >/dev/null || [[ -d $1 ]]
}

_fq_is_request() {
  local line=${1[1,160]}
  # An apostrophe in `what's` opens no string.
  [[ $line == *\'* || $line == *’* ]] && _fq_drop_apostrophes
  local -a words=(${(z)line})
  local first=$words[1] second=${words[2]:l}
  # A path, an assignment, an expansion, a backslash or a comment; then a flag or an operator.
  [[ $first == (|[-./~\$\\\(\{\[\!\#\<\>:%^=\`]*|*=*) || $second == (-?*|\(\)|[\|\&\;\<\>]*) ]] && return 1
  (( _fq_in_dialogue )) && _fq_is_reply && return 0

  local name=${${first:l}%%[,:.\!?]##}
  local kind=$_fq_openers[$name] runs=0
  if whence -- "$first" >/dev/null; then
    runs=1
    # The user's own commands are theirs, but `alias rm='rm -i'` is still rm.
    [[ $kind == (word|tool) || $first == (do|then) ]] || return 1
    [[ ${+functions[$first]} == 1 || " ${aliases[$first]-$first} " != *" $first "* ]] && return 1
  elif [[ $first != $name && $kind == (word|tool) ]]; then
    kind=verb  # `Find ...`, `yes, ...`
  fi
  [[ $kind == text ]] && return 1
  [[ $line == *[^[:ascii:]]* ]] && _fq_is_foreign_request && return 0
  (( $#words > 1 )) || { [[ $kind == talk && $first == *[a-z]\? || $name == (hello|hi|thanks) ]]; return }

  # Only the words before `stop`, the first flag or operator, count. `lead` weighs the first of them.
  local stop=$words[(i)(-[-[:alpha:]]*|[0-9]#[\|\&\;\<\>]*)] lead=${_fq_weights[${second%[,.?\!:]}]:-0}
  [[ $kind == (talk|verb) && $name != get ]] && (( lead || stop > 3 )) && return 0
  local word weight score=0 strong=0 syntax=$(( stop <= $#words ))
  for word in ${(L)words[2,stop > 10 ? 10 : stop - 1]}; do
    (( weight = 0${_fq_weights[${word%[,.?\!:]}]}, strong |= weight > 2, (score += weight) > 7 )) && break
  done
  [[ $line == *[[:alpha:]](#c3)(, *|\?) ]] && (( score += 2 ))
  _fq_${kind:-unknown}_opens_request
}

# The functions below share the variables of _fq_is_request.

_fq_drop_apostrophes() {
  local -a match mbegin mend
  line=${line//’/\'}
  line=${line//(#b)\'(s|t|m|d|re|ve|ll|est)([ ,.?\!-]|(#e))/$match[1]$match[2]}
}

# A short answer, straight after the agent has spoken.
_fq_is_reply() {
  [[ ${+aliases[$first]}${+functions[$first]} == 00 ]] || return 1
  [[ ${${line:l}%%[ .\!]##} == (y|n|yes|no|yeah|yep|nope|ok|okay|sure|continue|proceed|retry|stop|both|all|neither|<1-9>|go\ (on|ahead)|(yes|no|ok)(,|)\ [a-z\ ,]##) ]]
}

_fq_talk_opens_request() {
  (( score > 0 )) || [[ $name == (why|how) ]]
}

# `explain main.py`, but not `deploy prod`, nor `get status`, a slip for git.
_fq_verb_opens_request() {
  if [[ $name == get ]]; then
    (( strong )) && return 0
    [[ $second == (status|add|commit|push|pull|diff|log|checkout|clone|stash|branch|fetch|merge|rebase) ]] && return 1
  fi
  (( score > 0 || stop > 3 )) || [[ $name == (explain|summari[sz]e|review|refactor|analy[sz]e|fix|translate) ]]
}

# `find large files` and `make it faster`, but not `find src tests` or `make all`.
_fq_word_opens_request() {
  local -i needed=$(( $#words > 3 ? 2 : 3 ))
  (( syntax )) && needed=4
  case $name in
    (find)  # It takes folders and then flags, so plain words that name no folder are prose.
      (( ! syntax && $#words > 2 )) && [[ $lead != 0 || $words[-1] == (files|directories|folders) ]] && needed=1 ;;
    (print)
      (( ! syntax && $#words > 2 )) && needed=1 ;;
    (display|view|play|disable|enable|edit|identify|compare|what)  # Seldom given several bare words.
      [[ $line == [[:alpha:]]##(\ [[:alpha:]][[:alpha:]-]#)(#c2,) || $name == what ]] && needed=0 ;;
    (who)
      [[ $line == who\ am\ [iI] ]] && return 1 ;;
    (if|for|while|until|select|repeat)
      [[ $line == *[\;\[\{]* || $second == [\$0-9\(]* || $words[3] == in ]] && return 1
      (( strong )) || [[ $second == (i|im) ]] || return 1 ;;
    (which|where)
      (( strong || lead > 1 || score > 3 )) || [[ $lead == 1 && $second == *s ]] || return 1
      needed=2 ;;
    (time|watch|go|just|bundle|script)  # Another command's words follow.
      (( lead > 1 || strong )) || [[ $second == (ahead|back) ]] || return 1
      [[ $name$second == goget ]] && return 1 ;;
    (make)  # Targets are often plain words: `make all tests docs`.
      if [[ $second == (directory|directories|folder|sure) ]] && (( $#words > 2 )); then
        needed=1
      elif (( ! strong && (lead != 2 || $#words < 4) )) || [[ $second == all ]]; then
        needed=6
      fi ;;
  esac
  if [[ $second == [./~\$]* || $second == a && $words[3] == ([^0-9]|*.*) ]]; then  # `diff a b`
    (( strong )) || needed=5
  elif [[ $second == a ]] && (( needed == 3 )); then
    needed=2
  fi
  (( score >= needed && ($#words > 2 || lead > 2 || ! needed) )) && ! _fq_names_files
}

# The sentence must start at once, as in `rm the old logs`, or end as a question.
_fq_tool_opens_request() {
  (( $#words > 2 && ! syntax )) || return 1
  if [[ $line == *[[:alpha:]]\? ]]; then
    (( strong && score > 5 ))
  elif [[ $name == (grep|rg|touch|alias) ]]; then
    (( lead > 1 && score > 7 && $#words > 5 ))  # any word can be a pattern or a new name
  else
    (( lead > 3 || $#words > 3 && (lead > 2 && score > 4 || lead && score > 6) )) ||
      [[ $second == (wont|doesnt|isnt|cant|keeps|is) ]]
  fi && ! _fq_names_files
}

# No such command: a typo, a missing program or a password, unless it reads as a sentence.
_fq_unknown_opens_request() {
  if [[ $name == *s && $_fq_openers[${name%s}]$_fq_openers[${name%es}] == (verb|word)* || $name == ????*ly ]]; then
    (( score += 2 ))  # `lists ...`, `recursively ...`
  elif [[ $name == (#a1)(echo|mkdir|touch|printf|sudo|grep) || $name == (gti|igt|gi|gt) ]]; then
    return 1
  elif [[ $second == (install|add|run|exec|get|new|create|commit|search|start|list|remove|allow|show) ]]; then
    (( score -= 3 ))  # a subcommand
  elif [[ $second == (a|all) && $name == [a-z-](#c4,) && $words[3] == [[:alpha:]-](#c3,) ]]; then
    (( score += 1 ))  # a verb that the vocabulary lacks
  fi
  (( $#words > 2 && score > 2 + 2 * syntax )) && [[ ! -d $first ]]
}

# Words that name real files are arguments, however they read.
_fq_names_files() {
  [[ -e "${(Q)words[2,-1]}" ]] && return 0
  [[ -e ${(Q)words[2]} ]] || return 1
  for word in $words[2,6]; [[ $_fq_weights[${word:l}] == [2-4] && ! -e $word ]] && return 1
  return 0
}

# Scripts other than Latin, told by their first bytes in UTF-8.
_fq_is_foreign_request() {
  setopt local_options no_multibyte
  local unspaced=$'[\xe0\xe3-\xed]' spaced=$'[\xce-\xdb\xe0\xe1]'  # Thai, CJK, Hangul; Greek to Indic
  local -a bare=(${words:#[\"\'-]*}) foreign=(${(M)words:#$~spaced*})
  [[ -e $first ]] && (( $#words == 1 )) && return 1
  if (( runs )) || [[ $first != *[$'\x80'-$'\xff']* ]]; then
    # After a program's name they are usually file names, so it takes a question or a plea.
    [[ "$bare" == *(怎么|怎麼|怎样|如何|什么|什麼|为啥|吗|嗎|帮我|幫我|？|ください|教えて|とは|ですか|ますか|して|したい|なぜ|どう|어떻게|주세요|해줘)* &&
      "$words" != *\ [-\|\>]* && ! -e $words[-1] ]] || (( ! runs && $#foreign > 2 ))
  else
    [[ $first == ¿* || $line == *$~unspaced*$~unspaced*$~unspaced* && $line != [^\ ]#[0-9](#c3)[\!-~]# && "$words" != *\ -* ]] ||
      (( $#foreign > 2 ))
  fi
}
