# shellcheck shell=bash
# What a host is notified of with the config that `install` writes, and nothing added.

rig() {
  start_guest
  in_guest add_user tester
  in_guest add_disk second
  in_guest add_disk third
  log_in tester
  in_login install_it
  log_out
  # Each logout restarts the getty, which is no crash loop.
  log_in tester
  log_out
  log_in tester
  log_out
  in_guest as_user tester stay_healthy

  in_guest fill_second_disk
  in_guest break_third_disk
  in_guest as_user tester fail_a_user_unit
  in_guest fail_a_system_unit
  in_guest as_user tester crash_in_a_loop
  in_guest use_up_memory
  in_guest as_user tester show_what_was_notified
  in_guest as_user tester judge_single_units
}

add_disk() {
  truncate --size=32M "/$1.img"
  mkfs.ext4 -q "/$1.img"
  mkdir -p "/mnt/$1"
  mount -o loop,errors=remount-ro "/$1.img" "/mnt/$1"
}

install_it() {
  shorten_timer
  assert "install.sh succeeds" install_from_checkout
  assert "it watches disks, both managers and memory" \
    has_lines 4 '^\[checks\.(disk|user-units|system-units|memory)\]' ~/.config/trackt-health/config.toml
}

stay_healthy() {
  assert "the timer runs" timer_runs 3
  expect "a healthy host is OK" trackt-health status
  expect "and has had no alert" not grep -s -e '->' ~/.local/state/trackt-health/alerts.log
}

# is_notified CLAIM PATTERN, for root and for the user.
is_notified() { eventually "$1" grep -qsE -e "-> $2" /home/tester/.local/state/trackt-health/alerts.log; }

fill_second_disk() {
  cat /dev/zero >/mnt/second/filler 2>/dev/null || true
  is_notified "a second disk that fills is notified" 'DOWN +disk: .*/mnt/second has .* under the limit'
}

break_third_disk() {
  local device
  device=$(findmnt --noheadings --output SOURCE /mnt/third)
  echo "on purpose" >"/sys/fs/ext4/${device##*/}/trigger_fs_error"
  assert "the third disk takes no writes" not touch /mnt/third/file
  is_notified "a disk that goes read-only is notified" 'DOWN +disk: /mnt/third has gone read-only'
}

fail_a_user_unit() {
  systemd-run --user --quiet --unit=backup sh -c 'exit 12'
  is_notified "a failed user unit is notified" 'DOWN +user-units: backup.service failed.*exit status 12'
}

fail_a_system_unit() {
  systemd-run --quiet --unit=database sh -c 'exit 5'
  is_notified "a failed system unit is notified" 'DOWN +system-units: database.service failed.*exit status 5'
}

# start_restarting NAME LINE. It never reaches `failed`, and is never seen between two runs.
start_restarting() {
  systemd-run --user --quiet --unit="$1" --property=Restart=always --property=RestartSec=0 \
    --property=StartLimitIntervalSec=0 sh -c "$2"
}

crash_in_a_loop() {
  start_restarting worker 'sleep 4'
  start_restarting crasher 'sleep 4; exit 3'
  is_notified "a crash loop is notified" 'DOWN +user-units: crasher.service .*exit status 3.* restarted'
  assert "the timer runs on" timer_runs 2
  expect "a worker that exits 0 is not" logged 0 worker
  systemctl --user stop worker crasher
}

use_up_memory() {
  local kibibytes
  kibibytes=$(awk '/^MemTotal/ { total = $2 } /^MemAvailable/ { print int($2 - total * 0.06) }' /proc/meminfo)
  systemd-run --quiet --unit=hoarder sh -c "dd if=/dev/zero bs=${kibibytes}K count=1 | sleep infinity"
  is_notified "memory that runs out is notified" '(DEGRADED|DOWN) +memory: .*under the limit.*largest: dd '
  systemctl stop hoarder
}

show_what_was_notified() {
  cat ~/.local/state/trackt-health/alerts.log
  expect "the attention file has a REQUEST" requested /mnt/second
}

# Freezing takes cgroup v2, which only a booted host is sure to have.
judge_single_units() {
  systemd-run --user --quiet --unit=daemon sleep infinity
  systemctl --user freeze daemon
  trackt-health add daemon --unit daemon
  is_notified "a frozen service is notified" 'DOWN +daemon: daemon.service is frozen'
}
