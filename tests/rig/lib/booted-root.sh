# shellcheck shell=bash
# Boots the rig's root folder with its own systemd, logind and journal. It runs in namespaces with no
# network but loopback, and what it writes is gone afterwards.

# Returns once systemd is up. The root is stopped when the rig ends.
boot_root() {
  local own_group
  own_group=$(findmnt --noheadings --first-only --types cgroup2 --output TARGET)
  own_group+=$(sed -n 's/^0:://p' /proc/self/cgroup)
  root_group=${own_group%/}/trackt-health-rig-$$
  mkdir "$root_group"
  trap stop_root EXIT
  unshare --mount --net --ipc --uts --pid --fork --kill-child \
    tests/rig/lib/call "$RIG" become_init "$root_group" &>"$RIGS_CACHE/results/$RIG/boot.log" &
  root_init=$(wait_until pgrep --parent $!)
  eventually "the root folder boots" root_is_up
  assert "no unit fails at boot" in_root systemctl is-system-running --wait
}

# Until the first process has moved into the root folder, it sees this machine's /run.
root_is_up() {
  [[ $(<"/proc/$root_init/comm") == systemd && -S /proc/$root_init/root/run/systemd/private ]]
}

stop_root() {
  if [[ -v root_init ]]; then
    if root_is_up; then in_root journalctl >"$RIGS_CACHE/results/$RIG/journal.log" || true; fi
    # The end of a namespace's first process ends all the others.
    kill -KILL "$root_init" || true
    wait || true
  fi
  find "$root_group" -depth -type d -delete
}

# in_root COMMAND...
in_root() { nsenter --target "$root_init" --all env -i PATH=/usr/sbin:/usr/bin:/sbin:/bin LANG=C.UTF-8 "$@"; }

# as_tester COMMAND... is for the user of that name, whose uid is 1000.
as_tester() {
  in_root setpriv --reuid=tester --regid=tester --init-groups env XDG_RUNTIME_DIR=/run/user/1000 "$@"
}

# in_session FUNCTION calls it with the environment that the user's manager gives its programs.
in_session() {
  as_tester systemd-run --user --quiet --pipe --collect --unit=rig /opt/checkout/tests/rig/lib/call "$RIG" "$@"
}

# become_init CONTROL_GROUP runs as the first process of the new namespaces.
become_init() {
  local scratch=$RIGS_CACHE/scratch
  local root=$scratch/root
  echo $$ >"$1/cgroup.procs"
  mkdir -p "$scratch"
  mount -t tmpfs tmpfs "$scratch"
  mkdir "$scratch"/{root,changes,work}
  mount -t overlay overlay "$root" \
    -o "lowerdir=$RIGS_CACHE/roots/$RIG,upperdir=$scratch/changes,workdir=$scratch/work"
  mount_kernel_folders "$root"

  echo laptop >"$root/etc/hostname"
  systemctl --quiet --root="$root" mask console-getty.service getty@tty1.service \
    systemd-{binfmt,modules-load,sysctl,udevd}.service
  copy_checkout "$root/opt/checkout"
  chmod 1777 "$RIGS_CACHE/results/$RIG"
  mount --mkdir --bind "$RIGS_CACHE/results/$RIG" "$root/opt/results"

  cd "$root" || exit
  pivot_root . mnt
  umount --lazy /mnt
  # The kernel is this machine's, so the root may not set its clock, load modules or make devices.
  exec unshare --cgroup sh -c 'mount -t cgroup2 cgroup2 /sys/fs/cgroup && exec "$@"' - \
    setpriv --bounding-set -sys_time,-sys_module,-sys_rawio,-mknod,-syslog \
    env -i container=rig LANG=C.UTF-8 /lib/systemd/systemd --unit=multi-user.target
}

# The kernel's settings are read-only, and there is no device that leads to hardware.
mount_kernel_folders() {
  local root=$1
  mount -t proc proc "$root/proc"
  mount --bind -o ro "$root/proc/sys" "$root/proc/sys"
  mount -t sysfs -o ro sysfs "$root/sys"
  mount -t tmpfs -o mode=755 tmpfs "$root/dev"
  cp -a /dev/{null,zero,full,random,urandom,tty} "$root/dev"
  mount --mkdir -t devpts -o newinstance,ptmxmode=666,gid=5 devpts "$root/dev/pts"
  ln -s pts/ptmx "$root/dev/ptmx"
}
