# shellcheck shell=bash
# The processors that a release is made for.

# choose_architecture NAME takes Debian's name or the processor's. It sets both, and how to build and
# run a binary: $architecture, $processor, $target, $binary and the array $emulator.
# shellcheck disable=SC2034 # They are for the caller.
choose_architecture() {
  case $1 in
    amd64 | x86_64)
      architecture=amd64 processor=x86_64 target=x86_64-unknown-linux-gnu
      emulator=(qemu-x86_64 -L /usr/x86_64-linux-gnu)
      ;;
    arm64 | aarch64)
      architecture=arm64 processor=aarch64 target=aarch64-unknown-linux-gnu
      emulator=(qemu-aarch64 -L /usr/aarch64-linux-gnu)
      ;;
    armhf | armv7)
      architecture=armhf processor=armv7 target=armv7-unknown-linux-gnueabihf
      emulator=(qemu-arm -L /usr/arm-linux-gnueabihf)
      ;;
    *)
      echo "There is no architecture $1. Choose x86_64 (amd64), aarch64 (arm64) or armv7 (armhf)." >&2
      return 2
      ;;
  esac
  binary=${CARGO_TARGET_DIR:-target}/$target/dist/trackt-health
  if [[ $architecture == "$(dpkg --print-architecture)" ]]; then emulator=(); fi
}

need_emulator() {
  if ((${#emulator[@]})); then need_packages qemu-user "libc6-$architecture-cross"; fi
}
