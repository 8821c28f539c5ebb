#!/usr/bin/env bash
# Installs what leapp needs on Debian 12 or Ubuntu 24.04, and configures it. Arguments go to CMake.
# The other scripts source this file for its functions.
#
# Only system packages are installed outside the build folder, which is build/ unless LEAPP_BUILD_DIR is set.
set -euo pipefail

source_dir=$(realpath "$(dirname "${BASH_SOURCE[0]}")/..")
build_dir=$(realpath -m "${LEAPP_BUILD_DIR:-$source_dir/build}")
test_python=$build_dir/venv/bin/python
target_machine=$(uname -m) # the processor that leapp is built for; cross.sh changes it

tool_packages=(g++ cmake ninja-build ccache pkg-config protobuf-compiler python3-venv)
library_packages=(libcli11-dev libspdlog-dev libfmt-dev liblz4-dev nlohmann-json3-dev libonnx-dev libprotobuf-dev
  doctest-dev libzstd-dev libxxhash-dev libyaml-dev libmd-dev)

say() { printf '\n== %s\n' "$*" >&2; }

fail() {
  printf 'error: %s\n' "$*" >&2
  exit 1
}

has_gpu() {
  [[ -e /dev/nvidiactl || -e /dev/dxg ]] && [[ ${CUDA_VISIBLE_DEVICES-all} != @(|-1) ]]
}

is_cross_build() { [[ $target_machine != "$(uname -m)" ]]; }

# os_release NAME: prints a field of this machine's /etc/os-release.
os_release() { sed -n "s/^$1=//p" /etc/os-release | tr -d '"'; }

# has_modules PYTHON NAME...
has_modules() {
  "$1" -c 'import importlib.util, sys; sys.exit(not all(map(importlib.util.find_spec, sys.argv[1:])))' \
    "${@:2}" 2>/dev/null
}

# cached NAME: prints a variable of the build folder's CMake cache, if there is one.
cached() { sed -n "s/^$1:[A-Z]*=//p" "$build_dir/CMakeCache.txt" 2>/dev/null || true; }

# as_root COMMAND...
as_root() {
  if ((EUID == 0)); then
    "$@"
  else
    command -v sudo >/dev/null || fail "there is no sudo; run this script as root, as it needs to run $1"
    sudo "$@"
  fi
}

# install_packages NAME...: installs those that are missing.
install_packages() {
  local package missing=()
  if ! command -v apt-get >/dev/null; then
    say "This is not Debian or Ubuntu, so these are assumed to be installed: $*"
    return
  fi
  for package; do
    dpkg-query -W -f='${Status}\n' "$package" 2>/dev/null | grep -q 'ok installed' || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  say "Installing ${missing[*]}"
  ((EUID == 0)) || command -v sudo >/dev/null || fail "there is no sudo; as root, run: apt-get install ${missing[*]}"
  # One unreachable source fails the update, though the others may have all that is needed.
  as_root apt-get update -qq || true
  as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >&2
}

# A cross build takes its libraries from a sysroot.
install_build_packages() {
  local packages=("${tool_packages[@]}")
  is_cross_build || packages+=("${library_packages[@]}")
  install_packages "${packages[@]}"
}

# run_pip COMMAND ARGUMENT...: runs pip in the build folder's virtual environment, making that first.
run_pip() {
  if ! has_modules "$test_python" pip; then
    install_packages python3-venv ca-certificates
    python3 -m venv --clear "$build_dir/venv"
  fi
  "$test_python" -m pip "$1" --quiet --disable-pip-version-check "${@:2}" >&2
}

pip_install() { run_pip install "$@"; }

# pip_install_for MACHINE ARGUMENT...: takes wheels for that processor. The arguments must include --target.
pip_install_for() {
  local minor platforms=()
  if [[ $1 != "$(uname -m)" ]]; then
    platforms=(--platform "manylinux2014_$1")
    for minor in {17..35}; do platforms+=(--platform "manylinux_2_${minor}_$1"); done
  fi
  pip_install --only-binary :all: "${platforms[@]}" "${@:2}"
}

install_test_python() {
  local wanted=$source_dir/tests/requirements.txt installed=$build_dir/venv/requirements.txt
  cmp -s "$wanted" "$installed" && has_modules "$test_python" pytest && return
  say "Installing the Python packages that the tests use into $build_dir/venv"
  pip_install -r "$wanted"
  cp "$wanted" "$installed"
}

