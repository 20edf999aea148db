"""Runs Knurl and Stable-Baselines3, SBX or RLtools in turn on the same workloads, and prints ratios and memory."""

import argparse
import os
import statistics
import sys
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from unittest.mock import patch

from floors import in_floors
from measure import KNURL, ROOT, Measurement, install_peer, one_core, run_process, train_knurl

HERE = ROOT / "benchmarks"
SB3 = "stable-baselines3>=2.7,<3"
RLTOOLS = "rltools[mkl]>=2.2,<3"
SBX = "sbx-rl>=0.28,<1"
WORKLOADS = ("small", "zoo", "solve", "ppo", "sac", "hopper", "cheetah", "pixels")
FURTHER = ("odd", "small-avx2", "zoo-avx2", "scaling", "recurrent")
SOLVE_SEEDS = range(10_000, 10_005)  # configs/cartpole.yaml was tuned on seeds below 200.
ONLY_AVX2 = {"KNURL_KERNELS": "AVX2", "ATEN_CPU_CAPABILITY": "avx2", "MKL_ENABLE_INSTRUCTIONS": "AVX2"}
TENFOLD = {
    "steps": ["train.steps=500_000"],
    "steps and replay": ["train.steps=500_000", "memory.capacity=500_000"],
    "copies": ["env.copies=10"],
    "width": ["net.layers.0.dense.units=640", "net.layers.1.dense.units=640"],
}


def train_peer(python: Path, script: str, workload: str, seed: int, *words: str) -> Measurement:
    result, _, megabytes = run_process([python, HERE / script, workload, str(seed), *words], last_line=True)
    return Measurement(result["seconds"], result["updates"], result["mean_return"], megabytes)


def report(name: str, runs: Sequence[Measurement]) -> float:
    seconds = statistics.median(run.seconds for run in runs)
    updates = statistics.median(run.updates for run in runs)
    returns = " ".join(f"{run.mean_return:.0f}" for run in runs)
    peak = max(run.megabytes for run in runs)
    print(f"  {name:<18}{seconds:8.3f} s {updates:9,.0f} updates {peak:7.1f} MB peak   return {returns}", flush=True)
    return seconds


def compare(workload: str, peer: str, python: Path, script: str, peer_runs: int = 1) -> None:
    """Knurl runs before and after each of the peer's runs, and at least three times."""
    config = HERE / f"{workload}.yaml"
    ours, theirs = [], []
    with one_core():
        for _ in range(peer_runs):
            ours.append(train_knurl(config))
            theirs.append(train_peer(python, script, workload, 0))
        ours += [train_knurl(config) for _ in range(max(1, 3 - peer_runs))]
        peers = {peer: theirs}
        if workload in ("zoo", "cheetah") and "KNURL_KERNELS" not in os.environ:
            peers["SBX"] = [train_peer(install_peer(SBX), script, workload, 0, "--library=sbx")]
        sides = {"Knurl": ours}
        if "avx512_bf16" in Path("/proc/cpuinfo").read_text() and "KNURL_KERNELS" not in os.environ:
            sides["Knurl, bf16"] = [train_knurl(config, "run.precision=bf16")]
    sides["Knurl, 2 cores"] = [train_knurl(config, "run.threads=2")]

    their_seconds = {name: report(name, runs) for name, runs in peers.items()}
    if any(abs(ours[0].updates - runs[0].updates) > 0.01 * runs[0].updates for runs in peers.values()):
        sys.exit(f"error: the update counts of {workload} differ by over 1%, so the times cannot be compared")
    for side, runs in sides.items():
        seconds = report(side, runs)
        ratios = ", ".join(f"{other / seconds:.2f}x {name}" for name, other in their_seconds.items())
        floors = in_floors(workload, seconds / runs[0].updates, install_peer(SB3), 2 if "cores" in side else 1)
        print(f"    {ratios}; {floors}", flush=True)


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
    parser.add_argument("--only", choices=WORKLOADS + FURTHER, nargs="+", default=WORKLOADS)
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
        elif workload == "pixels":
            compare(workload, "SB3", install_peer(SB3, "msgpack", "nanobind-backend", "tqdm"), "sb3_pixels.py")
        elif workload == "recurrent":
            compare(workload, "sb3-contrib", install_peer(SB3, "sb3-contrib", "popgym"), "sb3_recurrent.py")
        else:
            with patch.dict(os.environ, ONLY_AVX2 if workload.endswith("-avx2") else {}):
                compare(workload.removesuffix("-avx2"), "SB3", install_peer(SB3), "sb3_dqn.py")


if __name__ == "__main__":
    main()
