# Runs aarch64 programs from the sysroot of cross.sh under qemu-user. Scripts source this after that file.
# shellcheck shell=bash disable=SC2154

emulated_python=$build_dir/venv-aarch64/bin/python

binfmt_rules=/proc/sys/fs/binfmt_misc

# Prints a /proc/cpuinfo with as many Cortex-A78AE cores, which are Jetson Orin's, as this machine has cores.
arm_cpuinfo() {
  local core
  for ((core = 0; core < $(nproc --all); ++core)); do
    printf '%s\t: %s\n' processor "$core" Features 'fp asimd' 'CPU implementer' 0x41 'CPU architecture' 8 \
      'CPU variant' 0x0 'CPU part' 0xd42 'CPU revision' 1
    echo
  done
}

# emulated COMMAND...: runs a command whose processes can start aarch64 programs as they would any other, which takes
# a binfmt_misc rule. Where it can, it uses a user namespace, so as to change nothing on the machine. There it adds the
# rule if the machine has none, and replaces /proc/cpuinfo: qemu 7 shows the real one, on which ONNX Runtime crashes.
emulated() {
  local -x QEMU_LD_PREFIX=$sysroot
  local namespace=(unshare --map-root-user --mount) prepare="mount --bind ${build_dir@Q}/cpuinfo /proc/cpuinfo"
  arm_cpuinfo >"$build_dir/cpuinfo"
  if ! grep -qsx enabled $binfmt_rules/qemu-aarch64; then
    prepare+=" && mount -t binfmt_misc none $binfmt_rules"
    prepare+=" && grep ^: /usr/lib/binfmt.d/qemu-aarch64.conf >$binfmt_rules/register"
    "${namespace[@]}" bash -c "$prepare" ||
      fail "this machine cannot start aarch64 programs, and a private rule for them needs user namespaces and" \
        "Linux 6.7. Register qemu for the machine: sudo systemctl restart systemd-binfmt"
  elif ! "${namespace[@]}" bash -c "$prepare" 2>/dev/null; then
    "$@"
    return
  fi
  "${namespace[@]}" bash -c "$prepare"' && exec "$@"' bash "$@"
}

# The tests load leapp's libraries into Python, so that must be an aarch64 program too. This machine's own pip
# fills the environment, which is much faster than an emulated one.
install_emulated_python() {
  local version root=${emulated_python%/bin/python} wanted=$source_dir/tests/requirements.txt
  cmp -s "$wanted" "$root/requirements.txt" && return
  say "Installing the Python packages that the tests use into $root"
  emulated "$sysroot/usr/bin/python3" -m venv --clear --without-pip "$root"
  version=$(basename "$root"/lib/python3.*)
  pip_install_for aarch64 --python-version "${version#python}" --no-compile \
    --target "$root/lib/$version/site-packages" -r "$wanted"
  cp "$wanted" "$root"
}

# Puts a cc and an ldd for aarch64 on PATH, for the tests that make or examine a library.
use_aarch64_tools() {
  local folder=$build_dir/tools/aarch64
  mkdir -p "$folder"
  printf '#!/bin/bash\nexec %q --list "$@"\n' "$sysroot/lib/ld-linux-aarch64.so.1" >"$folder/ldd"
  chmod +x "$folder/ldd"
  ln -sf "$(command -v aarch64-linux-gnu-gcc)" "$folder/cc"
  PATH=$folder:$PATH
}
