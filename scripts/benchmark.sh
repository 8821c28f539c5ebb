#!/usr/bin/env bash
# Times leapp beside eager, the frameworks' own graphs and torch.compile; --help lists the options.
# LEAPP_PREFIX names an installed leapp, as --prefix does, and LEAPP_GPU_PYTHON a Python with the frameworks.
set -euo pipefail

# shellcheck source=scripts/setup.sh
source "$(dirname "${BASH_SOURCE[0]}")/setup.sh"

prefix=${LEAPP_PREFIX:-$build_dir/installed}
needs_build=${LEAPP_PREFIX:+no}
for argument; do
  case $argument in --prefix | --prefix=* | --report-only | -h | --help) needs_build=no ;; esac
done
if [[ $needs_build != no ]]; then
  has_gpu || fail "the benchmark needs an NVIDIA GPU"
  [[ -f $build_dir/CMakeCache.txt ]] || configure
  build
  cmake --install "$build_dir" --prefix "$prefix" >/dev/null
fi

export PYTHONPATH=$source_dir${PYTHONPATH:+:$PYTHONPATH}
exec "${LEAPP_GPU_PYTHON:-python3}" -m benchmarks --prefix "$prefix" --output "$build_dir/benchmark" "$@"
