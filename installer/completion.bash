# shellcheck shell=bash
# Completes subcommands and flags from the program's own help, and files otherwise.
_noisefloor_cli() {
  local word="${COMP_WORDS[COMP_CWORD]}" choices=""
  if [[ "$word" == -* ]]; then
    choices="$(noisefloor-cli "${COMP_WORDS[@]:1:COMP_CWORD > 1}" --help 2>/dev/null |
      sed -n 's/^ \{1,12\}\(-[a-z], *\)\?\(--[a-z-]*\).*/\2/p')"
  elif [ "$COMP_CWORD" -eq 1 ]; then
    choices="$(noisefloor-cli --help | sed -n '/^SUBCOMMANDS/I,$s/^  \([a-z][a-z]*\) .*/\1/p')"
  fi
  mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
}
complete -o default -F _noisefloor_cli noisefloor-cli
