# Finds CUDA Toolkit 13, or makes one in the build folder from NVIDIA's wheels. setup.sh sources this.
# shellcheck shell=bash disable=SC2154

# Each wheel of CUDA 13.0, after a file that shows a toolkit to have that part.
toolkit_parts=(
  bin/nvcc:nvidia-cuda-nvcc==13.0.88
  nvvm/bin/cicc:nvidia-nvvm==13.0.88
  include/crt/host_config.h:nvidia-cuda-crt==13.0.88
  include/nv/target:nvidia-cuda-cccl==13.0.85
  include/cuda.h:nvidia-cuda-runtime==13.0.96
  lib64/libculibos.a:nvidia-cuda-culibos==13.0.85
  include/cupti.h:nvidia-cuda-cupti==13.0.85
  include/nvrtc.h:nvidia-cuda-nvrtc==13.0.88
  include/nvtx3/nvToolsExt.h:nvidia-nvtx==13.0.85
  include/cudaProfiler.h:nvidia-cuda-profiler-api==13.0.85
  include/cublas_v2.h:nvidia-cublas==13.1.0.3
)
nvdisasm_wheel=nvidia-cuda-nvdisasm==13.2.51

# missing_wheels ROOT: prints the wheels of the parts that a toolkit lacks.
missing_wheels() {
  local part
  for part in "${toolkit_parts[@]}"; do
    [[ -e $1/${part%%:*} || -e $1/extras/CUPTI/${part%%:*} ]] || echo "${part#*:}"
  done
}

# has_release ROOT PATTERN
has_release() { [[ $("$1/bin/nvcc" --version 2>/dev/null) == *"release "$2* ]]; }

require_toolkit() {
  has_release "$1" 13. || fail "CUDAToolkit_ROOT is '$1', which has no bin/nvcc of CUDA 13"
}

# install_wheels FOLDER WHEEL...: leaves their files for the target's processor in FOLDER/nvidia/cu13.
install_wheels() {
  say "Installing ${*:2} into $1"
  rm -rf "$1"
  pip_install_for "$target_machine" --no-deps --target "$1" "${@:2}"
}

# Gives a folder of wheels the layout that nvcc and CMake expect.
complete_layout() {
  local library target
  ln -sfn lib "$1/lib64"
  for library in "$1"/lib/lib*.so.*; do
    [[ -e ${library%.so.*}.so ]] || ln -s "${library##*/}" "${library%.so.*}.so"
  done
  # nvcc calls an Arm target sbsa, and CMake calls it aarch64.
  for target in "$1"/targets/{"$target_machine","${target_machine/aarch64/sbsa}"}-linux; do
    mkdir -p "$target"
    ln -sfn ../../include "$target/include"
    ln -sfn ../../lib "$target/lib"
  done
}

# use_own_compiler ROOT: replaces the compiler in a toolkit for another processor with one that runs here.
use_own_compiler() {
  local folder=$build_dir/cuda.compiler
  target_machine=$(uname -m) install_wheels "$folder" "${toolkit_parts[0]#*:}" "${toolkit_parts[1]#*:}"
  rm -rf "${1:?}/bin" "$1/nvvm"
  mv "$folder"/nvidia/cu13/{bin,nvvm} "$1"
  rm -rf "$folder"
  # nvcc takes its headers from there when it compiles device code alone.
  mkdir -p "$1/targets/$(uname -m)-linux"
  ln -s ../../include "$1/targets/$(uname -m)-linux/include"
}

# make_toolkit [PARTIAL]: makes $build_dir/cuda from wheels. Those parts that the toolkit PARTIAL has are linked
# rather than downloaded, but for the compiler, which looks for the rest beside its own file.
make_toolkit() {
  local part folder wheels=() staging=$build_dir/cuda.new root=$build_dir/cuda.new/nvidia/cu13
  if [[ -n ${1:-} ]]; then
    mapfile -t wheels < <(missing_wheels "$1")
    wheels+=("${toolkit_parts[0]#*:}" "${toolkit_parts[1]#*:}")
  else
    for part in "${toolkit_parts[@]}"; do wheels+=("${part#*:}"); done
  fi
  install_wheels "$staging" "${wheels[@]}"
  mkdir -p "$root/include" "$root/lib"
  for folder in ${1:+"$1" "$1/extras/CUPTI"}; do
    [[ ! -d $folder/include ]] || cp -rs --no-clobber "$folder/include/." "$root/include" || true
    [[ ! -d $folder/lib64 ]] || cp -rs --no-clobber "$folder/lib64/." "$root/lib" || true
  done
  if is_cross_build; then use_own_compiler "$root"; fi
  complete_layout "$root"
  rm -rf "$build_dir/cuda"
  mv "$root" "$build_dir/cuda"
  rm -rf "$staging"
}

# find_toolkit VARIABLE: sets it to the root of a toolkit with every part.
find_toolkit() {
  local candidate configured nvcc partial=''
  nvcc=$(realpath -q "$(command -v nvcc)" || true)
  configured=$(cached CUDAToolkit_BIN_DIR)
  for candidate in "${configured%/bin}" "$build_dir/cuda" "${CUDA_HOME:-}" "${nvcc%/bin/nvcc}" /usr/local/cuda; do
    if [[ -z $candidate ]] || ! has_release "$candidate" 13.; then continue; fi
    # This machine's own toolkits have libraries for the wrong processor.
    if is_cross_build && [[ $candidate != "$build_dir/cuda" ]]; then continue; fi
    if [[ -z $(missing_wheels "$candidate") ]]; then
      printf -v "$1" %s "$candidate"
      return
    fi
    # The pinned wheels can complete only their own release.
    if [[ -z $partial && $candidate != "$build_dir/cuda" ]] && has_release "$candidate" 13.0,; then
      partial=$candidate
    fi
  done
  make_toolkit "$partial"
  printf -v "$1" %s "$build_dir/cuda"
}

# fetch_nvdisasm ROOT: unless the toolkit or PATH has nvdisasm, puts it where cmake/Toolkit.cmake looks next.
fetch_nvdisasm() {
  local folder=$build_dir/tools/nvdisasm
  if ! is_cross_build && { command -v nvdisasm >/dev/null || [[ -x $1/bin/nvdisasm ]]; }; then return; fi
  [[ -x $folder/nvidia/cu13/bin/nvdisasm ]] || install_wheels "$folder" "$nvdisasm_wheel"
}
