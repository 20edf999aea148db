"""What the scripts for Stable-Baselines3 and for SBX, its version on JAX, share."""

import argparse
import importlib
import time
from collections.abc import Iterable
from types import ModuleType
from typing import Any

import torch

# Past the warm-up, so that JAX has compiled an update.
COMPILING_STEPS = 1280


def parse(description: str | None, workloads: Iterable[str]) -> tuple[ModuleType, str, int]:
    """The library, the workload and the seed."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("workload", choices=list(workloads))
    parser.add_argument("seed", type=int)
    parser.add_argument("--library", choices=["stable_baselines3", "sbx"], default="stable_baselines3")
    given = parser.parse_args()
    torch.set_num_threads(1)
    return importlib.import_module(given.library), given.workload, given.seed


def time_learning(agent: Any, steps: int, callback: object = None) -> tuple[float, int]:  # noqa: ANN401
    """The seconds of learn() alone, and its updates."""
    if type(agent).__module__.startswith("sbx"):
        agent.learn(COMPILING_STEPS)
    before = agent._n_updates
    began = time.perf_counter()
    agent.learn(steps, callback=callback)
    return time.perf_counter() - began, agent._n_updates - before
