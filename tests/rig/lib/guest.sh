# shellcheck shell=bash
# Drives a booted Debian host over two serial lines: "login" has a getty, and "root" a root shell.

# start_guest [FILE...] boots a fresh disk, with these added to /opt/checkout. It ends with the rig.
# The array `devices` may hold more arguments for qemu.
start_guest() {
  need_packages qemu-system-x86 e2fsprogs systemd
  build_guest_image
  guest=$RIGS_CACHE/guest
  scratch=$guest/scratch
  rm -rf "$scratch"
  mkdir "$scratch"
  trap 'cut_power; rm -rf "$scratch"' EXIT
  cp --sparse=always "$guest/base.img" "$scratch/disk.img"
  copy_checkout "$scratch/checkout"
  ((!$#)) || cp -r "$@" "$scratch/checkout"
  mke2fs -q -t ext4 -d "$scratch/checkout" "$scratch/checkout.img" 1G >/dev/null
  mkfifo "$scratch"/{login,root}.in
  machine=(qemu-system-x86_64 -m 1024 -nic none -display none -vga none -no-reboot
    -kernel "$guest/vmlinuz")
  if kvm_works; then accelerator=kvm; else accelerator=tcg; fi
  echo "The guest runs under $accelerator."
  boot
}

# Inside another virtual machine, /dev/kvm may open and yet never get a kernel going.
kvm_works() {
  timeout 8 "${machine[@]}" -accel kvm -serial "file:$scratch/kvm.log" \
    -append 'console=ttyS0 panic=-1 no_timer_check' 2>/dev/null
  grep -qs 'Kernel panic.*root fs' "$scratch/kvm.log"
}

# Without no_timer_check, the kernel may panic at its start on a loaded machine. With AppArmor,
# Docker would need programs that the guest lacks.
boot() {
  : >"$scratch/login.out"
  : >"$scratch/root.out"
  "${machine[@]}" -accel "$accelerator" -initrd "$guest/initrd.img" \
    -append 'root=/dev/vda ro console=ttyS0 quiet mitigations=off apparmor=0 no_timer_check' \
    -drive "file=$scratch/disk.img,format=raw,if=virtio" \
    -drive "file=$scratch/checkout.img,format=raw,if=virtio,readonly=on" \
    -serial "pipe:$scratch/login" -serial "pipe:$scratch/root" ${devices+"${devices[@]}"} &
  qemu=$!
  read_up_to=0
  wait_limit=600 eventually "the guest boots" has_said root '# $'
  wait_until has_said login 'login: $'
}

cut_power() {
  [[ ${qemu:-} ]] || return 0
  kill -KILL "$qemu" 2>/dev/null || true
  wait "$qemu" 2>/dev/null || true
  qemu=
  cat "$scratch/login.out" >>"$RIGS_CACHE/results/$RIG/console.log"
}

reboot_guest() {
  type_on root 'systemctl reboot'
  wait_limit=300 eventually "the guest shuts down" not test -e "/proc/$qemu"
  cut_power
  boot
}

log_in() {
  type_on login "$1"
  eventually "$1 logs in" has_said login '[$#] $'
}

log_out() {
  type_on login exit
  eventually "the login ends" has_said login 'login: $'
}

# Each of these calls FUNCTION [ARG...] of the rig inside the guest.
in_login() { call_on login "$@"; }
in_guest() { call_on root "$@"; }

call_on() {
  local line=$1 words
  printf -v words ' %q' "$RIG" "${@:2}"
  # Through cat, so that nothing sees a terminal and starts a pager.
  type_on "$line" "echo BEGIN; { /opt/checkout/tests/rig/lib/call$words; echo END \$?; } 2>&1 | cat"
  wait_limit=900 wait_until has_said "$line" 'END [0-9]+$' || true
  output_of "$line" | sed -E '1,/^BEGIN$/d; /END [0-9]+$/,$d'
  has_said "$line" 'END 0$'
}

# type_on LINE TEXT
type_on() {
  read_up_to=$(stat --format=%s "$scratch/$1.out")
  echo "$2" 1<>"$scratch/$1.in"
}

# What a line has printed since we last typed.
output_of() { tail -c "+$((read_up_to + 1))" "$scratch/$1.out" | sed -E 's/\x1b\[[0-9;?]*[a-zA-Z]|\r//g'; }

has_said() { grep -aqE "$2" <(output_of "$1"); }
