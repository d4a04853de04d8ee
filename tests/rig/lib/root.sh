# shellcheck shell=bash
# What a rig runs in: a Debian root folder from the cache, and a checkout to install from.

# debian_root NAME PACKAGE... builds roots/NAME in the cache, unless it has these packages already.
# The release is $debian, or else bookworm.
debian_root() {
  local root=$RIGS_CACHE/roots/$1 packages=${*:2} release=${debian:-bookworm}
  prints "$release $packages" grep -s '' "$root.packages" && return
  need_packages mmdebstrap
  echo "Building Debian $release in $root. This takes a few minutes, once."
  rm -rf --one-file-system "$root" "$root.packages"
  mkdir -p "$RIGS_CACHE/roots"
  # The guest's initrd is made later, with the few modules that it needs.
  # shellcheck disable=SC2016 # mmdebstrap gives the hook its $1.
  INITRD=No nice unshare --mount mmdebstrap --quiet --variant=apt --include="$packages" \
    --dpkgopt='path-exclude=/usr/share/doc/*' --dpkgopt='path-exclude=/usr/share/man/*' \
    --dpkgopt='path-exclude=/usr/share/locale/*' --dpkgopt=force-unsafe-io \
    --customize-hook='mcookie >"$1/etc/machine-id"' \
    "$release" "$root"
  echo "$release $packages" >"$root.packages"
}

# copy_checkout FOLDER fills what a rig sees as /opt/checkout. The binary is where a build leaves it.
copy_checkout() {
  rm -rf "$1"
  install -D "$RIGS_BINARY" "$1/target/release/trackt-health"
  cp -r --parents install.sh Cargo.toml tests/{rig,prerequisites.sh,with-user-manager} "$1"
  chmod -R a+rX "$1"
}

# The real install.sh. A rig has no toolchain, so its cargo is a stand-in that builds nothing.
install_from_checkout() {
  PATH=/opt/checkout/tests/rig/lib/no-build:$PATH /opt/checkout/install.sh "$@"
}
