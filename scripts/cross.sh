# Prepares a build for aarch64 on another processor. Scripts source this after setup.sh.
# shellcheck shell=bash disable=SC2154,SC2034

sysroot=$build_dir/sysroot

# make_sysroot PACKAGE...: unpacks these arm64 packages, with all that they depend on, into $sysroot. They are
# those of this machine's own release, whose C library matches the cross compiler's. None of them is installed
# on the machine, so apt needs no second architecture.
make_sysroot() {
  local link release components=main staging=$sysroot.new
  release=$(os_release VERSION_CODENAME)
  [[ ! -f $sysroot/contents || $(<"$sysroot/contents") != "$release $*" ]] || return 0
  install_packages mmdebstrap
  [[ $(os_release ID) != ubuntu ]] || components+=,universe
  say "Unpacking the arm64 libraries of $release into $sysroot"
  rm -rf "$sysroot" "$staging"
  mkdir -p "$build_dir"
  mmdebstrap --quiet --mode=chrootless --variant=extract --skip=check/qemu,check/chrootless,output/dev \
    --architectures=arm64 --components="$components" --include="$*" "$release" "$staging" >&2 ||
    fail "the arm64 packages could not be unpacked, for the reason above. Cross-compiling needs Debian or Ubuntu."
  # An absolute link would lead to this machine's own files.
  while IFS= read -r -d '' link; do
    ln -sfnr "$staging$(readlink "$link")" "$link"
  done < <(find "$staging" -type l -lname '/*' -print0)
  [[ -e $staging/lib ]] || ln -s usr/lib "$staging/lib"
  # qemu opens a path in the sysroot if it exists there, which would hide the machine's own folders.
  rm -rf "${staging:?}"/{dev,etc,proc,run,sys,tmp,var}
  echo "$release $*" >"$staging/contents"
  mv "$staging" "$sysroot"
}

# The samples and the tests link CUDA's libraries. leapp itself needs only nvcc and the headers.
require_arm_toolkit() {
  [[ -d $1/targets/aarch64-linux || -d $1/targets/sbsa-linux ]] ||
    fail "CUDAToolkit_ROOT is '$1', which has no libraries for aarch64 under targets/. Leave it out to fetch them."
}

# Makes the functions of setup.sh work for aarch64, and sets `cross_options` to CMake's arguments for it.
target_aarch64() {
  target_machine=aarch64
  install_packages g++-aarch64-linux-gnu qemu-user-static
  make_sysroot "${library_packages[@]}" libstdc++6 python3 python3-venv
  cross_options=("-DCMAKE_TOOLCHAIN_FILE=$source_dir/cmake/aarch64-toolchain.cmake" "-DCMAKE_SYSROOT=$sysroot")
}
