"""What the default summaries and checkpoints add to `small`."""

import statistics

from measure import ROOT, train

PAIRS = 15
BARE = ["train.summary_every_steps=0", "train.tensorboard=false", "train.checkpoint_every_seconds=0"]


def seconds(*overrides: str) -> float:
    return train(ROOT / "benchmarks/small.yaml", *overrides)[1]


def main() -> None:
    shares = []
    for _ in range(PAIRS):
        usual, bare = seconds(), seconds(*BARE)
        # No run can leave out its final checkpoint, so time a whole process that does little but save a full replay.
        saving = seconds(*BARE, "agent.warmup_steps=50_000", "net.layers=[]")
        shares.append(usual / (bare - saving) - 1)
    print(f"Summaries and checkpoints add at most {statistics.median(shares):.1%} to small")
    print(f"The median of {PAIRS} turns, from {min(shares):.1%} to {max(shares):.1%}")


if __name__ == "__main__":
    main()
