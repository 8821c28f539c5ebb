#!/usr/bin/env bash
# Fuzzes the file readers with libFuzzer, AddressSanitizer and UndefinedBehaviorSanitizer.
#
#   scripts/fuzz.sh [SECONDS] [TARGET...]
#
# The targets, by default all, run side by side for SECONDS, by default 600. Their logs, their findings and the
# inputs that they have learnt, from which the next run goes on, stay in the build folder's sibling, build-fuzz/.
set -euo pipefail

# shellcheck source=scripts/setup.sh
source "$(dirname "${BASH_SOURCE[0]}")/setup.sh"

all=(journal trace bundle model cubin ptx npy safetensors)
seconds=600
if [[ ${1:-} =~ ^[1-9][0-9]*$ ]]; then
  seconds=$1
  shift
fi
(($#)) || set -- "${all[@]}"
for target; do
  [[ " ${all[*]} " == *" $target "* ]] || fail "'$target' is neither a number of seconds nor one of: ${all[*]}"
done
fuzz_dir=$build_dir-fuzz

# The seeds come from an ordinary build: the recorder and the stand-in driver cannot be built for libFuzzer.
install_packages clang-19 libclang-rt-19-dev llvm-19
configure -DLEAPP_BUILD_TESTS=ON
build --target fuzz_seed_tools
toolkit=$(cached CUDAToolkit_BIN_DIR)
cmake -S "$source_dir" -B "$fuzz_dir" --preset fuzz "-DCUDAToolkit_ROOT=${toolkit%/bin}" >&2
build_dir=$fuzz_dir build --target leapp_fuzz
rm -rf "$fuzz_dir/seeds" "$fuzz_dir/tmp"
mkdir -p "$fuzz_dir"/{findings,logs,tmp}
"$build_dir/tests/leapp_fuzz_seeds" "$fuzz_dir/seeds"

# A bad file must be refused within a second and 200 MB. No one allocation may pass that. The sanitizers take
# several times the time and memory, and targets share the cores, so the other two limits are wider.
limits=(-malloc_limit_mb=200 -rss_limit_mb=1024 -timeout=10 -max_len=131072)
export ASAN_OPTIONS=quarantine_size_mb=64 UBSAN_OPTIONS=print_stacktrace=1 TMPDIR=$fuzz_dir/tmp

say "Fuzzing $* for $seconds s"
declare -A running
trap 'kill "${running[@]}" 2>/dev/null || true' EXIT
for target; do
  mkdir -p "$fuzz_dir/corpus/$target"
  "$fuzz_dir/bin/leapp_fuzz" "--target=$target" "${limits[@]}" "-max_total_time=$seconds" -print_final_stats=1 \
    "-artifact_prefix=$fuzz_dir/findings/$target-" "$fuzz_dir"/{corpus,seeds}/"$target" \
    >"$fuzz_dir/logs/$target.log" 2>&1 &
  running[$target]=$!
done

failed=()
for target; do
  log=$fuzz_dir/logs/$target.log
  if wait "${running[$target]}"; then
    echo "$target: $(grep '^Done' "$log")"
  else
    echo "$target: FAILED, see $log"
    failed+=("$target")
  fi
  unset "running[$target]"
done
((${#failed[@]} == 0)) ||
  fail "faults in ${failed[*]}; repeat one with $fuzz_dir/bin/leapp_fuzz --target=TARGET $fuzz_dir/findings/FILE"
