"""On a GPU: LeNet beside PyTorch, and a population beside JAX. It prints the ratios of their training times."""

import argparse
import tempfile
from pathlib import Path

from measure import ROOT, install_peer, run_process

KNURL = ROOT / "build-cuda/bin/knurl"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dir", type=Path, default=Path.home() / ".cache/knurl/fashion_mnist", help="The data set")
    parser.add_argument("--members", type=int, default=1024)
    arguments = parser.parse_args()
    python = install_peer("torch>=2.8,<3", "jax[cuda13]", "optax")

    def knurl(command: str, config: str, *overrides: str) -> list[str | Path]:
        return [KNURL, command, ROOT / "benchmarks" / config, "run.device=cuda", *overrides, "--json", "-q", "--out"]

    with tempfile.TemporaryDirectory() as out:
        lenet = knurl("train", "lenet.yaml", "train.steps=10_000", f"data.dir={arguments.dir}")
        ours = run_process([*lenet, f"{out}/lenet"])[0]
        options = ["--device=cuda", "--steps=10000"]
        theirs = run_process([python, ROOT / "benchmarks/torch_lenet.py", arguments.dir, "0", *options])[0]
        print(f"lenet: {theirs['seconds'] / ours['train_seconds']:.2f}x PyTorch, at accuracies of", end=" ")
        print(f"{ours['metrics']['accuracy']:.4f} and {theirs['accuracy']:.4f}", flush=True)

        seeds = f"matrix={{seed: {{range: {arguments.members}}}}}"
        runs = run_process(
            [*knurl("sweep", "small.yaml", "agent.type=ddqn", "train.steps=20_000", seeds), f"{out}/all"]
        )
        seconds = max(run["train_seconds"] for run in runs[0]["runs"])
        theirs = run_process([python, ROOT / "benchmarks/jax_population.py", str(arguments.members), "20000"])[0]
        print(f"population: {theirs['seconds'] / seconds:.2f}x JAX, on {theirs['device']}")


if __name__ == "__main__":
    main()
