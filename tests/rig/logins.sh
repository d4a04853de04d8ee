# shellcheck shell=bash
# Installing over real logins: sshd, sudo, su and a graphical session. Each case has its own user.

built=/opt/checkout/target/release/trackt-health

rig() {
  start_guest
  for case in ssh_x sudo_u su_name sudo_e stale_display desktop_logout; do
    echo "-- $case"
    expect "$case is played to its end" in_guest play $case
  done
}

play() {
  user=$1
  add_user "$user"
  # An emulated CPU has no time for the timers of earlier cases.
  trap 'loginctl disable-linger "$user"; systemctl stop "user@$(id -u "$user").service"' EXIT
  as_user "$user" watch_checks trackt backup
  as_user "$user" shorten_timer
  "$1"
}

timer_is_active() { systemctl --user --quiet is-active trackt-health.timer; }

ssh_x() {
  DISPLAY=:9 over_ssh "$user" install_with_forwarded_display
  assert "a forwarded display is no desktop: lingering is on" lingers "$user"
  assert "the timer runs after the logout" runs_when_logged_out "$user"
}

install_with_forwarded_display() {
  assert "sshd has set DISPLAY" grep '^localhost:' <<<"${DISPLAY:-}"
  assert "install.sh succeeds" install_from_checkout
}

sudo_u() {
  add_user admin
  over_ssh admin sudo -u "$user" $built install 2>&1 | tee /tmp/said || true
  expect "it does not suggest cron" not grep -q crontab /tmp/said
  if ! lingers "$user"; then
    local command="sudo loginctl enable-linger $user"
    assert "it gives the exact command" grep -qF "$command" /tmp/said
    over_ssh admin eval "$command"
  fi
  assert "the timer runs, though its user never logged in" runs_when_logged_out "$user"
}

su_name() {
  loginctl enable-linger "$user"
  wait_until systemctl --quiet is-active "user@$(id -u "$user").service"
  assert "su keeps root's runtime folder" prints /run/user/0 under_su printenv XDG_RUNTIME_DIR
  assert "install succeeds" under_su $built install
  expect "it starts this user's timer" as_user "$user" timer_is_active
  expect "doctor finds no fault" under_su $built doctor
  as_user "$user" systemctl --user start trackt-health.timer
  assert "uninstall succeeds" under_su $built uninstall
  assert "it stops the timer" not as_user "$user" timer_is_active
}

under_su() { over_ssh root su "$user" -c "cd; $*"; }

sudo_e() {
  over_ssh "$user" write_as_root
  expect "root has left no file in that home" prints '' find "/home/$user" -user root
  assert "the timer still runs" runs_when_logged_out "$user"
}

write_as_root() {
  assert "sudo -E keeps HOME" prints "$HOME" sudo -E printenv HOME
  expect "a first install refuses" refuses install
  assert "install.sh succeeds without sudo" install_from_checkout
  expect "run refuses" refuses run
  expect "add refuses" refuses add home --disk /home
  expect "remove refuses" refuses remove backup
  expect "snooze refuses" refuses snooze 1h
  expect "test refuses" refuses test
  expect "uninstall refuses" refuses uninstall
}

refuses() { ! sudo -E $built "$@" 2>/tmp/refusal && grep -E 'root|sudo' /tmp/refusal; }

stale_display() {
  over_ssh "$user" install_with_stale_display
  assert "a DISPLAY left in the manager is no desktop: lingering is on" lingers "$user"
}

install_with_stale_display() {
  systemctl --user set-environment DISPLAY=:0
  assert "install.sh succeeds" install_from_checkout
}

desktop_logout() {
  start_graphical_session
  as_user "$user" $built notify remove file
  assert "install.sh succeeds" as_user "$user" install_from_checkout
  expect "with a desktop and no hook, lingering stays off" not lingers "$user"
  as_user "$user" $built notify add hook -- true
  assert "a hook turns it on" lingers "$user"
  as_user "$user" alert_starts_dunst

  loginctl terminate-session "$(loginctl show-user "$user" --value --property=Sessions)"
  eventually "the desktop's session ends" is_logged_out "$user"
  as_user "$user" alert_leaves_dunst_alone

  start_graphical_session
  eventually "the held toast is shown at the next login" as_user "$user" shown_by_dunst
}

# As a display manager starts one.
start_graphical_session() {
  rm -f "/home/$user/session-is-up"
  systemd-run --quiet --collect --uid="$user" --property=PAMName=login \
    --setenv={XDG_SESSION_TYPE=x11,XDG_SESSION_CLASS=user,XDG_SEAT=seat0,XDG_VTNR=7} \
    /opt/checkout/tests/rig/lib/call "$RIG" graphical_session
  eventually "a graphical session starts" test -e "/home/$user/session-is-up"
}

graphical_session() {
  Xvfb :0 -nolisten tcp -noreset &
  wait_until test -S /tmp/.X11-unix/X0
  export_to_session DISPLAY=:0
  touch ~/session-is-up
  wait
}

dunst_is() { prints "$1" systemctl --user is-active dunst.service; }

is_held() { grep -q '"channel"' <(trackt-health status --json); }

shown_by_dunst() { dunst_is active && prints 1 dunstctl count displayed && ! is_held; }

alert_starts_dunst() {
  set_verdict trackt DOWN
  eventually "an alert starts the desktop's server, which shows it" shown_by_dunst
}

alert_leaves_dunst_alone() {
  assert "DISPLAY outlives the logout" grep -x DISPLAY=:0 <(systemctl --user show-environment)
  wait_until not dunst_is active
  systemctl --user reset-failed
  set_verdict backup DOWN
  wait_until logged 1 'DOWN +backup'
  timer_runs 2
  expect "no run tries to start the server" dunst_is inactive
  expect "the toast is held" is_held
}
