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

# For packages whose installation would start a service. Each has a program of its own name.
need_unpacked() {
  has_apt "$@" || return 0
  local package
  mkdir -p "$tools"
  for package; do
    [[ -x $tools/usr/bin/$package ]] && continue
    echo "Unpacking $package into $tools."
    (
      cd "$tools" || exit
      download=(apt-get download -qq -o APT::Sandbox::User="$(id -un)" "$package")
      "${download[@]}" || { as_root apt-get update -qq && "${download[@]}"; }
      dpkg-deb --extract "$package"_*.deb . && rm "$package"_*.deb
    )
  done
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