# shellcheck source=scripts/toolkit.sh
source "$source_dir/scripts/toolkit.sh"
# shellcheck source=scripts/torch.sh
source "$source_dir/scripts/torch.sh"
# shellcheck source=scripts/onnxruntime.sh
source "$source_dir/scripts/onnxruntime.sh"
# shellcheck source=scripts/triton.sh
source "$source_dir/scripts/triton.sh"

# The SDKs that the user chose, by the names of their variables.
declare -A roots=([CUDAToolkit_ROOT]='' [ONNXRUNTIME_ROOT]='' [TORCH_ROOT]='')

# check_roots [CMAKE ARGUMENT...]: fills `roots` from the arguments, or else the environment, and fails on a
# wrong one. It changes no file.
check_roots() {
  local name argument previous=''
  for name in "${!roots[@]}"; do
    roots[$name]=${!name:-}
    for argument; do
      [[ $previous != -D ]] || argument=-D$argument
      [[ $argument != -D"$name"[:=]* ]] || roots[$name]=${argument#*=}
      previous=$argument
    done
    [[ -z ${roots[$name]} ]] || roots[$name]=$(realpath -ms -- "${roots[$name]}")
  done
  [[ -z ${roots[CUDAToolkit_ROOT]} ]] || require_toolkit "${roots[CUDAToolkit_ROOT]}"
  [[ -z ${roots[TORCH_ROOT]} ]] || require_torch "${roots[TORCH_ROOT]}"
  [[ -z ${roots[ONNXRUNTIME_ROOT]} ]] || require_onnxruntime "${roots[ONNXRUNTIME_ROOT]}"
}

# find_sdks: finds or fetches those that were not chosen, and sets `sdk_options` to CMake's arguments for all.
find_sdks() {
  local name
  mkdir -p "$build_dir"
  [[ -n ${roots[CUDAToolkit_ROOT]} ]] || find_toolkit 'roots[CUDAToolkit_ROOT]'
  if [[ -z ${only_runtime:-} ]]; then
    fetch_nvdisasm "${roots[CUDAToolkit_ROOT]}"
    if [[ -z ${roots[TORCH_ROOT]}$(cached TORCH_ROOT) ]]; then
      if [[ -n ${wants_torch:-} ]]; then fetch_torch "${roots[CUDAToolkit_ROOT]}"; else fetch_torch_headers; fi
    fi
    [[ -n ${roots[ONNXRUNTIME_ROOT]}$(cached ONNXRUNTIME_ROOT) ]] || fetch_onnxruntime
  fi
  sdk_options=()
  for name in "${!roots[@]}"; do
    [[ -z ${roots[$name]} ]] || sdk_options+=("-D$name=${roots[$name]}")
  done
}

# configure [CMAKE ARGUMENT...]
configure() {
  local before generator=()
  check_roots "$@"
  install_build_packages
  find_sdks

  say "Configuring in $build_dir"
  before=$(cached CUDAToolkit_BIN_DIR)
  if [[ -n $before && ! $before -ef ${roots[CUDAToolkit_ROOT]}/bin ]]; then
    say "The CUDA Toolkit has changed, so the earlier CMake options are forgotten"
    rm -rf "$build_dir/CMakeCache.txt" "$build_dir/CMakeFiles"
  fi
  [[ -f $build_dir/CMakeCache.txt || " $*" == *" -G"* ]] || generator=(-G Ninja)
  # The roots come last, as the user's may be relative.
  cmake -S "$source_dir" -B "$build_dir" "${generator[@]}" "$@" "${sdk_options[@]}" >&2
}

configure_with_tests() {
  check_roots "$@"
  install_packages dpkg-dev file graphviz jq zsh
  install_test_python
  install_triton_python
  wants_torch=1 configure -DLEAPP_BUILD_TESTS=ON "-DLEAPP_TEST_PYTHON=$test_python" "$@"
}

# build [CMAKE ARGUMENT...]
# shellcheck disable=SC2120
build() {
  say "Building"
  cmake --build "$build_dir" --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}" "$@" >&2
}

if [[ ${BASH_SOURCE[0]} == "$0" ]]; then
  configure_with_tests "$@"
fi
