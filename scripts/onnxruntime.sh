# Gets ONNX Runtime's C header, which its wheels lack. setup.sh sources this.
# shellcheck shell=bash disable=SC2154

# The header is the same on every platform, and the adapter asks only for API 17, so one package serves all.
onnxruntime_package=onnxruntime-cpp-1.20.1-h641f3bf_0_cpu
onnxruntime_sha256=7f922be30f5aa09c14ca836f69dc31114d20fbcc44271eb7b4ee4a73c3693541
onnxruntime_channel=${LEAPP_CONDA_CHANNEL:-https://conda.anaconda.org/conda-forge}

# has_onnxruntime ROOT
has_onnxruntime() {
  local folder
  for folder in include include/onnxruntime include/onnxruntime/core/session; do
    grep -qsE '^#define ORT_API_VERSION +(1[7-9]|[2-9][0-9])' "$1/$folder/onnxruntime_c_api.h" && return
  done
  return 1
}

require_onnxruntime() {
  has_onnxruntime "$1" ||
    fail "ONNXRUNTIME_ROOT is '$1', which has no onnxruntime_c_api.h of release 1.17 or later under include/"
}

# download_conda_package URL: leaves it in the current folder, through the user's micromamba if there is one.
download_conda_package() {
  if command -v micromamba >/dev/null; then
    HOME=$PWD CONDA_PKGS_DIRS=$PWD/packages \
      micromamba create --yes --quiet --root-prefix "$PWD/root" --name base "$1" &&
      mv "$(find packages -name "${1##*/}")" . && return
  fi
  python3 -c '
import socket, sys, urllib.request
socket.setdefaulttimeout(60)
try:
    urllib.request.urlretrieve(*sys.argv[1:])
except OSError as error:
    sys.exit(f"{sys.argv[1]}: {error}")' "$1" "${1##*/}"
}

# unpack_onnxruntime FOLDER: downloads the package there, checks it, and leaves its headers in FOLDER/include.
unpack_onnxruntime() (
  cd "$1" &&
    download_conda_package "$onnxruntime_channel/linux-64/$onnxruntime_package.conda" &&
    sha256sum --check --quiet <<<"$onnxruntime_sha256  $onnxruntime_package.conda" &&
    cmake -E tar xf "$onnxruntime_package.conda" &&
    cmake -E tar xf "pkg-$onnxruntime_package.tar.zst" include
)

# Puts the headers in $build_dir/onnxruntime, where CMake looks when no root is chosen. Failing to is no error.
fetch_onnxruntime() {
  local root=$build_dir/onnxruntime staging=$build_dir/onnxruntime.new
  has_onnxruntime "$root" && return
  say "Fetching ONNX Runtime's headers into $root"
  rm -rf "$root" "$staging"
  mkdir -p "$staging"
  if unpack_onnxruntime "$staging" >&2; then
    mkdir "$root"
    mv "$staging/include" "$root"
  else
    say "They could not be fetched. Unless the system has them, the adapter is skipped: set ONNXRUNTIME_ROOT"
  fi
  rm -rf "$staging"
}
