"""Running the built program."""

import importlib.util
import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("KNURL_BUILD", ROOT / "build"))
KNURL = BUILD / "bin/knurl"
GAMES = ROOT / "tests/envs/remote/games.py"
STORED = ROOT / "tests/runners/store/stored_runs"
TORCH = pytest.mark.parts("backend_torch")
# For a program that loads what was built.
SANITIZER_FLAGS = [f"-fsanitize={names}" for names in os.environ.get("KNURL_SANITIZE", "").split()]
FAULTY_PLUGIN = BUILD / "tests/faulty.so"


def run(*command, status=0, **options):
    done = subprocess.run([str(word) for word in command], capture_output=True, text=True, timeout=2400, **options)
    assert done.returncode == status, done.stdout + done.stderr
    return done


def lack(what):
    """Skips the test, saying why; but in CI nothing may be missing."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(f"it needs {what}")


def require(*programs, root=False, parts=(), modules=()):
    missing = [name for name in programs if not shutil.which(name)] + (["root"] if root and os.geteuid() else [])
    if missing:
        lack(f"{missing}; see `make test-tools`")
    if missing := [name for name in parts if not (BUILD / f"lib/knurl/{name}.so").exists()]:
        lack(f"{missing}, which this build of Knurl lacks")
    if missing := [name for name in modules if not importlib.util.find_spec(name)]:
        lack(f"{missing}, which `make extras` installs")


def knurl(*words, status=0, **options):
    return run(KNURL, *words, status=status, **options)


def knurl_json(*words):
    return json.loads(knurl(*words, "--json").stdout)


def metrics_of(folder):
    return [json.loads(line) for line in Path(folder, "metrics.jsonl").read_text().splitlines()]


def weights_of(folder):
    return Path(folder, "checkpoints/last/model.safetensors").read_bytes()


def contents_of(folder):
    return {file: file.read_bytes() for file in Path(folder).rglob("*") if file.is_file()}
