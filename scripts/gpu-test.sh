#!/usr/bin/env bash
set -euo pipefail

usage() {
  cat <<'TEXT'
usage: scripts/gpu-test.sh [--prefix INSTALL_DIR] [--keep DIR] [pytest arguments]

Runs the tests in tests/gpu against an installed leapp, and ends with a table.

  --prefix INSTALL_DIR  a tree installed with its component `tests` (or LEAPP_PREFIX); by default,
                        leapp is built and installed first
  --keep DIR            leave each test's logs, traces and journals in DIR/<test>

  LEAPP_GPU_PYTHON      a Python with pytest and the frameworks; tests of a missing one are skipped
  LEAPP_GPU_JOBS        tests to run at once, given pytest-xdist (default: one for each core, up to 16)
  LEAPP_GPU_TIMEOUT     seconds that one command may take (default: 120)

Paths among the pytest arguments start at the top of the repository.
Exit codes: 0 passed, 1 failed, 77 all skipped, as they are without a GPU.
TEXT
}

# shellcheck source=scripts/setup.sh
source "$(dirname "${BASH_SOURCE[0]}")/setup.sh"

prefix=${LEAPP_PREFIX:+$(realpath -m "$LEAPP_PREFIX")}
keep=
while (($#)); do
  case $1 in
    --prefix) prefix=$(realpath -m "${2:?--prefix needs a folder}") && shift 2 ;;
    --keep) keep=$(realpath -m "${2:?--keep needs a folder}") && shift 2 ;;
    -h | --help) usage && exit ;;
    *) break ;;
  esac
done
cd "$source_dir"

if [[ -z $prefix ]] && has_gpu; then
  [[ $(cached LEAPP_BUILD_TESTS) == ON ]] || configure_with_tests
  build
  prefix=$build_dir/installed
  cmake --install "$build_dir" --prefix "$prefix" >/dev/null
  cmake --install "$build_dir" --prefix "$prefix" --component tests >/dev/null
  # An installed tree gets no copy of a cuBLAS that lies in the build folder, and a sample needs it.
  export LD_LIBRARY_PATH=${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}$build_dir/libexec/leapp/cuda/lib
fi

python=${LEAPP_GPU_PYTHON:-python3}
if [[ -z ${LEAPP_GPU_PYTHON:-} ]] && ! has_modules python3 pytest numpy ml_dtypes onnx safetensors; then
  [[ -n ${LEAPP_TEST_PYTHON:-} ]] || install_test_python
  python=${LEAPP_TEST_PYTHON:-$test_python}
fi

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export LEAPP_PREFIX=$prefix LEAPP_GPU_KEEP=$keep LEAPP_GPU_FOLDER=${keep:-$scratch/work}

# run_phase NAME [pytest arguments]
run_phase() {
  local status=0
  LEAPP_GPU_PHASE=$1 "$python" -m pytest -q --tb=short -p no:cacheprovider -o testpaths=tests/gpu \
    -o junit_family=xunit1 --junitxml "$scratch/$1.xml" "${@:2}" || status=$?
  # Failed tests (1) show in the table, and a selection may leave a phase empty (5).
  ((status <= 1 || status == 5)) || exit "$status"
}

parallel=()
if has_gpu && has_modules "$python" xdist; then
  parallel=(-n "${LEAPP_GPU_JOBS:-$(($(nproc) < 16 ? $(nproc) : 16))}" --dist loadgroup)
fi
run_phase together "${parallel[@]}" "$@"
run_phase alone "$@"
"$python" tests/gpu/summary.py "$scratch/together.xml" "$scratch/alone.xml"
