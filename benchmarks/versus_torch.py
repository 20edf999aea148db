"""Trains LeNet for an epoch with Knurl and with PyTorch in turn, and prints the ratio of their training times."""

import argparse
import statistics
from pathlib import Path

from floors import in_floors
from measure import ROOT, install_peer, run_process, train

PEER = "torch>=2.8,<3"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dir", type=Path, default=Path.home() / ".cache/knurl/fashion_mnist", help="The data set")
    parser.add_argument("--pairs", type=int, default=3)
    arguments = parser.parse_args()
    python = install_peer(PEER)

    ratios = []
    for seed in range(10_000, 10_000 + arguments.pairs):
        ours, whole, peak = train(ROOT / "benchmarks/lenet.yaml", f"seed={seed}", f"data.dir={arguments.dir}")
        theirs, _, their_peak = run_process([python, ROOT / "benchmarks/torch_lenet.py", arguments.dir, str(seed)])
        seconds = ours["train_seconds"]
        ratios.append(theirs["seconds"] / seconds)
        print(f"Knurl   {seconds:6.1f} s  accuracy {ours['metrics']['accuracy']:.4f} {peak:5.0f} MB", end="")
        print(f"  and {whole - seconds:.1f} s outside training")
        print(f"        {in_floors('lenet', seconds / ours['updates'], python, theirs['threads'])}")
        print(f"PyTorch {theirs['seconds']:6.1f} s  accuracy {theirs['accuracy']:.4f} {their_peak:5.0f} MB", flush=True)
    print(f"Knurl is {statistics.median(ratios):.2f}x as fast ({min(ratios):.2f} to {max(ratios):.2f})")


if __name__ == "__main__":
    main()
