"""On a GPU: LeNet beside PyTorch, a population beside JAX, and other workloads beside the machine's own CPU."""

import argparse
import json
import os
import re
import statistics
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from measure import ROOT, install_peer

KNURL = ROOT / "build-cuda/bin/knurl"
HERE = ROOT / "benchmarks"
MEMBERS = 1024
ON_BOTH = {
    "pixels": [f"env.plugin={ROOT}/build-cuda/benchmarks/pixels.so"],
    "cheetah": [],
    "zoo": ["train.steps=10_000"],
}


def output_of(*command: str | Path) -> tuple[Any, str]:
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise SystemExit(done.stderr)
    return json.loads(done.stdout), done.stderr


def knurl(command: str, workload: str, *overrides: str) -> tuple[Any, str]:
    with tempfile.TemporaryDirectory() as out:
        return output_of(KNURL, command, HERE / f"{workload}.yaml", *overrides, "--json", "--out", f"{out}/run")


def population(workload: str, *overrides: str) -> tuple[float, str]:
    """The seconds from its first step to its last, and what else there is to say."""
    results, log = knurl("sweep", workload, "run.device=cuda", f"matrix={{seed: {{range: {MEMBERS}}}}}", *overrides)
    seconds = sum(map(float, re.findall(r"The population took (\S+) s", log)))
    whole = max(run["train_seconds"] for run in results["runs"])
    score = statistics.mean(run["metrics"]["mean_return"] for run in results["runs"])
    return seconds, f"{seconds:.2f} s, or {whole:.2f} s with set-up and saving, for a mean return of {score:.0f}"


def compare_lenet(python: Path, folder: Path) -> None:
    theirs = output_of(python, HERE / "torch_lenet.py", folder, "0", "--device=cuda", "--steps=10000")[0]
    print(f"lenet: PyTorch takes {theirs['seconds']:.2f} s, for an accuracy of {theirs['accuracy']:.4f}")
    for precision in ("float32", "tf32", "bf16"):
        words = ["run.device=cuda", f"run.precision={precision}", "train.steps=10_000", f"data.dir={folder}"]
        ours = knurl("train", "lenet", *words)[0]
        seconds, accuracy = ours["train_seconds"], ours["metrics"]["accuracy"]
        print(f"  {precision}: {theirs['seconds'] / seconds:.2f}x, in {seconds:.2f} s, for {accuracy:.4f}", flush=True)


def compare_population(python: Path) -> None:
    theirs = output_of(python, HERE / "jax_population.py", str(MEMBERS), "20000")[0]
    print(f"population: JAX takes {theirs['seconds']:.2f} s on {theirs['device']}")
    seconds, account = population("small", "agent.type=ddqn", "train.steps=20_000")
    print(f"  {theirs['seconds'] / seconds:.2f}x, in {account}", flush=True)


def compare_with_cpu() -> None:
    cores = len(os.sched_getaffinity(0))
    seconds, account = population("ppo")
    runs = knurl("sweep", "ppo", "run.device=cpu", f"matrix={{seed: {{range: {2 * cores}}}}}")[0]["runs"]
    on_cpu = statistics.mean(run["train_seconds"] for run in runs) * MEMBERS / cores
    print(f"ppo: a population is {on_cpu / seconds:.2f}x {cores} cores, in {account}", flush=True)
    for workload, words in ON_BOTH.items():
        gpu, cpu = (
            knurl("train", workload, *words, "run.threads=0", f"run.device={device}")[0]["train_seconds"]
            for device in ("cuda", "cpu")
        )
        print(f"{workload}: {cpu / gpu:.2f}x {cores} cores, in {gpu:.2f} s", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dir", type=Path, default=Path.home() / ".cache/knurl/fashion_mnist", help="The data set")
    parser.add_argument("--python", type=Path, help="One that has PyTorch, JAX and Optax, so that none is installed")
    parser.add_argument("--only", nargs="+", choices=["lenet", "population", "cpu"])
    arguments = parser.parse_args()
    python = arguments.python or install_peer("torch>=2.8,<3", "jax[cuda13]", "optax")
    wanted = arguments.only or ["lenet", "population", "cpu"]
    if "lenet" in wanted:
        compare_lenet(python, arguments.dir)
    if "population" in wanted:
        compare_population(python)
    if "cpu" in wanted:
        compare_with_cpu()


if __name__ == "__main__":
    main()
