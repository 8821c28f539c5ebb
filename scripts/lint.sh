#!/usr/bin/env bash
# Checks the format, types and lints of all code. It runs every checker, then fails if any did.
# Arguments go to CMake.
set -euo pipefail

# shellcheck source=scripts/setup.sh
source "$(dirname "${BASH_SOURCE[0]}")/setup.sh"

check_roots "$@"
install_packages clang-format-19 clang-tidy-19 shellcheck
configure_with_tests "$@"
cd "$source_dir"

failed=()
# check NAME COMMAND...
check() {
  say "$1"
  "${@:2}" || failed+=("$1")
}

mapfile -t native < <(find apps benchmarks lib samples tests -type f -regextype egrep -regex '.*\.(c|cpp|cu|cuh|h)')
check clang-format clang-format-19 --dry-run --Werror "${native[@]}"
check "ruff check" "$test_python" -m ruff check --no-cache benchmarks lib samples tests
check "ruff format" "$test_python" -m ruff format --no-cache --diff benchmarks lib samples tests
check mypy "$test_python" -m mypy --cache-dir "$build_dir/mypy"
check shellcheck shellcheck --external-sources scripts/*.sh .ci/run cmake/debian/prerm
check clang-tidy run-clang-tidy-19 -quiet -j "$(nproc)" -p "$build_dir" '\.(c|cpp)$'

((${#failed[@]} == 0)) || fail "these checks failed: $(IFS=, && echo "${failed[*]}")"
say "All checks passed"
