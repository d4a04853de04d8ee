#compdef trackt-health
# Completion of trackt-health for zsh. The program gives the candidates, or exits 3 for a path.

_trackt-health() {
  local program=${${(Q)words[1]}/#\~/$HOME} found
  found=$($program --complete -- "${(@Q)words[1,CURRENT-1]}" "$PREFIX" 2>/dev/null)
  if (( $? == 3 )); then
    compset -P 1 '--*='
    _files
  else
    local -a candidates=(${${(f)found}/$'\t'/:})
    _describe candidate candidates
  fi
}

# zsh loads this file as the function itself, unless it is sourced.
if [[ $funcstack[1] == _trackt-health ]]; then
  _trackt-health "$@"
else
  compdef _trackt-health trackt-health
fi
