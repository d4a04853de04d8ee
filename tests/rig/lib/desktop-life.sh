# shellcheck shell=bash
# What else happens on a whole desktop. Each story follows desktop_outage, and starts and ends with
# all checks OK and no banner up.

four_checks_at_once() {
  local checks=(db dns vpn web)
  watch_checks disk trackt "${checks[@]}"
  assert "the timer runs" timer_runs 2
  set_verdict web DOWN gone
  expect_toast 7-one-check 6-after 'web.*DOWN'
  recover 7-one-check web

  in_one_run DOWN "${checks[@]}"
  expect_toast 8-four-checks 6-after DOWN
  # The lines are so short that two would fit side by side, if the desktop ran them together.
  expect "four checks take three lines more than one" \
    test $(($(banner_height 8-four-checks) - $(banner_height 7-one-check))) -ge 45
  recover 8-four-checks "${checks[@]}"
}

outage_under_do_not_disturb() {
  do_not_disturb on
  set_verdict disk DEGRADED "/home has 2.1 GB free"
  expect_one_more_toast 9-undisturbed
  sleep 3
  expect "DEGRADED does not break through do-not-disturb" shows_no_banner 9-undisturbed
  do_not_disturb off
  expect "it can be read afterwards" keeps_degraded 9-undisturbed-afterwards

  do_not_disturb on
  set_verdict disk DOWN "/home is full"
  expect_toast 10-disturbed 9-undisturbed 'disk.*DOWN'
  do_not_disturb off
  recover 10-disturbed disk
}

crashed_application() {
  assert "the desktop has no failed unit of its own" prints '' systemctl --user --failed --no-legend
  trackt-health add user-units --unit '*'
  mkdir -p ~/.local/share/applications
  install /dev/stdin ~/game <<<$'#!/bin/sh\nsleep 2\ncat /proc/self/cgroup >~/game.group\nkill -SEGV $$'
  printf '[Desktop Entry]\nType=Application\nName=Game\nExec=%s\n' ~/game \
    >~/.local/share/applications/game.desktop
  eventually "a game is started" start_application game
  eventually "it crashes in a unit of its own" grep -s '/app-.*game' ~/game.group
  assert "the timer runs" timer_runs 3
  systemctl --user --failed --no-legend
  expect "the crash is not logged" logged 0 ' -> DOWN +user-units'
  expect "it brings no banner" shows_no_banner 11-crashed-application

  systemd-run --user --quiet --unit=backup false
  expect_toast 12-failed-unit 11-crashed-application 'user-units.*DOWN'
  expect "the failed unit is named, and the game is not" logged 1 'user-units: backup.service [^;]*$'
}

# in_one_run VERDICT CHECK... holds the timer, so that no run sees only some of the changes.
in_one_run() {
  local check
  systemctl --user stop trackt-health.timer
  wait_until prints inactive systemctl --user is-active trackt-health.service
  for check in "${@:2}"; do set_verdict "$check" "$1" gone; done
  systemctl --user start trackt-health.timer
}

# recover NAME CHECK...
recover() {
  in_one_run OK "${@:2}"
  expect_one_more_toast "$1-recovered"
  sleep 3
  eventually "$1: the screen is empty again" shows_no_banner "$1-recovered"
}
