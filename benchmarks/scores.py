"""Trains a config on many seeds, and scores each run's best checkpoint on episodes that it has never seen."""

import argparse
import functools
import os
import statistics
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from measure import KNURL, run_process


def train_and_score(config: Path, overrides: list[str], seed: int) -> tuple[float, int]:
    """Returns the mean return of 100 new episodes, and the steps that training took."""
    with tempfile.TemporaryDirectory() as run:
        trained, _, _ = run_process([KNURL, "train", config, *overrides, f"seed={seed}", "--out", run, "--json", "-q"])
        scored, _, _ = run_process([KNURL, "eval", run, "--episodes=100", "--json"])
    return scored["metrics"]["mean_return"], trained["steps"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("config", type=Path)
    parser.add_argument("overrides", nargs="*", metavar="KEY=VALUE")
    parser.add_argument("--first-seed", type=int, default=10_000)
    parser.add_argument("--seeds", type=int, default=100)
    parser.add_argument("--goal", type=float, default=475)
    arguments = parser.parse_args()

    seeds = range(arguments.first_seed, arguments.first_seed + arguments.seeds)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        runs = list(pool.map(functools.partial(train_and_score, arguments.config, arguments.overrides), seeds))
    scores = [score for score, _ in runs]
    steps = [count for _, count in runs]
    print(
        f"{sum(score >= arguments.goal for score in scores)} of {len(scores)} seeds score {arguments.goal:g} or more; "
        f"median {statistics.median(scores):.1f}, worst {min(scores):.1f}. "
        f"Steps: median {statistics.median(steps):,.0f}, mean {statistics.mean(steps):,.0f}, most {max(steps):,}."
    )


if __name__ == "__main__":
    main()
