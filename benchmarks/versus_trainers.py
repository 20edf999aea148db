"""Runs Knurl and Stable-Baselines3 or RLtools in turn on the same workloads, and prints ratios and peak memory."""

import argparse
import os
import statistics
import sys
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from unittest.mock import patch

from measure import KNURL, ROOT, Measurement, install_peer, one_core, run_process, train_knurl

HERE = ROOT / "benchmarks"
SB3 = "stable-baselines3>=2.7,<3"
RLTOOLS = "rltools[mkl]>=2.2,<3"
WORKLOADS = (
    "small",
    "zoo",
    "solve",
    "odd",
    "small-avx2",
    "zoo-avx2",
    "scaling",
    "ppo",
    "sac",
    "hopper",
    "cheetah",
    "recurrent",
)
SOLVE_SEEDS = range(10_000, 10_005)  # configs/cartpole.yaml was tuned on seeds below 200.
WIDTH_AND_BATCH = {"small": (64, 64), "zoo": (256, 64), "odd": (100, 37)}
ONLY_AVX2 = {"KNURL_KERNELS": "AVX2", "ATEN_CPU_CAPABILITY": "avx2", "MKL_ENABLE_INSTRUCTIONS": "AVX2"}
TENFOLD = {
    "steps": ["train.steps=500_000"],
    "steps and replay": ["train.steps=500_000", "memory.capacity=500_000"],
    "copies": ["env.copies=10"],
    "width": ["net.layers.0.dense.units=640", "net.layers.1.dense.units=640"],
}


def train_peer(python: Path, script: str, workload: str, seed: int) -> Measurement:
    result, _, megabytes = run_process([python, HERE / script, workload, str(seed)], last_line=True)
    return Measurement(result["seconds"], result["updates"], result["mean_return"], megabytes)


def report(name: str, runs: Sequence[Measurement]) -> float:
    seconds = statistics.median(run.seconds for run in runs)
    updates = statistics.median(run.updates for run in runs)
    returns = " ".join(f"{run.mean_return:.0f}" for run in runs)
    peak = max(run.megabytes for run in runs)
    print(f"  {name:<18}{seconds:8.3f} s {updates:9,.0f} updates {peak:7.1f} MB peak   return {returns}", flush=True)
    return seconds


def report_floor(python: Path, seconds_each: float, width: int, batch: int) -> None:
    """An update is two products forward and two back, through each layer's weights."""
    rate, _, _ = run_process([python, HERE / "peak.py"])
    floor = 4 * batch * (4 * width + width * width + width * 2) / rate
    print(f"  An update takes {seconds_each * 1e6:.0f} us, {seconds_each / floor:.2f}x the dense floor", end="")
    print(f" at {2 * rate / 1e9:.0f} GFLOP/s")


def compare(workload: str, peer: str, python: Path, script: str, peer_runs: int = 1) -> float:
    """Knurl runs before and after each of the peer's runs, and at least three times. Returns its seconds an update."""
    config = HERE / f"{workload}.yaml"
    ours, theirs = [], []
    with one_core():
        for _ in range(peer_runs):
            ours.append(train_knurl(config))
            theirs.append(train_peer(python, script, workload, 0))
        ours += [train_knurl(config) for _ in range(max(1, 3 - peer_runs))]
    seconds, their_seconds = report("Knurl", ours), report(peer, theirs)
    if abs(ours[0].updates - theirs[0].updates) > 0.01 * theirs[0].updates:
        sys.exit(f"error: the update counts of {workload} differ by over 1%, so the times cannot be compared")
    print(f"  Knurl is {their_seconds / seconds:.2f}x as fast")
    return seconds / ours[0].updates


def compare_dqn(workload: str, python: Path) -> None:
    report_floor(python, compare(workload, "SB3", python, "sb3_dqn.py"), *WIDTH_AND_BATCH[workload])


def compare_with_rltools(workload: str) -> None:
    python, script = install_peer(RLTOOLS, "gymnasium"), "rltools_pendulum.py"
    train_peer(python, script, workload, 0)  # It compiles first, and the compiler's memory would count as its peak.
    compare(workload, "RLtools", python, script, peer_runs=5)


def compare_solving(python: Path) -> None:
    ours, theirs = [], []
    for seed in SOLVE_SEEDS:
        ours.append(train_knurl(ROOT / "configs/cartpole.yaml", f"seed={seed}", "train.stop_at=475"))
        theirs.append(train_peer(python, "sb3_dqn.py", "solve", seed))
    seconds = report("Knurl", ours)
    print(f"  Knurl is {report('SB3', theirs) / seconds:.1f}x as fast")


def scale() -> None:
    once = report("small", [train_knurl(HERE / "small.yaml") for _ in range(3)])
    for name, overrides in TENFOLD.items():
        tenfold = report(name, [train_knurl(HERE / "small.yaml", *overrides)])
        print(f"  Ten times the {name} takes {tenfold / once:.1f}x as long")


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
        elif workload == "solve":
            compare_solving(install_peer(SB3))
        elif workload in ("ppo", "sac"):
            compare_with_rltools(workload)
        elif workload in ("hopper", "cheetah"):
            python = install_peer(SB3, "gymnasium[mujoco]", f"mujoco=={version('mujoco')}")
            compare(workload, "SB3", python, "sb3_mujoco.py")
        elif workload == "recurrent":
            compare(workload, "sb3-contrib", install_peer(SB3, "sb3-contrib", "popgym"), "sb3_recurrent.py")
        else:
            with patch.dict(os.environ, ONLY_AVX2 if workload.endswith("-avx2") else {}):
                compare_dqn(workload.removesuffix("-avx2"), install_peer(SB3))


if __name__ == "__main__":
    main()
