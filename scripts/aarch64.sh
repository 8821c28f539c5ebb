#!/usr/bin/env bash
set -euo pipefail

usage() {
  cat <<'TEXT'
usage: scripts/aarch64.sh build|runtime [CMake arguments]
       scripts/aarch64.sh test [CMake arguments] [-- CTest arguments]

Cross-compiles leapp for 64-bit Arm, in build-aarch64 unless LEAPP_BUILD_DIR is set. It installs what is missing.

  build    builds the whole toolchain and the samples
  runtime  builds only libleapp_runtime.so
  test     builds the tests too, and runs those that need no GPU under qemu-user
TEXT
}

export LEAPP_BUILD_DIR=${LEAPP_BUILD_DIR:-$(dirname "${BASH_SOURCE[0]}")/../build-aarch64}
# shellcheck source=scripts/setup.sh
source "$(dirname "${BASH_SOURCE[0]}")/setup.sh"
# shellcheck source=scripts/cross.sh
source "$source_dir/scripts/cross.sh"
# shellcheck source=scripts/qemu.sh
source "$source_dir/scripts/qemu.sh"

action=${1:-}
case $action in
  build | runtime | test) shift ;;
  -h | --help) usage && exit ;;
  *) usage >&2 && exit 2 ;;
esac
[[ $(uname -m) != aarch64 ]] || fail "this machine is an aarch64 one already; use scripts/demo.sh or scripts/test.sh"

options=()
while (($#)) && [[ $1 != -- ]]; do options+=("$1") && shift; done
check_roots "${options[@]}"
[[ $action == runtime || -z ${roots[CUDAToolkit_ROOT]} ]] || require_arm_toolkit "${roots[CUDAToolkit_ROOT]}"
target_aarch64

case $action in
  runtime)
    only_runtime=1
    configure "${cross_options[@]}" -DLEAPP_BUILD_TESTS=OFF -DLEAPP_BUILD_SAMPLES=OFF "${options[@]}"
    build --target leapp_runtime
    say "The runtime is $build_dir/lib/libleapp_runtime.so"
    ;;
  build)
    configure "${cross_options[@]}" -DLEAPP_BUILD_TESTS=OFF -DLEAPP_BUILD_SAMPLES=ON "${options[@]}"
    build
    say "The tool is $build_dir/bin/leapp. To pack it, run: cpack --config $build_dir/CPackConfig.cmake -B packages"
    ;;
  test)
    emulated true
    install_packages graphviz jq zsh
    install_emulated_python
    configure "${cross_options[@]}" -DLEAPP_BUILD_TESTS=ON -DLEAPP_BUILD_SAMPLES=ON \
      "-DLEAPP_TEST_PYTHON=$emulated_python" "${options[@]}"
    build
    say "Testing under qemu"
    # These would lead leapp to this machine's own NVRTC and CUPTI.
    unset CUDA_HOME CUDA_PATH
    use_aarch64_tools
    # qemu-user lacks process_vm_readv, with which the tap tells a bad address from a good one.
    export PYTEST_ADDOPTS="-k 'not bad_address' ${PYTEST_ADDOPTS:-}"
    # The tests of installing and of the benchmark drive this machine's own compiler.
    emulated ctest --test-dir "$build_dir" --parallel "$(nproc)" --output-on-failure --no-tests=error \
      --timeout 7200 --exclude-regex '^(benchmark|gpu|install)$' "${@:2}"
    ;;
esac
