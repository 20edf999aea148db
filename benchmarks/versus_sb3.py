"""Runs Knurl and Stable-Baselines3 in turn on the same workloads, and prints ratios and peak memory."""

import argparse
import statistics
from collections.abc import Sequence
from pathlib import Path

from measure import KNURL, ROOT, Measurement, install_peer, run_process, train_knurl

HERE = ROOT / "benchmarks"
PEER = "stable-baselines3>=2.7,<3"
WORKLOADS = ("small", "zoo", "solve", "scaling")
SOLVE_SEEDS = range(10_000, 10_005)  # configs/cartpole.yaml was tuned on seeds below 200.


def train_peer(python: Path, workload: str, seed: int) -> Measurement:
    result, _, megabytes = run_process([python, HERE / "sb3_dqn.py", workload, str(seed)])
    return Measurement(result["seconds"], result["updates"], result["mean_return"], megabytes)


def report(name: str, runs: Sequence[Measurement]) -> float:
    seconds = statistics.median(run.seconds for run in runs)
    updates = statistics.median(run.updates for run in runs)
    returns = " ".join(f"{run.mean_return:.0f}" for run in runs)
    peak = max(run.megabytes for run in runs)
    print(f"  {name:<14}{seconds:8.3f} s {updates:9,.0f} updates {peak:7.1f} MB peak   return {returns}", flush=True)
    return seconds


def compare(workload: str, python: Path) -> None:
    solving = workload == "solve"
    config = ROOT / "configs/cartpole.yaml" if solving else HERE / f"{workload}.yaml"
    overrides = ["train.stop_at=475"] if solving else []
    ours, theirs = [], []
    for seed in SOLVE_SEEDS if solving else [0]:
        ours.append(train_knurl(config, f"seed={seed}", *overrides))
        theirs.append(train_peer(python, workload, seed))
    our_seconds = report("Knurl", ours)
    print(f"  Knurl is {report('SB3', theirs) / our_seconds:.1f}x as fast")


def scale() -> None:
    once = report("50,000 steps", [train_knurl(HERE / "small.yaml")])
    tenfold = report("500,000 steps", [train_knurl(HERE / "small.yaml", "train.steps=500_000")])
    print(f"  Ten times the steps takes {tenfold / once:.1f}x as long")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=WORKLOADS, nargs="+", default=WORKLOADS)
    workloads = parser.parse_args().only
    if not KNURL.exists():
        parser.error(f"{KNURL} does not exist; run `make benchmark`, which builds it")

    for workload in workloads:
        print(workload, flush=True)
        if workload == "scaling":
            scale()
        else:
            compare(workload, install_peer(PEER))


if __name__ == "__main__":
    main()
