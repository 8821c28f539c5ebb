#!/usr/bin/env bash
# Installs what is missing, builds leapp, and turns the N-body sample into a model. Arguments go to CMake.
# Without a GPU it starts from a recorded trace, and says which steps it left out.
set -euo pipefail

# shellcheck source=scripts/setup.sh
source "$(dirname "${BASH_SOURCE[0]}")/setup.sh"

# show LINE: prints a command line as a user would type it, then runs it.
show() {
  printf '\n$ %s\n' "$1"
  bash -o pipefail -c "$1"
}

with_gpu() {
  show "leapp trace -- nbody | leapp prune --keep force | leapp export-onnx -o nbody.onnx"
  show "leapp inspect nbody.onnx"
  show "leapp validate nbody.onnx"
  show "nbody --seed 7 --steps 100 --save eager"
  show "leapp replay nbody.onnx -i attractor=eager/attractor.npy -o replayed"
  show "leapp profile nbody.onnx --per-launch"

  # Both files end with the last step's forces: 256 bodies, with three floats each.
  cmp <(tail -c 3072 eager/force.npy) <(tail -c 3072 replayed/force.npy) || fail "the model differs from eager"
  say "After 100 steps that the trace never saw, the model's forces equal the program's bit for bit"
}

without_gpu() {
  cp "$source_dir/samples/recorded/nbody.leapp" .
  show "leapp prune nbody.leapp --keep force | leapp export-onnx -o nbody.onnx"
  show "leapp inspect nbody.onnx"
  show "leapp validate nbody.onnx --static"

  say "These steps need a GPU, and there is none here ('leapp doctor' says more)"
  cat <<'TEXT'
  leapp trace -- nbody       samples/recorded/nbody.leapp was used instead
  leapp validate nbody.onnx  only its static checks ran
  leapp replay nbody.onnx    not run
  leapp profile nbody.onnx   not run
TEXT
}

options=()
[[ -f $build_dir/CMakeCache.txt ]] || options=(-DLEAPP_BUILD_TESTS=OFF)
configure "${options[@]}" -DLEAPP_BUILD_SAMPLES=ON "$@"
build

export PATH=$build_dir/bin:$build_dir/libexec/leapp/samples:$PATH
mkdir -p "$build_dir/demo"
cd "$build_dir/demo"
if has_gpu; then with_gpu; else without_gpu; fi
say "The model is $PWD/nbody.onnx, and the tool is $build_dir/bin/leapp"
