"""The command `leapp` of a package that pip installed: it gives way to the executable."""

import os
import sys


def main() -> None:
    package = os.path.dirname(os.path.realpath(__file__))
    prefix = os.path.join(package, "_native")
    if not os.path.isdir(prefix):
        prefix = os.path.normpath(os.path.join(package, "..", "..", ".."))
    executable = os.path.join(prefix, "bin", "leapp")
    try:
        os.execv(executable, [executable, *sys.argv[1:]])
    except OSError as error:
        print(f"leapp: cannot run {executable!r}: {error.strerror}. Install leapp again.", file=sys.stderr)
        sys.exit(2)


if __name__ == "__main__":
    main()
