"""How long each workload's updates would take as dense float32 products, at the best rate that PyTorch reaches."""

from functools import cache
from itertools import pairwise
from pathlib import Path

from measure import ROOT, run_process


def dense(*widths: int) -> int:
    return sum(inputs * outputs for inputs, outputs in pairwise(widths))


def sac(batch: int, seen: int, actions: int, width: int) -> int:
    """Each critic has a target pass, a fit, and a pass to the actions and back. The actor has a pass and a fit."""
    return batch * (2 * 6 * dense(seen + actions, width, width, 1) + 4 * dense(seen, width, width, 2 * actions))


# Multiply-adds in an update. A fit is three products through each layer, and DQN's target is a fourth.
PRODUCTS = {
    "small": 4 * 64 * dense(4, 64, 64, 2),
    "zoo": 4 * 64 * dense(4, 256, 256, 2),
    "odd": 4 * 37 * dense(4, 100, 100, 2),
    "ppo": 3 * 256 * 2 * dense(3, 64, 64, 1),
    "hopper": 3 * 64 * (dense(11, 64, 64, 3) + dense(11, 64, 64, 1)),
    "sac": sac(100, 3, 1, 64),
    "cheetah": sac(256, 17, 6, 256),
    "pixels": 4 * 32 * (400 * 256 * 32 + 81 * 512 * 64 + 49 * 576 * 64 + dense(3136, 512, 3)),
    "lenet": 3 * 64 * (784 * 25 * 32 + 196 * 800 * 64 + dense(3136, 1024, 10)),
}


@cache
def peak_rate(python: Path) -> float:
    return float(run_process([python, ROOT / "benchmarks/peak.py"])[0])


def in_floors(workload: str, seconds_each: float, python: Path, cores: int = 1) -> str:
    if workload not in PRODUCTS:
        return ""
    rate = peak_rate(python)
    return f"{seconds_each * rate * cores / PRODUCTS[workload]:.2f} floors at {2 * rate / 1e9:.0f} GFLOP/s a core"
