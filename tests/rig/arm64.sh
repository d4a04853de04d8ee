# shellcheck shell=bash
# The arm64 package, with its binary under qemu-user.

rig() {
  need_packages qemu-user libc6-arm64-cross libgcc-s1-arm64-cross openssl dbus dunst xvfb xauth \
    fonts-dejavu-core libglib2.0-bin iproute2
  build_package arm64
  dpkg-deb --extract "${package:?}" "$RIGS_CACHE/results/arm64/unpacked"
  enter_scratch_home
  printf '#!/bin/sh\nexec qemu-aarch64 -L /usr/aarch64-linux-gnu %q "$@"\n' \
    "$RIGS_CACHE/results/arm64/unpacked/usr/bin/trackt-health" >~/.local/bin/trackt-health
  chmod +x ~/.local/bin/trackt-health
  unshare --net --pid --fork --kill-child --mount-proc "${checkout:?}/tests/rig/lib/call" "$RIG" start_desktop
}

# xvfb-run hangs if it is the first process of its namespace.
start_desktop() {
  xvfb-run --auto-servernum dbus-run-session "$checkout/tests/rig/lib/call" "$RIG" on_a_desktop
}

on_a_desktop() {
  ip link set lo up
  dunst -print >toasts 2>/dev/null &
  assert "dunst is there" gdbus wait --session --timeout 60 org.freedesktop.Notifications
  outage
  https_page
  failed_job
}

toasted() { eventually "a toast says: $1" grep -q "summary: .*$1" toasts; }

outage() {
  watch_checks trackt
  leave_a_note
  set_verdict trackt DOWN "no watcher daemon is running"
  for _ in 1 2 3; do trackt-health run; done
  expect "the outage is logged once" logged 1 'OK -> DOWN +trackt'
  toasted 'trackt is DOWN'
  expect "the attention file has a REQUEST" requested trackt
  set_verdict trackt OK
  trackt-health run
  toasted 'trackt is OK'
  expect "the attention file is as it was" note_is_back
  expect "the hook was sent both" prints 2 hook_calls
}

https_page() {
  openssl req -x509 -noenc -days 90 -newkey rsa:2048 -subj /CN=localhost -out cert.pem -keyout key.pem \
    -addext subjectAltName=DNS:localhost -addext basicConstraints=CA:FALSE 2>/dev/null
  echo Welcome >page
  openssl s_server -WWW -accept 127.0.0.1:8443 -cert cert.pem -key key.pem &>server.log &
  eventually "the web server listens" grep -q ACCEPT server.log
  trackt-health add site --http https://localhost:8443/page --contains Welcome --ca-file ~/cert.pem
  trackt-health add untrusted --http https://localhost:8443/page
  expect "a trusted https page is OK" trackt-health check site
  expect "an untrusted one is not" not trackt-health check untrusted
  expect "for the sake of TLS" logged 1 'DOWN +untrusted: .*TLS'
}

failed_job() {
  expect "a job's failure is its own" not trackt-health job backup -- sh -c 'echo locked >&2; exit 11'
  expect "and is notified" logged 1 'DOWN +backup: exit 11; locked'
}
