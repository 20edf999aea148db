"""What Knurl runs. It must parse on any Python 3, so that it can say what is missing."""

import importlib.util
import os
import shlex
import sys

PACKAGES = ("gymnasium", "msgpack")

if __name__ == "__main__":
    if sys.version_info < (3, 10):  # noqa: UP036
        print(f"{sys.executable} is older than Python 3.10, which Knurl's Gymnasium server needs", file=sys.stderr)
        sys.exit(os.EX_CONFIG)
    missing = " ".join(package for package in PACKAGES if not importlib.util.find_spec(package))
    if missing:
        line = f"{shlex.quote(sys.executable)} -m pip install {missing}"
        print(f"Knurl's Gymnasium server lacks modules. Install them with:\n  {line}", file=sys.stderr)
        sys.exit(os.EX_CONFIG)

    import gymnasium

    if gymnasium.__version__.startswith("0."):  # It would take "no time limit" for a limit of one step.
        line = f"{shlex.quote(sys.executable)} -m pip install --upgrade 'gymnasium>=1'"
        print(f"Knurl needs Gymnasium 1.0 or later, not {gymnasium.__version__}. Run:\n  {line}", file=sys.stderr)
        sys.exit(os.EX_CONFIG)

    from knurl_gym.worker import main

    main()
