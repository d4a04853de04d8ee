# shellcheck shell=bash
# Cuts the power while six homes escalate and recover without pause, and looks at each after the boot.

rig() {
  start_guest
  in_guest add_user tester
  for _ in $(seq "${RIGS_POWER_CUTS:-3}"); do
    in_guest as_user tester start_outages
    sleep "0.$RANDOM"
    cut_power
    boot
    in_guest as_user tester examine_homes
  done
}

start_outages() {
  rm -rf ~/homes
  for home in ~/homes/{1..6}; do
    mkdir -p "$home"
    HOME=$home leave_a_note
    chmod 640 "$home/USER_ATTENTION.md"
  done
  sync
  # One after the other, so that the cut finds them at different steps.
  for home in ~/homes/*; do
    HOME=$home setsid --fork /opt/checkout/tests/rig/lib/call "$RIG" churn &>/dev/null
    HOME=$home wait_until logged 1 'OK -> DOWN +check1\b'
  done
  HOME=~/homes/1 eventually "outages are escalating" requested check
}

# Each outage has a check of its own name, so that none is flapping.
churn() {
  for ((outage = 1; ; outage++)); do
    printf '[checks.check%s]\ncommand = "%s"\nformat = "exit"\nescalate_after = 1\n' \
      $outage "exit \$CHECK_EXIT" >~/config.new
    sync ~/config.new
    mv ~/config.new ~/config.toml
    sync ~
    run_with_exit 1
    run_with_exit 0
  done
}

run_with_exit() {
  CHECK_EXIT=$1 TRACKT_HEALTH_CONFIG=~/config.toml /opt/checkout/target/release/trackt-health run
}

examine_homes() {
  echo "$(grep -l '^Status: REQUEST' ~/homes/*/USER_ATTENTION.md | wc -l) of 6 homes hold a REQUEST."
  for home in ~/homes/{1..3}; do
    HOME=$home expect "home ${home##*/}: an outage that goes on is escalated" escalates
  done
  for home in ~/homes/*; do
    HOME=$home expect "home ${home##*/}: it recovers, and nothing is lost or doubled" recovers
  done
}

escalates() { run_with_exit 1 && requested check; }

recovers() {
  local state=~/.local/state/trackt-health
  assert "the run succeeds" run_with_exit 0
  assert "the note is back" note_is_back
  assert "the note has its mode" prints 640 stat --format=%a ~/USER_ATTENTION.md
  assert "no file was found damaged" prints '' find ~ -name '*.kept-*'
  assert "no log has a hole" not grep -laP '\x00' $state/{alerts.log,history.jsonl} ~/*_LOG.md
  assert "each outage is logged once, and so is its end" transitions_pair_up $state/alerts.log
} > >(grep -v '^ok')

# The cut may fall before the last check's outage began, or after it ended. In the second case,
# `escalates` has given that check another.
transitions_pair_up() {
  local last outage allowed seen
  last=$(grep -oP 'checks\.check\K[0-9]+' ~/config.toml)
  for outage in $(seq "$last"); do
    allowed='^DOWN OK $'
    ((outage < last)) || allowed='^(DOWN OK ){0,2}$'
    seen=$(grep -oP -- "-> \K\w+(?= +check$outage\b)" "$1" | tr '\n' ' ') || true
    if [[ ! $seen =~ $allowed ]]; then
      echo "check$outage went: $seen"
      return 1
    fi
  done
}
