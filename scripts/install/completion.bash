# shellcheck shell=bash
# Completes commands and options from the program's own --help. Anything else is a file name.
_vjpcheck() {
  local current=${COMP_WORDS[COMP_CWORD]} program=${COMP_WORDS[0]} words=
  if [ "$COMP_CWORD" = 1 ]; then
    words="--help --version $("$program" --help 2>/dev/null | sed -n 's/^  \([a-z][a-z]*\) .*/\1/p')"
  elif [[ $current == -* ]]; then
    words=$("$program" "${COMP_WORDS[1]}" --help 2>/dev/null | sed -n 's/^  \(-., \)\{0,1\}\(--[a-z0-9-]*\).*/\2/p')
  fi
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
}
complete -o default -F _vjpcheck vjpcheck
