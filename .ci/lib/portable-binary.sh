# shellcheck shell=bash
# Builds a binary for other hosts, and refuses one that is not fit for them.

# The package's Depends is the one place that names it.
oldest_glibc() { sed -n 's/^depends = "libc6 (>= \(.*\))"$/\1/p' Cargo.toml; }

# Builds $binary for the chosen architecture.
# shellcheck disable=SC2154 # choose_architecture sets the variables.
build_portable_binary() {
  need_packages binutils
  need_rust_for "$target" "$architecture"
  need_zigbuild
  # Panic messages name source files, which lie in these folders.
  local folders flags
  folders=("${CARGO_HOME:-$HOME/.cargo}" "$(realpath -ms "${CARGO_TARGET_DIR:-target}")"
    "$("${RUSTC:-rustc}" --print sysroot)")
  printf -v flags "'--remap-path-prefix=%s=.'," "${folders[@]}"
  # Cargo adds this list to those in the [target] tables of its config. RUSTFLAGS would replace them.
  cargo-zigbuild zigbuild --profile dist --locked --target "$target.$(oldest_glibc)" \
    --config "target.$target.rustflags=[$flags]"
  check_libraries "$binary"
  check_paths "$binary" "${folders[@]}" "$PWD/src"
}

# check_libraries BINARY
check_libraries() {
  local dynamic version library
  dynamic=$(LC_ALL=C readelf --wide --dynamic --version-info "$1")
  if [[ $dynamic != *'[libc.so.6]'* ]]; then
    refuse "$1 is linked statically, so it would not find names such as nas.local."
  fi
  # An older loader would skip these, and the binary would crash.
  if [[ $dynamic == *'(RELR)'* ]]; then
    refuse "$1 has packed relocations, which need glibc 2.36."
  fi
  while read -r version; do
    if ! printf '%s\n' "$version" "$(oldest_glibc)" | sort --check=quiet --version-sort; then
      refuse "$1 needs glibc $version, which is later than $(oldest_glibc)."
    fi
  done < <(grep -oP 'Name: GLIBC_\K\S+' <<<"$dynamic")
  while read -r library; do
    case $library in
      ld-linux* | libc.so.6 | libdl.so.2 | libm.so.6 | libpthread.so.0 | librt.so.1 | libutil.so.1) ;;
      *) refuse "$1 needs $library, which is no part of glibc." ;;
    esac
  done < <(grep -oP 'Shared library: \[\K[^]]+' <<<"$dynamic")
}

# check_paths BINARY FOLDER...
check_paths() {
  local folder
  for folder in "${@:2}"; do
    if grep --quiet --text --fixed-strings "$folder/" "$1"; then
      refuse "$1 has the path $folder in it. If RUSTFLAGS is set, unset it."
    fi
  done
}

refuse() {
  echo "$1" >&2
  exit 1
}
