# shellcheck shell=bash
# The stories of OnFailure=. They follow watch_units and an install, and need the timer stopped.

watch_units() {
  watch_checks
  cat >>~/.config/trackt-health/config.toml <<'END'
[notify.variable]
command = 'echo "set by $SET_BY" >>variables'
[checks.units]
unit = "*"
END
  drop_in trackt-health.service $'[Service]\nEnvironment=SET_BY=drop-in'
}

# drop_in UNIT TEXT
drop_in() {
  install -D -m 644 <(echo "$2") ~/.config/systemd/user/"$1.d/rig.conf"
  systemctl --user daemon-reload
}

handler=$'[Unit]\nOnFailure=trackt-health-check@units.service\n'

# is_handled UNIT waits for the hook to be notified of it, and for the handler to end.
is_handled() { wait_until grep -s "$1" ~/notified && wait_until is_at_rest; }

is_at_rest() {
  prints '' systemctl --user list-units --no-legend --state=activating,active,deactivating,failed \
    'trackt-health*' 'run-*.service'
}

fail_with_a_handler() {
  printf '%s[Service]\nExecStart=sh -c "exit 12"\n' "$handler" >~/.config/systemd/user/backup.service
  systemctl --user start backup
  expect "a unit with OnFailure= is notified at once" is_handled 'backup.service failed.*exit status 12'
}

fail_with_a_handler_for_all() {
  drop_in service "$handler"
  systemd-run --user --quiet --unit=mailer sh -c 'exit 5'
  expect "so is a unit under a drop-in for all services" is_handled 'mailer.service failed.*exit status 5'
  expect "a check from a shell finds them too" finds units DOWN mailer
  expect "and leaves no unit of ours failed or running" wait_until is_at_rest
  expect "each was notified once" prints 2 hook_calls
  expect "in the timer's environment" has_lines 2 'set by drop-in' ~/variables
  drop_in service ''
}
