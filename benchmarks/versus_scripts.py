"""Runs the scripts of examples/python on Knurl, and on Stable-Baselines3 with only their imports changed."""

import argparse
import os
import re
import subprocess
import sys
import tempfile

from measure import KNURL, ROOT, one_core

SCRIPTS = {file.stem: file for file in sorted((ROOT / "examples/python").glob("*.py"))}
# Importing is left out of the time, as PyTorch's takes seconds.
TIMED = "import time\n{imports}\nstart = time.perf_counter()\n{script}\nprint(time.perf_counter() - start)"


def for_peer(script: str) -> str:
    script = re.sub(r"from knurl(?= import Maskable|\.common\.maskable)", "from sb3_contrib", script)
    return script.replace("from knurl", "from stable_baselines3")


def run(script: str) -> tuple[float, float]:
    """Its mean return, and its seconds on one core."""
    imports = "\n".join(re.findall(r"^(?:from|import) .*", script, re.MULTILINE))
    variables = os.environ | {"PYTHONPATH": str(KNURL.parent.parent / "python"), "OMP_NUM_THREADS": "1"}
    with one_core(), tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-c", TIMED.format(imports=imports, script=script)]
        output = subprocess.run(
            command, cwd=folder, env=variables, stdout=subprocess.PIPE, text=True, check=True
        ).stdout
    score, seconds = output.split()[-2:]
    return float(score), float(seconds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=SCRIPTS, nargs="+", default=list(SCRIPTS))
    for name in parser.parse_args().only:
        script = SCRIPTS[name].read_text()
        (ours, seconds), (theirs, their_seconds) = run(script), run(for_peer(script))
        print(f"{name:<14} Knurl {ours:8.1f} in {seconds:5.2f} s   SB3 {theirs:8.1f} in {their_seconds:5.1f} s", end="")
        print(f"   {their_seconds / seconds:.1f}x", flush=True)


if __name__ == "__main__":
    main()
