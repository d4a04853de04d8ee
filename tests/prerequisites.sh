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

# Zig links against a glibc of any version. Debian 12 lacks it, so both programs are their makers' own
# packages from PyPI.
need_zigbuild() {
  local prefix=$tools/zigbuild packages=(ziglang==0.15.2 cargo-zigbuild==0.23.4)
  if [[ $(cat "$prefix.packages" 2>/dev/null) != "${packages[*]}" ]]; then
    need_packages python3-venv
    echo "Installing ${packages[*]} from PyPI into $prefix."
    python3 -m venv --clear "$prefix"
    "$prefix/bin/python3" -m pip install --quiet --disable-pip-version-check --only-binary :all: "${packages[@]}"
    echo "${packages[*]}" >"$prefix.packages"
  fi
  PATH=$prefix/bin:$PATH
}

# need_rust_for TARGET ARCHITECTURE takes Rust's name for a platform, and Debian's. A standard library
# must be of the compiler's own build. So where rustup cannot add one, both come from Debian.
need_rust_for() {
  local prefix=$tools/debian-rust/$2
  need_rust
  [[ -d $(rustc --print target-libdir --target "$1") ]] && return
  if [[ ! -x $prefix/rustc ]]; then
    rustup target add "$1" && return
    echo "Unpacking Debian's Rust for $2 into $prefix."
    unpack_debian_rust "$2" "$prefix"
  fi
  export RUSTC=$prefix/rustc
}

# unpack_debian_rust ARCHITECTURE FOLDER. Installing it would replace a Rust from Debian that the
# machine has, so apt gets lists of its own, and only downloads.
unpack_debian_rust() (
  rm -rf "$2"
  mkdir -p "$2"/apt/{lists,archives}/partial
  cd "$2/apt/archives" || exit
  apt=(apt-get -qq -o "Dir::State::Lists=$2/apt/lists" -o "Dir::Cache=$2/apt" -o "APT::Architectures::=$1"
    -o "APT::Architectures::=$(dpkg --print-architecture)" -o "APT::Sandbox::User=$(id -un)" -o Debug::NoLocking=true)
  "${apt[@]}" update
  "${apt[@]}" install --download-only --no-install-recommends rustc-web
  "${apt[@]}" download rustc-web libstd-rust-web-dev{,":$1"}
  for package in ./*.deb; do dpkg-deb --extract "$package" "$2"; done
  rm -r "$2/apt"
  install /dev/stdin "$2/rustc" <<'END'
#!/bin/sh
usr=$(dirname "$0")/usr
LD_LIBRARY_PATH=$usr/lib:$usr/lib/$(uname -m)-linux-gnu exec "$usr/bin/rustc" --sysroot "$usr" "$@"
END
)
