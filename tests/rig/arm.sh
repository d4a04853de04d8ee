# shellcheck shell=bash
# The releases for 64-bit and 32-bit ARM, with their binaries under qemu-user.

rig() {
  need_packages qemu-user openssl dbus dunst xvfb xauth fonts-dejavu-core libglib2.0-bin iproute2 \
    libfaketime tzdata
  debian=bullseye debian_root old-glibc libc6-arm64-cross libc6-armhf-cross
  # shellcheck source=.ci/lib/architectures.sh
  . .ci/lib/architectures.sh
  local name
  for name in aarch64 armv7; do
    echo "On $name."
    choose_architecture $name
    unpack_release "$processor" "$architecture"
    (try_release "${emulator[@]}")
    mv "$RIGS_CACHE/results/$RIG"/{home,"home-$name"}
  done
}

# try_release QEMU -L FOLDER. The C library is Debian 11's, unless GLIBC_ROOT names another root.
try_release() {
  export processor
  enter_scratch_home
  install /dev/stdin ~/.local/bin/trackt-health <<END
#!/bin/bash
binary=($1 -U LD_PRELOAD -L "\${GLIBC_ROOT:-$RIGS_CACHE/roots/old-glibc}$3" "${unpacked:?}/trackt-health")
# These would execute the binary again, which this kernel cannot. So they get their arguments as they would then.
case \$1 in add | check) exec "\${binary[@]}" -0 < <(printf %s "\$1" && printf '\\0%s' "\${@:2}") ;; esac
exec "\${binary[@]}" "\$@"
END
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
  watch_checks trackt
  leave_a_note
  outage_under_dunst runs_by_hand
  https_page
  failed_job
  large_disk
  large_log
  late_date
}

runs_by_hand() {
  local run
  for ((run = 0; run < $1; run++)); do trackt-health run || return; done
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

# It has more than 2^32 blocks. Cut to 32 bits, they would make 4 TiB.
large_disk() {
  mount --mkdir -t tmpfs -o size=20T tmpfs ~/large
  watch_checks
  trackt-health add roomy --disk ~/large --min-free 10TiB
  trackt-health add cramped --disk ~/large --min-free 21TiB
  expect "a disk of 20 TiB has all its room" finds roomy OK 'has 22.0 TB free'
  expect "and is held to a limit" finds cramped DEGRADED 'under the limit'
}

large_log() {
  watch_checks
  truncate --size=$((4 * 1024 ** 3 - 8)) app.log
  echo >>app.log
  trackt-health add app --log ~/app.log --match ERROR
  echo "an ERROR across the mark" >>app.log
  expect "a log is read across 4 GiB" finds app DOWN '1 matching line.*an ERROR across the mark'
  echo "an ERROR beyond it" >>app.log
  expect "and on from there" finds app DOWN '2 matching lines.*an ERROR beyond it'
  trackt-health job dump -- sh -c 'echo "no such table"; exit 3' &>>app.log || true
  expect "a job that appends to it is quoted" logged 1 'DOWN +dump: exit 3; no such table'
  rm app.log
}

late_date() {
  watch_checks
  cat >>~/.config/trackt-health/config.toml <<'END'
[checks.fresh]
heartbeat = "~/fresh"
max_age = "1h"
[checks.stale]
heartbeat = "~/stale"
max_age = "1h"
END
  touch --date='2040-07-01 11:50 UTC' fresh
  touch --date='2040-06-28 12:00 UTC' stale
  rm -r ~/.local/state/trackt-health
  GLIBC_ROOT=/ in_2040 with_new_glibc
  in_2040 with_old_glibc
}

# in_2040 FUNCTION moves qemu's clock to 12:00 UTC on 1 July 2040.
in_2040() {
  # shellcheck disable=SC2016 # $LIB is the loader's.
  LD_PRELOAD='/usr/$LIB/faketime/libfaketimeMT.so.1' FAKETIME=+$(($(date +%s --date='2040-07-01 12:00 UTC') - EPOCHSECONDS)) \
    FAKETIME_DONT_FAKE_MONOTONIC=1 NO_FAKE_STAT=1 TZ=Europe/Berlin "$1"
}

# On 32 bits, the C library can no longer tell the local zone then, so times are printed in UTC.
with_new_glibc() {
  local hour=14
  if [[ $processor == armv7 ]]; then hour=12; fi
  expect "in 2040, a fresh file is OK" finds fresh OK 'touched at 2040-07-01'
  expect "a stale one is not" finds stale DOWN 'touched at 2040-06-28'
  expect "the log has the date" logged 1 "^2040-07-01.$hour:0.*DOWN +stale"
}

# On 32 bits, it cannot read the clock then, and the command fails.
with_old_glibc() {
  expect "with an old glibc too, the stale file is not OK" not trackt-health check stale
}
