# shellcheck shell=bash
# The checks and recipes that take a kernel of their own, and OnFailure=, on a booted host.

healthy_disk=ata-QEMU_HARDDISK_healthy
failing_disk=nvme-QEMU_NVMe_Ctrl_failing

rig() {
  # shellcheck disable=SC2034,SC2054 # start_guest reads it, and the commas are qemu's.
  local devices=(
    -blockdev null-co,node-name=ata,read-zeroes=on -device ide-hd,drive=ata,serial=healthy
    -blockdev null-co,node-name=nvme,read-zeroes=on
    -device nvme,drive=nvme,serial=failing,smart_critical_warning=4
  )
  start_guest docs/recipes.md
  in_guest add_tester
  in_guest as_user tester install_it
  in_guest as_user tester fail_with_a_handler
  in_guest as_user tester fail_with_a_handler_for_all
  in_guest as_user tester fail_and_be_unloaded
  in_guest lose_an_md_disk
  in_guest lose_a_btrfs_disk
  in_guest ask_smart
  in_guest trouble_the_kernel
  in_guest as_user tester break_containers
  in_guest start_docker
  in_guest over_ssh tester break_a_compose_project
  in_guest stop_docker
}

add_tester() {
  add_user tester
  usermod --append --groups systemd-journal tester
  loginctl enable-linger tester
  eventually "the user has a manager" test -S "/run/user/$(id -u tester)/bus"
}

# The timer is stopped, so whatever is notified here was not found by a timer run.
install_it() {
  watch_units
  assert "install.sh succeeds" install_from_checkout
  systemctl --user stop trackt-health.timer
  assert "a run succeeds" systemctl --user start trackt-health.service
}

fail_and_be_unloaded() {
  drop_in service "${handler:?}"
  systemd-run --user --quiet --unit=passing --collect sh -c 'exit 6'
  expect "a unit that is unloaded when it fails is notified" is_handled 'passing.service failed.*exit status 6'
  expect "its name is free again" systemd-run --user --quiet --unit=passing --wait true
  drop_in service ''
}

# follow CHECK [SED-SCRIPT] makes the recipe that has this check the whole config.
follow() {
  awk -v RS='```' -v check="[checks.$1]" 'sub(/^toml/, "") && index($0, check)' /opt/checkout/recipes.md |
    sed "${2:-}" >/home/tester/.config/trackt-health/config.toml
}

# watch_only KEYS makes a check named `it` the whole config. An emulated CPU needs the time.
watch_only() { printf '[checks.it]\ntimeout = "4m"\n%s\n' "$1" >/home/tester/.config/trackt-health/config.toml; }

# new_disk FILE prints the name of a device.
new_disk() { truncate --size=128M "$1" && losetup --find --show "$1"; }

lose_an_md_disk() {
  local disks=("$(new_disk /md-a)" "$(new_disk /md-b)" "$(new_disk /md-c)")
  local md=/sys/block/md0/md
  watch_only 'disk = "*"'
  mdadm --create /dev/md0 --quiet --run --assume-clean --name=data --level=1 --raid-devices=2 \
    --size=64M "${disks[@]:0:2}"
  udevadm settle
  expect "a whole md array is OK, under its name" finds it OK 'md:data is whole'
  # sync_max holds a check or a rebuild half way.
  echo 65536 >$md/sync_max
  echo check >$md/sync_action
  expect "also while it is checked" finds it OK 'md:data is whole'
  echo idle >$md/sync_action
  echo 0 >$md/sync_min
  mdadm /dev/md0 --quiet --fail "${disks[1]}"
  expect "one with a failed member is DOWN" finds it DOWN "md:data has lost a member .${disks[1]#/dev/} is faulty"
  echo 65536 >$md/sync_max
  mdadm /dev/md0 --quiet --add "${disks[2]}"
  eventually "the rebuild starts" grep -q / $md/sync_completed
  expect "one that is being rebuilt is DEGRADED" finds it DEGRADED 'md:data is being rebuilt .[0-9]+% done'
  echo max >$md/sync_max
  eventually "the rebuild ends" grep -qx 0 $md/degraded
  expect "and then OK" finds it OK 'md:data is whole'
  udevadm settle
  mdadm --quiet --stop /dev/md0
  # As after a boot with a member gone: the array exists, and has not been started.
  mdadm --quiet --incremental "${disks[2]}" || true
  cat /proc/mdstat
  expect "one that has not started is DOWN" finds it DOWN 'md:[^ ]+ has not started'
  mdadm --quiet --stop --scan
  mdadm --quiet --zero-superblock "${disks[@]}"
}

