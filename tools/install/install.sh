#!/usr/bin/env bash
# Lays what `bazel build //:installed` made down under a prefix. No file names the prefix, so the
# tree can be moved.
set -euo pipefail

here=$(dirname "$(realpath "${BASH_SOURCE[0]}")")
prefix=$(realpath -m -- "$1")
cd "$here/../.."
umask 022

version=$(sed -n 's/^#define VLX_VERSION "\(.*\)"$/\1/p' include/voxlace/base.h)
abi=${version%.*}
static_flags=$(<bazel-bin/libvoxlace.flags)

# Takes a mode, a file and its path under the prefix. `install` replaces a file rather than write
# into it, so programs that are running keep their library.
put() {
  install -D -T -m "$1" "$2" "$prefix/$3"
}

# Takes a folder under the prefix, and the files whose templates are here.
fill_in() {
  local name text
  for name in "${@:2}"; do
    text=$(<"$here/$name.in")
    text=${text//@VERSION@/"$version"}
    text=${text//@ABI@/"$abi"}
    put 644 <(echo "${text//@STATIC_FLAGS@/"$static_flags"}") "$1/$name"
  done
}

# Finds out before anything is written, so that an older version is not left half replaced.
for folder in bin include/voxlace lib/pkgconfig lib/cmake/voxlace share/{,doc/}voxlace; do
  nearest=$prefix/$folder
  while [[ ! -e $nearest ]]; do nearest=$(dirname "$nearest"); done
  if [[ ! -d $nearest || ! -w $nearest ]]; then
    echo "cannot install: $nearest is not a folder that you may write to" >&2
    exit 1
  fi
done

shopt -s globstar nullglob
for file in include/voxlace/**/*.h; do put 644 "$file" "$file"; done
for file in models/*.{json,safetensors}; do put 644 "$file" "share/voxlace/$file"; done
put 644 LICENSE share/doc/voxlace/LICENSE
put 755 bazel-bin/cli/voxlace bin/voxlace
put 644 bazel-bin/libvoxlace.a lib/libvoxlace.a
put 755 "bazel-bin/libvoxlace.so.$abi" "lib/libvoxlace.so.$version"
ln -sfT "libvoxlace.so.$version" "$prefix/lib/libvoxlace.so.$abi"
ln -sfT "libvoxlace.so.$abi" "$prefix/lib/libvoxlace.so"
fill_in lib/pkgconfig voxlace.pc
fill_in lib/cmake/voxlace voxlace-config.cmake voxlace-config-version.cmake
echo "Installed voxlace $version in $prefix"
