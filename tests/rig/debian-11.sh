# shellcheck shell=bash
# The x86_64 tarball on a booted Debian 11, with glibc 2.31 and systemd 247.

rig() {
  need_packages procps
  debian=bullseye debian_root "$RIG" systemd-sysv libpam-systemd policykit-1 dbus dbus-user-session \
    libnss-myhostname procps dunst xvfb fonts-dejavu-core libglib2.0-bin
  unpack_release x86_64 amd64
  local folder
  folder=/opt/results/$(basename "${unpacked:?}")
  boot_root
  assert "systemd is 247" grep '^systemd 247' <(in_root systemctl --version)
  in_root useradd --create-home --uid 1000 --groups systemd-journal tester
  in_root systemd-run --quiet --pipe --uid=tester --property=PAMName=login --working-directory=/home/tester \
    /opt/checkout/tests/rig/lib/call "$RIG" install_from "$folder"
  in_session handlers
  in_session outage
  in_session name_from_nss
  in_root systemd-run --quiet --unit=database sh -c 'exit 5'
  in_session units_and_journal
}

# install_from FOLDER runs in a login, which ends with it.
install_from() {
  cd "$1" || exit
  assert "the tarball's binary installs itself" ./trackt-health install
  expect "with its man page" test -s ~/.local/share/man/man1/trackt-health.1
  assert "it turns lingering on" lingers "$USER"
  expect "doctor finds no fault" trackt-health doctor
  assert "systemd accepts the units" verify_units
  expect "and knows each of their lines" not grep trackt-health ~/verified
}

# In the real runtime folder, this release of systemd-analyze would take over the manager's socket.
verify_units() {
  XDG_RUNTIME_DIR=$(mktemp --directory) systemd-analyze --user --man=no verify \
    ~/.config/systemd/user/trackt-health*.{service,timer} 2>&1 | tee ~/verified
}

handlers() {
  systemctl --user stop trackt-health.timer
  watch_units
  assert "a run succeeds" systemctl --user start trackt-health.service
  fail_with_a_handler
  fail_with_a_handler_for_all
  systemctl --user reset-failed
}

start_dunst() {
  systemd-run --user --quiet --unit=screen Xvfb :7 -nolisten tcp -noreset
  eventually "there is a screen" test -S /tmp/.X11-unix/X7
  systemctl --user set-environment DISPLAY=:7
  systemd-run --user --quiet --unit=toasts --property="StandardOutput=file:$HOME/toasts" stdbuf -oL dunst -print
  assert "dunst is there" gdbus wait --session --timeout 60 org.freedesktop.Notifications
}

# Only the timer runs the product.
outage() {
  start_dunst
  watch_checks trackt
  leave_a_note
  shorten_timer
  systemctl --user daemon-reload
  systemctl --user restart trackt-health.timer
  assert "the timer runs" timer_runs 2
  outage_under_dunst timer_runs
}

name_from_nss() {
  systemd-run --user --quiet --unit=nas --socket-property=ListenStream=8000 sleep infinity
  assert "only a module of NSS knows nas.localhost" not getent --service='files dns' hosts nas.localhost
  trackt-health add nas --tcp nas.localhost:8000
  expect "the binary finds it" finds nas OK
}

units_and_journal() {
  trackt-health add system-units --unit '*' --system
  expect "a failed unit of the system is found" finds system-units DOWN 'database.service failed.*exit status 5'
  trackt-health add user-units --unit '*'
  systemd-run --user --quiet --unit=importer sh -c 'echo "no such table"; sleep 1; exit 7'
  eventually "so is one of the user's" logged 1 'DOWN +user-units: importer.service failed with exit status 7'
  expect "show has its last words" grep 'no such table' <(trackt-health show user-units)
  systemctl --user reset-failed

  systemd-run --user --quiet --unit=talker sh -c 'touch words; exec tail -f words'
  trackt-health add talk --journal talker --match ERROR
  echo "ERROR in the journal" >>~/words
  eventually "a line of the journal is found" logged 1 'DOWN +talk: .*ERROR in the journal'
  expect "doctor still finds no fault" trackt-health doctor
}
