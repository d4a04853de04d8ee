# shellcheck shell=bash
# Packages for a rig. Root builds them, so the build folder is in the cache.

# build_package ARCHITECTURE makes $package, and holds it to Debian's policy.
build_package() {
  need_packages lintian
  local results=$RIGS_CACHE/results/$RIG
  package=$results/trackt-health.deb
  assert "the $1 package builds" env "CARGO_TARGET_DIR=$RIGS_CACHE/build" \
    .ci/build-deb "$1" --output "$package"
  expect "it is for $1" prints "$1" dpkg-deb --field "$package" Architecture
  expect "it names the C library that it needs" grep libc6 <(dpkg-deb --field "$package" Depends)
  expect "lintian finds no error" lintian --allow-root --fail-on error "$package"
}
