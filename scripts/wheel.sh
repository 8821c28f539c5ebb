#!/usr/bin/env bash
set -euo pipefail

usage() {
  cat <<'TEXT'
usage: scripts/wheel.sh [--aarch64] [FOLDER]

Builds a wheel that installs without a compiler on Ubuntu 22.04 and later, checks it, and leaves it in FOLDER, which
is dist/ by default. It installs what is missing, and builds under build-wheel unless LEAPP_BUILD_DIR is set.

  --aarch64  cross-compiles for 64-bit Arm; the default is this machine's processor

The wheel is compiled on Debian 12. On Ubuntu 24.04 the script makes a temporary Debian 12 root to do so, which
takes root's rights or sudo. The SDKs are then fetched anew, whichever ones the environment names.
TEXT
}

machine=$(uname -m)
case ${1:-} in
  --aarch64) machine=aarch64 && shift ;;
  -h | --help) usage && exit ;;
esac
if (($# > 1)) || [[ ${1:-} == -* ]]; then usage >&2 && exit 2; fi

export LEAPP_BUILD_DIR=${LEAPP_BUILD_DIR:-$(dirname "${BASH_SOURCE[0]}")/../build-wheel/$machine}
# shellcheck source=scripts/setup.sh
source "$(dirname "${BASH_SOURCE[0]}")/setup.sh"
# shellcheck source=scripts/cross.sh
source "$source_dir/scripts/cross.sh"

output=$(realpath -m "${1:-$source_dir/dist}")
staging=$build_dir/staging
# Debian 12 is the oldest system that has all of leapp's libraries, and what it compiles needs nothing newer than
# Ubuntu 22.04 has. The script fails if that ever stops being true.
newest_glibc_minor=35

build_in_debian_root() {
  local arguments=/wheels
  [[ $machine == "$(uname -m)" ]] || arguments="--aarch64 $arguments"
  install_packages mmdebstrap debian-archive-keyring ca-certificates
  say "Building in a temporary Debian 12 root"
  tar -C "$source_dir" -cf "$staging/source.tar" CMakeLists.txt README.md pyproject.toml apps cmake docs lib \
    samples schemas scripts
  # The root trusts the certificates that this machine trusts, as a proxy may need that.
  as_root mmdebstrap --variant=apt --include=ca-certificates --format=null \
    --keyring=/usr/share/keyrings/debian-archive-keyring.gpg \
    --customize-hook="upload /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/ca-certificates.crt" \
    --customize-hook="tar-in ${staging@Q}/source.tar /usr/src" \
    --customize-hook="chroot \"\$1\" env -u LEAPP_BUILD_DIR -u TMPDIR $(printf -- '-u %s ' "${!roots[@]}") \
      /usr/src/scripts/wheel.sh $arguments" \
    --customize-hook="sync-out /wheels ${staging@Q}/checked" bookworm >&2 ||
    fail "the build in a Debian 12 root failed, for the reason above. Run this on Debian 12 or Ubuntu 24.04."
}

compile_wheel() {
  local option cross_options=()
  local settings=("--config-settings=build-dir=$build_dir" --config-settings=install.components=core)
  if [[ $machine != "$(uname -m)" ]]; then target_aarch64; fi
  install_build_packages
  find_sdks
  for option in "${sdk_options[@]}" "${cross_options[@]}"; do
    settings+=("--config-settings=cmake.define.${option#-D}")
  done
  say "Building the wheel in $build_dir"
  # The variable gives the wheel its tag.
  _PYTHON_HOST_PLATFORM=linux-$machine run_pip wheel --no-deps --wheel-dir "$staging/compiled" "${settings[@]}" \
    "$source_dir"
}

# Adds the libraries that leapp links, but for libtorch, which the program that loads the adapter has loaded already.
audit_wheel() {
  local wheel search=()
  if is_cross_build; then search=(--ldpaths "$sysroot/usr/lib/aarch64-linux-gnu:$sysroot/lib/aarch64-linux-gnu"); fi
  say "Bundling its libraries, and checking that it needs nothing newer than manylinux_2_$newest_glibc_minor"
  pip_install auditwheel==6.8.2 patchelf==0.19.3.0
  PATH=${test_python%/*}:$PATH auditwheel repair --plat auto --exclude libtorch_cpu.so "${search[@]}" \
    --wheel-dir "$staging/checked" "$staging"/compiled/*.whl >&2
  wheel=$(basename "$staging"/checked/*.whl)
  if [[ ! $wheel =~ manylinux_2_([0-9]+)_$machine ]] || ((BASH_REMATCH[1] > newest_glibc_minor)); then
    fail "$wheel would not install on Ubuntu 22.04; 'auditwheel show' names the symbols that are too new"
  fi
}

# Installs the wheel by itself, and turns the recorded sample into a model with it.
try_wheel() {
  local name tree=$staging/installed/leapp_cuda/_native
  local leapp=("$tree/bin/leapp")
  if is_cross_build; then leapp=(qemu-aarch64-static -L "$sysroot" "${leapp[@]}"); fi
  say "Trying it"
  pip_install_for "$machine" --no-deps --target "$staging/installed" "$staging"/checked/*.whl
  for name in onnxruntime torch; do
    [[ -e $tree/lib/libleapp_$name.so ]] || fail "the wheel lacks libleapp_$name.so, as its SDK could not be fetched"
  done
  "${leapp[@]}" prune "$source_dir/samples/recorded/nbody.leapp" --keep force -o "$staging/nbody.leapp"
  "${leapp[@]}" export-onnx "$staging/nbody.leapp" -o "$staging/nbody.onnx"
  "${leapp[@]}" validate "$staging/nbody.onnx" --static >&2
}

check_roots
rm -rf "$staging"
mkdir -p "$staging/checked" "$output"
if [[ $(os_release VERSION_CODENAME) == bookworm ]]; then
  compile_wheel
  audit_wheel
  try_wheel
else
  build_in_debian_root
fi
wheel=$(basename "$staging"/checked/*.whl)
cp "$staging/checked/$wheel" "$output"
say "The wheel is $output/$wheel"
