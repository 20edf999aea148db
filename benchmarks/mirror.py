"""What `run.mirror` adds to `small`. It replaces any run at the address."""

import argparse
import statistics

from measure import ROOT, train

TURNS = 15


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("address")
    mirrored = [f"run.mirror={parser.parse_args().address}", "--restart"]
    ratios, extras = [], []
    for _ in range(TURNS):
        plain, other = (train(ROOT / "benchmarks/small.yaml", *words) for words in ([], mirrored))
        ratios.append(other[0]["train_seconds"] / plain[0]["train_seconds"])
        extras.append((other[1] - other[0]["train_seconds"]) - (plain[1] - plain[0]["train_seconds"]))
    print(f"Training: {statistics.median(ratios):.3f} times as long, from {min(ratios):.3f} to {max(ratios):.3f}")
    print(f"Before and after it: {statistics.median(extras):.2f} s more")


if __name__ == "__main__":
    main()
