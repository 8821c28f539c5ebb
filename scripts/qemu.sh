# Runs aarch64 programs from the sysroot of cross.sh under qemu-user. Scripts source this after that file.
# shellcheck shell=bash disable=SC2154

emulated_python=$build_dir/venv-aarch64/bin/python

# emulated COMMAND...: runs a command whose processes can start aarch64 programs as they would any other. That
# takes a binfmt_misc rule. If the machine has none, the command gets its own in a user namespace.
emulated() {
  local -x QEMU_LD_PREFIX=$sysroot
  local rules=/proc/sys/fs/binfmt_misc namespace=(unshare --map-root-user --mount)
  if grep -qsx enabled $rules/qemu-aarch64; then
    "$@"
    return
  fi
  "${namespace[@]}" mount -t binfmt_misc none $rules ||
    fail "this machine cannot start aarch64 programs, and a private rule for them needs user namespaces and" \
      "Linux 6.7. Register qemu for the machine: sudo systemctl restart systemd-binfmt"
  # shellcheck disable=SC2016
  "${namespace[@]}" sh -c 'mount -t binfmt_misc none "$0" &&
    grep "^:" /usr/lib/binfmt.d/qemu-aarch64.conf >"$0/register" && exec "$@"' $rules "$@"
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
