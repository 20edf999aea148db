"""Running a trainer as a process, and recording what it cost."""

import json
import os
import subprocess
import tempfile
import time
import venv
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
KNURL = ROOT / "build/bin/knurl"

Command = Sequence[str | Path]


@dataclass(frozen=True)
class Measurement:
    seconds: float
    updates: int
    mean_return: float
    megabytes: float


@cache
def install_peer(*packages: str) -> Path:
    folder = ROOT / "benchmarks/.peers"
    python = folder / "bin/python"
    if not python.exists():
        print(f"Installing {packages[0]} with pip in {folder} (several GB)", flush=True)
        venv.create(folder, with_pip=True, symlinks=True)
    subprocess.run([python, "-m", "pip", "install", "--quiet", "--disable-pip-version-check", *packages], check=True)
    return python


def run_process(command: Command, *, last_line: bool = False) -> tuple[Any, float, float]:
    """Returns the JSON that it prints, or prints on its `last_line`, its seconds and its peak resident megabytes."""
    # GNU time starts the process, because a child's peak includes that of the large Python that forked it.
    with tempfile.NamedTemporaryFile("r") as peak:
        began = time.perf_counter()
        output = subprocess.check_output(["time", "--format=%M", "--output", peak.name, *command])
        seconds = time.perf_counter() - began
        return json.loads(output.splitlines()[-1] if last_line else output), seconds, int(peak.read()) * 1024 / 1e6


def train(config: Path, *overrides: str) -> tuple[Any, float, float]:
    """As `run_process`, into a run folder that is then removed."""
    with tempfile.TemporaryDirectory() as run:
        return run_process([KNURL, "train", config, *overrides, "--out", run, "--json", "-q"])


def train_knurl(config: Path, *overrides: str) -> Measurement:
    """The time is the whole process: start-up, evaluations and checkpoints too."""
    result, seconds, megabytes = train(config, *overrides)
    return Measurement(seconds, result["updates"], result["metrics"]["mean_return"], megabytes)


@contextmanager
def one_core() -> Iterator[None]:
    """For all that is started meanwhile, or Knurl's Gymnasium worker would have a core of its own."""
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {max(cores)})
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)
