#!/usr/bin/env bash
# Installs what is missing, builds leapp and runs its tests. Arguments go to CMake.
# Without a GPU, the tests that need one are reported as skipped.
set -euo pipefail

# shellcheck source=scripts/setup.sh
source "$(dirname "${BASH_SOURCE[0]}")/setup.sh"

configure_with_tests "$@"
build
say "Testing"
ctest --test-dir "$build_dir" --parallel "$(nproc)" --output-on-failure --no-tests=error
