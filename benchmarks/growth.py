"""Watches long runs, and prints the memory and open files of Knurl and its workers in each quarter."""

import argparse
import json
import signal
import statistics
import subprocess
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from measure import KNURL, ROOT

# Summaries, evaluations and checkpoints each come hundreds of times.
COMMON = ["train.stop_at=null", "env.copies=16", "agent.learn_every_steps=64", "train.checkpoint_every_seconds=2"]
RUNS = {
    "plugin": (["train.steps=100_000_000", "eval.every_steps=250_000", "train.summary_every_steps=50_000"], None),
    "remote": (["train.steps=1e12", "env.gym=CartPole-v1", "eval={every_steps: 20_000, episodes: 4}"], 600),
}


def held_by(pid: int | str) -> tuple[float, int]:
    """Resident megabytes that no file backs, which the kernel cannot drop, and open files. Children count too."""
    process = Path(f"/proc/{pid}")
    resident = next(line for line in (process / "status").read_text().splitlines() if line.startswith("RssAnon"))
    children = [held_by(child) for file in process.glob("task/*/children") for child in file.read_text().split()]
    megabytes, files = zip(
        (int(resident.split()[1]) * 1024 / 1e6, len(list(process.glob("fd/*")))), *children, strict=True
    )
    return sum(megabytes), sum(files)


def watch(overrides: list[str], most_seconds: int | None) -> None:
    samples = []
    with tempfile.TemporaryDirectory() as run:
        command = [str(KNURL), "train", f"{ROOT}/configs/cartpole.yaml", *COMMON, *overrides, "--out", run, "--json"]
        with subprocess.Popen([*command, "-q"], stdout=subprocess.PIPE) as trainer:
            began = time.monotonic()
            while trainer.poll() is None and (most_seconds is None or time.monotonic() - began < most_seconds):
                with suppress(OSError, StopIteration):  # It has just ended.
                    samples.append(held_by(trainer.pid))
                time.sleep(0.5)
            trainer.send_signal(signal.SIGINT)
            result = json.loads(trainer.communicate()[0])
    print(f"  {result['steps']:,} steps in {time.monotonic() - began:.0f} s")
    for quarter in range(4):
        megabytes, files = zip(*samples[quarter * len(samples) // 4 : (quarter + 1) * len(samples) // 4], strict=True)
        print(f"  {statistics.median(megabytes):8.2f} MB {statistics.median(files):4.0f} files", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=RUNS, nargs="+", default=RUNS)
    for name in parser.parse_args().only:
        print(name, flush=True)
        watch(*RUNS[name])


if __name__ == "__main__":
    main()
