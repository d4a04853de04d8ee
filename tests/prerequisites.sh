# shellcheck shell=bash
# How the tests, the benchmark and CI get what they need. Source it from the repository's root.

tools=$PWD/target/tools

as_root() {
  if ((EUID == 0)); then
    "$@"
  else
    echo "Running through sudo: $*"
    sudo "$@"
  fi
}

has_apt() {
  command -v apt-get >/dev/null && return
  echo "This is not Debian, so nothing is installed. These are needed: $*"
  return 1
}

need_packages() {
  has_apt "$@" || return 0
  local package missing=()
  for package; do
    [[ $(dpkg-query -Wf '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  echo "Installing ${missing[*]}."
  as_root apt-get update -qq
  as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qqy --no-install-recommends "${missing[@]}"
}

# For packages whose installation would start a service. Each is unpacked into target/tools.
need_unpacked() {
  has_apt "$@" || return 0
  local package
  mkdir -p "$tools"
  for package; do
    [[ -e $tools/usr/share/doc/$package || -L $tools/usr/share/doc/$package ]] && continue
    echo "Unpacking $package into $tools."
    (
      cd "$tools" || exit
      download=(apt-get download -qq -o APT::Sandbox::User="$(id -un)" "$package")
      "${download[@]}" || { as_root apt-get update -qq && "${download[@]}"; }
      dpkg-deb --extract "$package"_*.deb . && rm "$package"_*.deb
    )
  done
}

# need_conda_forge NAME PACKAGE... is for what Debian lacks. It installs the packages in a folder of
# that name, and puts their programs first on the PATH.
need_conda_forge() {
  local prefix=$tools/conda-forge/$1 packages=${*:2}
  PATH=$prefix/bin:$PATH
  [[ $(cat "$prefix.packages" 2>/dev/null) == "$packages" ]] && return
  if ! command -v micromamba >/dev/null; then
    echo "This takes $packages from conda-forge. Install micromamba, and try again." >&2
    return 1
  fi
  echo "Installing $packages from conda-forge into $prefix."
  rm -rf "$prefix" "$prefix.packages"
  micromamba create --quiet --yes --prefix "$prefix" --override-channels --channel conda-forge "${@:2}" &&
    echo "$packages" >"$prefix.packages"
}

# Debian's own Rust is too old, so a host with none gets rustup's, inside target/.
need_rust() {
  need_packages gcc libc6-dev
  PATH=$PATH:${CARGO_HOME:-$HOME/.cargo}/bin
  command -v cargo >/dev/null && return
  export RUSTUP_HOME=$tools/rustup CARGO_HOME=$tools/cargo PATH=$tools/cargo/bin:$PATH
  command -v cargo >/dev/null && return
  echo "Installing Rust into $tools, with https://rustup.rs."
  need_packages curl ca-certificates
  curl --proto '=https' --tlsv1.2 -sSf https://sh.rustup.rs | sh -s -- -y --no-modify-path
}

need_cargo_deb() {
  need_packages dpkg-dev
  need_rust
  PATH=$PATH:$tools/bin
  command -v cargo-deb >/dev/null && return
  echo "Building cargo-deb into $tools."
  cargo install --locked --debug --version '^3' --root "$tools" cargo-deb
}

arm64=aarch64-unknown-linux-gnu

# The standard library must be of the compiler's own build. So where rustup cannot add it, both
# come from conda-forge.
need_rust_for_arm64() {
  need_packages gcc-aarch64-linux-gnu libc6-dev-arm64-cross qemu-user
  need_rust
  export CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER=aarch64-linux-gnu-gcc
  [[ -d $(rustc --print target-libdir --target $arm64) ]] || rustup target add $arm64 ||
    need_conda_forge rust-for-arm64 rust=1.94.0 rust-std-$arm64=1.94.0
}
