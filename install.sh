#!/bin/sh
# Builds trackt-health and installs it for this user. Arguments go to `trackt-health install`.
set -eu
source=$(dirname "$0")
oldest_rust=$(sed -n 's/^rust-version = "\(.*\)"$/\1/p' "$source/Cargo.toml")

# rustup's folder joins the PATH only at the next login.
cargo=$(PATH=$PATH:${CARGO_HOME:-$HOME/.cargo}/bin command -v cargo) || cargo=
found=$("${cargo:-false}" --version 2>/dev/null) || found=
version=$(echo "$found" | cut -d ' ' -f 2)
if [ -z "$found" ] || ! printf '%s\n' "$oldest_rust" "$version" | sort -C -V; then
  cat >&2 <<END
Building trackt-health takes Rust $oldest_rust or newer, and this host has ${found:-none}.
Get it from https://rustup.rs, and run this script again:

  curl --proto '=https' --tlsv1.2 -sSf https://sh.rustup.rs | sh

Rust also needs a C linker. On Debian: sudo apt install gcc
END
  exit 1
fi

target=${CARGO_TARGET_DIR:-$source/target}
"$cargo" build --release --locked --manifest-path "$source/Cargo.toml" --target-dir "$target"
exec "$target/release/trackt-health" install "$@"