lose_a_btrfs_disk() {
  local disks=("$(new_disk /btrfs-a)" "$(new_disk /btrfs-b)" "$(new_disk /btrfs-c)")
  # A btrfs this small has little room, which is not what is tried here.
  watch_only $'disk = "*"\nmin_free = "1kB"'
  mkfs.btrfs --quiet --mixed --label pool --data raid1 --metadata raid1 "${disks[@]:0:2}"
  mount -o "device=${disks[1]}" "${disks[0]}" /srv
  head -c 4M /dev/urandom >/srv/file
  expect "a whole btrfs is OK" finds it OK 'btrfs:pool is whole'
  local devinfo
  devinfo=/sys/fs/btrfs/$(findmnt -no UUID /srv)/devinfo
  umount /srv
  losetup --detach "${disks[1]}"
  mount -o degraded "${disks[0]}" /srv
  expect "one that has lost a disk is DOWN" finds it DOWN 'btrfs:pool has lost a member .device 2 is missing'
  echo 16k | tee "$devinfo"/*/scrub_speed_max >/dev/null
  btrfs replace start 2 "${disks[2]}" /srv
  eventually "the replacement starts" test -e "$devinfo/0"
  expect "one that is being rebuilt is DEGRADED" finds it DEGRADED 'btrfs:pool is being rebuilt'
  echo 0 | tee "$devinfo"/[12]/scrub_speed_max >/dev/null
  btrfs replace status /srv
  expect "and then OK" finds it OK 'btrfs:pool is whole'
  umount /srv
}

ask_smart() {
  local disk
  rm /etc/sudoers.d/rigs
  follow smart "s/DISK/$healthy_disk/"
  expect "SMART without leave from sudo is UNPARSEABLE" finds smart UNPARSEABLE
  for disk in $healthy_disk $failing_disk gone; do
    sed -n "/NOPASSWD/{s/^me/tester/; s/DISK/$disk/p}" /opt/checkout/recipes.md
  done >/etc/sudoers.d/trackt-health
  expect "a healthy disk is OK" finds smart OK
  follow smart "s/DISK/$failing_disk/"
  expect "a failing disk is DOWN" finds smart DOWN
  follow smart s/DISK/gone/
  expect "a disk that has gone is UNPARSEABLE" finds smart UNPARSEABLE
}

trouble_the_kernel() {
  follow disk-errors
  expect "earlier lines of the kernel's are no disk errors" finds disk-errors OK
  expect "and no kills" finds out-of-memory OK
  systemd-run --quiet --wait --property=MemoryMax=20M tail /dev/zero || true
  journalctl --sync
  expect "a kill for memory is DOWN" finds out-of-memory DOWN 'Killed process [0-9]+ \(tail\)'
  # A device whose file has no room to grow fails its writes.
  mount -t tmpfs -o size=64K none /mnt
  dd if=/dev/zero "of=$(new_disk /mnt/disk)" bs=1M count=1 oflag=direct status=none || true
  journalctl --sync
  expect "a failed write is DOWN" finds disk-errors DOWN 'dev loop'
}

# start_container NAME [OPTION...] COMMAND... has the guest's own programs in place of an image.
start_container() {
  podman run --name "$1" --network=none --volume=/usr:/usr:ro --rootfs "${@:2}" >/dev/null
}

break_containers() {
  mkdir ~/root
  ln -s usr/{bin,lib,lib64} ~/root
  start_container migrate ~/root true
  start_container web --detach --health-cmd='test ! -e /sick' --health-interval=disable \
    --health-retries=1 ~/root sh -c 'trap "exit 0" TERM; sleep infinity & wait'
  watch_only $'container = "*"\nengine = "podman"'
  expect "a rootless container that runs and a migration that is done are OK" finds it OK '1 of 2'
  touch ~/root/sick
  podman healthcheck run web || true
  expect "an unhealthy container is DOWN" finds it DOWN 'web is unhealthy'
  podman stop --time=60 web
  expect "one that was stopped is no fault" finds it OK '0 of 2'
}

start_docker() {
  systemctl start docker.socket
  watch_only $'container = "*"\nengine = "docker"'
  expect "a Docker that starts on demand is no fault" finds it OK
  expect "and the check has not started it" prints inactive systemctl show -P ActiveState docker
  mkdir -p /image/bin
  cp /bin/busybox /image/bin
  /image/bin/busybox --install /image/bin
  tar -C /image -c . | docker import - busybox
  expect "a user who may not ask Docker is told of the group" finds it UNPARSEABLE 'add this user to the group docker'
  usermod --append --groups docker tester
  expect "and then that it is not in effect" finds it UNPARSEABLE 'not in effect yet'
  systemctl restart "user@$(id -u tester)"
  as_user tester systemctl --user stop trackt-health.timer
}

# service NAME [KEY...] is a service of Compose. It runs the script ~/app/NAME once that exists.
service() {
  printf '  %s:\n' "$1"
  printf '    %s\n' "container_name: $1" 'image: busybox' 'network_mode: none' 'init: true' 'volumes: [".:/app"]' \
    "command: sh -c 'until [ -e /app/$1 ]; do sleep 1; done; exec sh /app/$1'" "${@:2}"
}

has_state() { prints "$3" docker inspect --format "{{.State.$2}}" "$1"; }
runs_and_finds() { systemctl --user start trackt-health.service && finds "$@"; }

break_a_compose_project() {
  mkdir ~/app
  cd ~/app || return
  {
    echo 'services:'
    service web 'restart: unless-stopped' 'healthcheck: {test: "test ! -e /app/sick || ! echo no database", interval: 5s, retries: 1}'
    service looping 'restart: always'
    service worker
    service greedy 'mem_limit: 20m' 'memswap_limit: 20m'
    service migrate
  } >docker-compose.yml
  touch migrate
  export COMPOSE_HTTP_TIMEOUT=300
  docker-compose up --detach
  docker-compose run -T migrate false || true
  expect "a healthy project, with a migration and a one-off that failed, is OK" runs_and_finds it OK '4 of 6'
  docker-compose up --detach --force-recreate worker
  expect "so is one whose container was made anew" runs_and_finds it OK

  touch sick
  echo 'echo disk full; exit 3' | tee worker >looping
  echo 'exec tail /dev/zero' >greedy
  eventually "the health check fails" has_state web Health.Status unhealthy
  docker wait worker greedy
  expect "an unhealthy service is DOWN" runs_and_finds it DOWN 'web is unhealthy: no database'
  expect "so is one that has crashed" finds it DOWN 'worker exited 3'
  expect "one that was killed for memory" finds it DOWN 'greedy was killed for lack of memory'
  expect "and one in a crash loop" wait_until runs_and_finds it DOWN 'looping (exited 3, and waits|keeps being)'
  expect "show has their logs" grep 'disk full' <(trackt-health show it)

  rm sick worker greedy looping
  docker-compose up --detach
  docker-compose stop
  expect "a project that was stopped is no fault" wait_until runs_and_finds it OK '0 of 6'
  docker-compose start web
  expect "a service that runs again is seen" runs_and_finds it OK '1 of 6'
}

stop_docker() {
  systemctl stop docker.service
  expect "a Docker that has stopped under it is UNPARSEABLE" as_user tester runs_and_finds it UNPARSEABLE 'it has stopped'
  expect "and stays stopped" prints inactive systemctl show -P ActiveState docker
}
