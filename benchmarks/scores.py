"""Trains configs on many seeds, and scores each run's best checkpoint on 100 episodes that it has never seen."""

import argparse
import functools
import os
import statistics
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from measure import KNURL, ROOT, run_process

# Each config's seeds, and the score to reach.
TABLE = {
    "cartpole": (100, 475),
    "acrobot": (10, -80),
    "mountain_car": (10, -105),
    "lunar_lander": (5, 240),
    "minatar_breakout": (3, 15),
    "rainbow": (10, 475),
    "pqn": (10, 475),
    "tic_tac_toe": (10, 0.9),
    "taxi": (5, 7),
}


def train_and_score(config: Path, overrides: list[str], seed: int) -> tuple[float, int, float]:
    """Returns the score, and the steps and seconds that training took."""
    with tempfile.TemporaryDirectory() as run:
        command = [KNURL, "train", config, *overrides, f"seed={seed}", "--out", run, "--json", "-q"]
        trained, seconds, _ = run_process([str(word) for word in command])
        scored, _, _ = run_process([KNURL, "eval", run, "--episodes=100", "--json"])
    return scored["metrics"]["mean_return"], trained["steps"], seconds


def interquartile_mean(scores: list[float]) -> float:
    cut = len(scores) // 4
    return statistics.mean(sorted(scores)[cut : len(scores) - cut])


def row_of(name: str, overrides: list[str], seeds: range) -> str:
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        runs = list(pool.map(functools.partial(train_and_score, ROOT / f"configs/{name}.yaml", overrides), seeds))
    scores, steps, seconds = map(list, zip(*runs, strict=True))
    resampled = np.random.default_rng(0).choice(scores, (2000, len(scores))).tolist()
    low, high = np.percentile([interquartile_mean(sample) for sample in resampled], [2.5, 97.5])
    goal = TABLE[name][1]
    return (
        f"| `{name}.yaml` | {interquartile_mean(scores):.4g} | {low:.4g} to {high:.4g} | {min(scores):.4g} "
        f"| {sum(score >= goal for score in scores)} of {len(scores)} at {goal:g} "
        f"| {statistics.median(steps):,.0f} | {max(seconds):.1f} |"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("overrides", nargs="*", metavar="KEY=VALUE")
    parser.add_argument("--only", choices=TABLE, action="append")
    parser.add_argument("--first-seed", type=int, default=10_000)
    parser.add_argument("--seeds", type=int)
    arguments = parser.parse_args()

    print("| Config | Score | Interval | Worst | Seeds | Median steps | Most seconds |\n|---|---|---|---|---|---|---|")
    for name in arguments.only or TABLE:
        seeds = range(arguments.first_seed, arguments.first_seed + (arguments.seeds or TABLE[name][0]))
        print(row_of(name, arguments.overrides, seeds), flush=True)


if __name__ == "__main__":
    main()
