# shellcheck shell=bash
# An outage on a host with no desktop, across a logout and two reboots.

rig() {
  start_guest
  in_guest add_user tester
  log_in tester
  in_login install_it
  log_out
  in_guest assert "the timer runs after the logout" runs_when_logged_out tester
  in_guest as_user tester break_trackt

  echo "A reboot in which a check sees its service go away."
  in_guest start_service
  in_guest as_user tester hold_a_run
  reboot_guest
  in_guest assert "the check did see it go" test -e /home/tester/saw-it-go
  in_guest after_reboot

  echo "A reboot that stops a run."
  in_guest as_user tester hold_a_run
  reboot_guest
  in_guest after_reboot

  in_guest as_user tester mend_trackt
  in_guest as_user tester run_out_of_memory
}

install_it() {
  watch_checks trackt
  cat >>~/.config/trackt-health/config.toml <<END
[checks.service]
command = ["/opt/checkout/tests/rig/lib/call", "$RIG", "ask_service"]
format = "exit"
timeout = "4m"
END
  leave_a_note
  shorten_timer
  assert "install.sh succeeds" install_from_checkout
  assert "it turns lingering on" lingers "$USER"
  expect "doctor finds no fault" trackt-health doctor
}

break_trackt() {
  set_verdict trackt DOWN "no watcher daemon is running"
  eventually "the outage is logged" logged 1 'OK -> DOWN +trackt'
  eventually "the hook is notified" prints 1 hook_calls
  eventually "the attention file gets a REQUEST" requested trackt
  cp ~/USER_ATTENTION.md ~/request
}

# It stops before the user's manager does, and slowly, as a database might.
start_service() {
  systemd-run --quiet --unit=service --property="After=user@$(id -u tester).service" \
    --property='ExecStop=touch /run/service-stopped' --property='ExecStopPost=sleep 20' sleep infinity
}

# A check that is OK, unless it is set to wait for the service to stop.
ask_service() {
  rm ~/hold 2>/dev/null || return 0
  wait_limit=240 wait_until test -e /run/service-stopped
  touch ~/saw-it-go
  return 1
}

hold_a_run() {
  touch ~/hold
  eventually "a run is in progress" not test -e ~/hold
}

after_reboot() {
  assert "the timer runs after the boot, with nobody logged in" runs_when_logged_out tester
  journalctl --boot=-1 --output=cat "_UID=$(id -u tester)" >/tmp/journal
  assert "the last boot's journal is there" grep -q trackt-health /tmp/journal
  expect "the shutdown did not fail the unit" not grep 'trackt-health.service: Failed' /tmp/journal
  as_user tester nothing_is_notified_again
}

nothing_is_notified_again() {
  expect "the shutdown raised no alert" logged 0 ' service'
  expect "the outage is still logged once" logged 1 'DOWN +trackt'
  expect "the hook was sent no more" prints 1 hook_calls
  expect "the REQUEST is unchanged" cmp ~/request ~/USER_ATTENTION.md
}

mend_trackt() {
  set_verdict trackt OK
  eventually "the recovery is logged" logged 1 'DOWN -> OK +trackt'
  eventually "the attention file is as it was" note_is_back
  timer_runs 2
  cat ~/notified
  expect "the hook was sent the outage and the recovery, and nothing else" prints 2 hook_calls
  expect "status is OK" trackt-health status
}

# Only a booted host gives a user's manager the memory controller.
run_out_of_memory() {
  systemctl --user set-property trackt-health.service MemoryMax=100M
  printf '[checks.hog]\ncommand = ["tail", "/dev/zero"]\n' >>~/.config/trackt-health/config.toml
  eventually "a check that is killed for memory is UNPARSEABLE" logged 1 'UNPARSEABLE +hog'
  timer_runs 1
  expect "it does not fail the unit" prints success \
    systemctl --user show --value --property=Result trackt-health.service
}
