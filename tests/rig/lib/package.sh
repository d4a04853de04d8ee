# shellcheck shell=bash
# Packages and tarballs for a rig. Root builds them, so the build folder is in the cache.

# build_package ARCHITECTURE makes $package.
build_package() {
  package=$RIGS_CACHE/results/$RIG/trackt-health.deb
  assert "the $1 package builds" env "CARGO_TARGET_DIR=$RIGS_CACHE/build" \
    .ci/build-deb "$1" --output "$package"
  check_package "$package" "$1"
}

# unpack_release PROCESSOR ARCHITECTURE builds a release, and unpacks its tarball into the folder
# $unpacked among the results.
unpack_release() {
  local release=$RIGS_CACHE/build/release-files
  assert "the $1 release builds" env "CARGO_TARGET_DIR=$RIGS_CACHE/build" .ci/build-release "$1"
  expect "SHA256SUMS has its two files" prints "$(cd "$release" && sha256sum -- *.deb *.tar.gz)" \
    cat "$release/SHA256SUMS"
  check_package "$release"/*.deb "$2"
  unpacked=$RIGS_CACHE/results/$RIG/$(basename --suffix=.tar.gz "$release"/*-"$1"-linux.tar.gz)
  tar --extract --file "$release"/*.tar.gz --directory "${unpacked%/*}"
  expect "the tarball has the package's binary" cmp "$unpacked/trackt-health" <(binary_of "$release"/*.deb)
  expect "each link in its manual leads to a file" links_work "$unpacked"/{,docs/}*.md
}

# check_package FILE ARCHITECTURE
check_package() {
  need_packages lintian
  local glibc
  glibc=$(binary_of "$1" | grep -aoP 'GLIBC_\K[0-9.]+' | sort --version-sort | tail -n 1)
  expect "it is for $2" prints "$2" dpkg-deb --field "$1" Architecture
  expect "it depends on glibc $glibc, as its binary does" prints "libc6 (>= $glibc)" dpkg-deb --field "$1" Depends
  expect "lintian finds no error" lintian --allow-root --fail-on error "$1"
}

binary_of() { dpkg-deb --fsys-tarfile "$1" | tar --extract --to-stdout ./usr/bin/trackt-health; }

# links_work PAGE...
links_work() {
  local page link
  for page; do
    ls "$page" >/dev/null || return
    while read -r link; do
      ls "${page%/*}/$link" >/dev/null || return
    done < <(grep -oP '\]\(\K[^):#]+(?=[)#])' "$page")
  done
}
