# shellcheck shell=bash
# Completion of trackt-health for bash. The program gives the candidates, or exits 3 for a path.

_trackt_health() {
  local line=${COMP_LINE:0:COMP_POINT} words found candidate
  # COMP_WORDS is split at = : and @ too. The dot keeps an empty last word.
  # shellcheck disable=SC2162 # A backslash quotes a space here, as it does on the line.
  read -a words <<<"${line//[\"\']/}."
  words[-1]=${words[-1]%.}
  found=$("${1/#\~/$HOME}" --complete -- "${words[@]}" 2>/dev/null)
  (($? == 3)) && compopt -o default

  # bash replaces only $2, the end of the word.
  local kept=${words[-1]%"$2"}
  COMPREPLY=()
  while IFS=$'\t' read -r candidate _; do
    [[ $candidate ]] && COMPREPLY+=("${candidate#"$kept"}")
  done <<<"$found"
}

complete -F _trackt_health trackt-health
