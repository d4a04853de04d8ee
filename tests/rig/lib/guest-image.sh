# shellcheck shell=bash
# The disk of the booted host. Nothing is mounted to make it.

# Makes guest/base.img in the cache, unless it was made by this very file.
build_guest_image() {
  local root=$RIGS_CACHE/roots/guest guest=$RIGS_CACHE/guest
  cmp -s "${BASH_SOURCE[0]}" "$guest/recipe" && return
  debian_root guest systemd-sysv udev dbus dbus-user-session libpam-systemd polkitd login sudo \
    procps e2fsprogs openssh-server xauth xvfb dunst linux-image-amd64 \
    mdadm btrfs-progs smartmontools podman crun uidmap jq docker.io docker-compose busybox-static
  configure_guest "$root"
  rm -rf "$guest"
  mkdir "$guest"
  cp "$root"/boot/vmlinuz-* "$guest/vmlinuz"
  cp "$root"/boot/initrd.img-* "$guest/initrd.img"
  mke2fs -q -t ext4 -d "$root" "$guest/base.img" 4G >/dev/null
  cp "${BASH_SOURCE[0]}" "$guest/recipe"
}

configure_guest() {
  local root=$1
  put() { install -D -m 644 <(printf '%s\n' "${@:2}") "$root/$1"; }

  put etc/initramfs-tools/conf.d/small MODULES=list COMPRESS=gzip
  put etc/initramfs-tools/modules virtio_pci virtio_blk ext4 crc32c_generic
  # The root disk is no RAID, and looking for one would slow each boot.
  rm -f "$root"/usr/share/initramfs-tools/{hooks,scripts/*}/{mdadm,btrfs}
  chroot "$root" update-initramfs -c -k all >/dev/null
  put etc/hostname guest
  put etc/hosts '127.0.0.1 localhost guest'
  put etc/fstab '/dev/vda / ext4 defaults 0 1' '/dev/vdb /opt/checkout ext4 ro 0 0'

  # The guest has no network device, so it needs no passwords.
  chroot "$root" passwd -qd root
  put etc/sudoers.d/rigs 'ALL ALL=(ALL) NOPASSWD: ALL'
  put etc/ssh/sshd_config.d/rigs.conf 'ListenAddress 127.0.0.1' 'PermitEmptyPasswords yes' \
    'PermitRootLogin yes'
  # The default key exchange takes seconds on an emulated CPU.
  put etc/ssh/ssh_config.d/rigs.conf 'StrictHostKeyChecking accept-new' 'LogLevel ERROR' \
    'KexAlgorithms curve25519-sha256'
  # A manager ends with its user's last session, rather than ten seconds on.
  put etc/systemd/logind.conf.d/rigs.conf '[Login]' UserStopDelaySec=0

  # A root shell that is no logind session, from which to watch the logins.
  put etc/systemd/system/debug-shell.service.d/rigs.conf '[Unit]' ConditionPathExists= \
    After=multi-user.target '[Service]' TTYPath=/dev/ttyS1
  systemctl --quiet --root="$root" add-wants graphical.target debug-shell.service
  systemctl --quiet --root="$root" mask apt-daily.timer apt-daily-upgrade.timer e2scrub_all.timer \
    e2scrub_reap.service fstrim.timer dpkg-db-backup.timer smartmontools.service \
    podman{,-restart,-auto-update}.service podman-auto-update.timer podman.socket
  # Only the rig that uses Docker waits for it to start.
  systemctl --quiet --root="$root" disable docker.service docker.socket containerd.service
}
