# shellcheck shell=bash
# Assertions. A line that starts with FAILED fails its rig.

# assert CLAIM COMMAND... ends the rig if the command fails.
assert() {
  if "${@:2}"; then
    echo "ok      $1"
  else
    printf '\nFAILED  %s\n' "$1"
    exit 1
  fi
}

# The same, for a claim that later ones do not rest on: the rig goes on.
expect() { (assert "$@") || true; }

# eventually CLAIM COMMAND...
eventually() { assert "$1" wait_until "${@:2}"; }

# Tries a command for $wait_limit seconds. That is long, for the sake of a loaded machine.
wait_until() {
  local end=$((SECONDS + ${wait_limit:-120}))
  until "$@"; do
    ((SECONDS < end)) || return 1
    sleep 0.5
  done
}

not() { ! "$@"; }

# prints TEXT COMMAND... is true if that is the command's whole output.
prints() {
  local output
  output=$("${@:2}") || true
  [[ $output == "$1" ]]
}

# has_lines COUNT PATTERN FILE
has_lines() { prints "$1" grep -scE "$2" "$3"; }
