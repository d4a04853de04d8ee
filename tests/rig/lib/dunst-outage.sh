# shellcheck shell=bash
# An outage through the three tiers, with `dunst -print` writing to ~/toasts.

# outage_under_dunst FUNCTION follows `watch_checks trackt` and leave_a_note. FUNCTION COUNT returns
# after that many runs.
outage_under_dunst() {
  set_verdict trackt DOWN "no watcher daemon is running"
  assert "there are four runs" "$1" 4
  expect "the outage is logged once" logged 1 'OK -> DOWN +trackt'
  toasted 'trackt is DOWN'
  expect "the attention file has a REQUEST" requested trackt
  set_verdict trackt OK
  assert "there are two more" "$1" 2
  toasted 'trackt is OK'
  eventually "the attention file is as it was" note_is_back
  expect "the hook was sent both" has_lines 2 'trackt is (DOWN|OK)' ~/notified
}

toasted() { eventually "a toast says: $1" grep -q "summary: .*$1" ~/toasts; }
