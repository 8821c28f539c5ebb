# Checks a chosen PyTorch, and fetches a whole one for the tests or only its headers. setup.sh sources this.
# shellcheck shell=bash disable=SC2154

# The tests use CPU tensors, so they do without Triton and the CUDA bindings that the wheel asks for.
torch_wheels=(torch==2.11.0 filelock==4.7.0 fsspec==2026.9.0 jinja2==3.1.6 markupsafe==3.0.4 mpmath==1.4.1
  networkx==3.6.1 sympy==1.14.0)

# PyPI's build does not load without these libraries, though. Each wheel follows those that it has.
torch_libraries=(
  libcudart.so.13:nvidia-cuda-runtime==13.0.96
  libcupti.so.13:nvidia-cuda-cupti==13.0.85
  "libcublas.so.13,libcublasLt.so.13:nvidia-cublas==13.1.0.3"
  libcufft.so.12:nvidia-cufft==12.0.0.61
  libcufile.so.0:nvidia-cufile==1.15.1.6
  libcurand.so.10:nvidia-curand==10.4.0.35
  libcusparse.so.12:nvidia-cusparse==12.6.3.3
  libnvJitLink.so.13:nvidia-nvjitlink==13.0.88
  libcusparseLt.so.0:nvidia-cusparselt-cu13==0.8.0
  libcudnn.so.9:nvidia-cudnn-cu13==9.19.0.56
  libnccl.so.2:nvidia-nccl-cu13==2.28.9
  libnvshmem_host.so.3:nvidia-nvshmem-cu13==3.4.5
)

require_torch() {
  local part
  for part in include/torch/csrc/stable/c/shim.h lib/libtorch_cpu.so; do
    [[ -e $1/$part ]] || fail "TORCH_ROOT is '$1', which has no $part, as PyTorch 2.10 and later have"
  done
}

# install_torch FOLDER [TOOLKIT]: the libraries that the toolkit has are linked rather than downloaded.
install_torch() {
  local entry name names wheels=("${torch_wheels[@]}") links=()
  for entry in "${torch_libraries[@]}"; do
    IFS=, read -ra names <<<"${entry%%:*}"
    if [[ -n ${2:-} && -e $2/lib64/${names[0]} ]]; then
      for name in "${names[@]}"; do links+=("$2/lib64/$name"); done
    else
      wheels+=("${entry#*:}")
    fi
  done
  install_wheels "$1" --no-compile "${wheels[@]}" &&
    mkdir -p "$1/nvidia/cu13/lib" &&
    { ((${#links[@]} == 0)) || ln -sf "${links[@]}" "$1/nvidia/cu13/lib"; } &&
    PYTHONPATH=$1 "$test_python" -c 'import torch'
}

# fetch_torch TOOLKIT: puts PyTorch in $build_dir/torch, where CMake looks first when no root is chosen. It is
# outside the tests' virtual environment, so that the other tests show that leapp works without it.
fetch_torch() {
  local folder=$build_dir/torch wanted
  wanted="${torch_wheels[*]} ${torch_libraries[*]} $1 $("$test_python" --version)"
  [[ ! -f $folder/contents || $(<"$folder/contents") != "$wanted" ]] || return 0
  # A toolkit's cuDNN or NCCL may be too old.
  install_torch "$folder" "$1" || install_torch "$folder" ||
    fail "PyTorch could not be installed for the tests; set TORCH_ROOT to the folder of a package torch"
  echo "$wanted" >"$folder/contents"
}

# unpack_torch_headers FOLDER: leaves them in FOLDER/torch/include, and PyTorch's notices beside that. The headers
# of the stable ABI are the same on every platform, so they come from the smallest wheel, which is that for macOS.
unpack_torch_headers() (
  cd "$1" &&
    run_pip download --no-deps --only-binary :all: --platform macosx_11_0_arm64 --python-version 3.12 \
      "${torch_wheels[0]}" &&
    cmake -E tar xf torch-*.whl torch/include/torch "${torch_wheels[0]/==/-}.dist-info/licenses" &&
    rm torch-*.whl
)

python_has_torch() {
  python3 -c '
import importlib.util, os, sys
folder = importlib.util.find_spec("torch").submodule_search_locations[0]
sys.exit(not os.path.exists(folder + "/include/torch/csrc/stable/c/shim.h"))' 2>/dev/null
}

# Unless there is a PyTorch, puts its headers in $build_dir/torch-headers, where CMake looks last. They are enough
# to build the adapter, which then works with a PyTorch that is installed later. Failing to is no error.
fetch_torch_headers() {
  local folder=$build_dir/torch-headers
  if [[ -d $folder || -d $build_dir/torch ]] || python_has_torch; then return; fi
  say "Fetching PyTorch's headers into $folder"
  rm -rf "$folder.new"
  mkdir -p "$folder.new"
  if unpack_torch_headers "$folder.new" >&2; then
    mv "$folder.new" "$folder"
  else
    rm -rf "$folder.new"
    say "They could not be fetched, so the adapter for PyTorch is skipped: install torch>=2.10, or set TORCH_ROOT"
  fi
}
