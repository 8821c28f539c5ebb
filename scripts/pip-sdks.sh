#!/usr/bin/env bash
# usage: pip-sdks.sh PYTHON [-DX_ROOT=DIR...]
# Run by CMake under `pip install`. Finds or fetches the SDKs, and prints the options that name them.
set -euo pipefail

PATH=$(dirname "$1"):$PATH

# shellcheck source=scripts/setup.sh
source "$(dirname "${BASH_SOURCE[0]}")/setup.sh"

# pip must change nothing outside its environment.
install_packages() { :; }

# pip brings nvdisasm as a dependency.
fetch_nvdisasm() { :; }

check_roots "${@:2}"
find_sdks
printf '%s\n' "${sdk_options[@]}"
