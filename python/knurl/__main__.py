"""The `knurl` command."""

import os
import signal
import sys
from pathlib import Path


def main() -> None:
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    program = str(Path(__file__).parent / "bin" / "knurl")
    os.execv(program, [program, *sys.argv[1:]])


if __name__ == "__main__":
    main()
