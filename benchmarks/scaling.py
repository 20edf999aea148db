"""A sweep on two jobs against one, and LeNet on two single-thread ranks against one."""

import argparse
import statistics
import tempfile
from collections.abc import Callable
from pathlib import Path

from measure import KNURL, ROOT, run_process


def sweep_seconds(jobs: int) -> float:
    with tempfile.TemporaryDirectory() as out:
        config = ROOT / "benchmarks/sweep.yaml"
        return run_process([KNURL, "sweep", config, f"--jobs={jobs}", "--out", out, "--json", "-q"])[1]


def lenet_seconds(ranks: int, overrides: list[str]) -> float:
    with tempfile.TemporaryDirectory() as out:
        command: list[str | Path] = ["mpirun", "--oversubscribe", "--bind-to", "none", "-n", str(ranks), KNURL, "train"]
        command += [ROOT / "benchmarks/lenet.yaml", "run.threads=1", *overrides, "--out", out, "--json", "-q"]
        result = run_process(command)[0]
        print(f"  {ranks}: accuracy {result['metrics']['accuracy']:.3f} in {result['train_seconds']:.1f} s", flush=True)
        return float(result["train_seconds"])


def report(name: str, turns: int, seconds: Callable[[int], float]) -> None:
    ratios = [seconds(1) / seconds(2) for _ in range(turns)]
    print(f"{name}: {statistics.median(ratios):.2f} times as fast, from {min(ratios):.2f} to {max(ratios):.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("overrides", nargs="*", metavar="KEY=VALUE", help="for LeNet, such as data.dir")
    parser.add_argument("--pairs", type=int, default=1, help="of LeNet runs")
    arguments = parser.parse_args()
    report("A sweep on 2 jobs", 9, sweep_seconds)
    report("LeNet on 2 ranks", arguments.pairs, lambda ranks: lenet_seconds(ranks, arguments.overrides))


if __name__ == "__main__":
    main()
