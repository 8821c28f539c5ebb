# Makes the environment in which the tests run Triton's server. setup.sh sources this.
# shellcheck shell=bash disable=SC2154

# The server embeds Python, so it needs the system's, whose shared library the loader finds. Where that cannot
# have the packages, the tests are skipped.
install_triton_python() {
  local root=$build_dir/triton wanted=$source_dir/tests/adapters/triton/requirements.txt
  cmp -s "$wanted" "$root/requirements.txt" && has_modules "$root/bin/python" pytriton && return
  install_packages python3-venv libpython3-dev ca-certificates
  say "Installing Triton's server and client into $root"
  if /usr/bin/python3 -m venv --clear "$root" &&
    "$root/bin/python" -m pip install --quiet --disable-pip-version-check --no-compile -r "$wanted" >&2; then
    cp "$wanted" "$root"
  else
    rm -rf "$root"
    say "They could not be installed, so the tests of Triton are skipped"
  fi
}
