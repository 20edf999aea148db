"""What summaries, checkpoints and prioritised replay add to `small`."""

import statistics

from measure import ROOT, train

TURNS = 45
BARE = ["train.summary_every_steps=0", "train.tensorboard=false", "train.checkpoint_every_seconds=0"]


def seconds(*overrides: str) -> float:
    return train(ROOT / "benchmarks/small.yaml", *overrides)[1]


def main() -> None:
    ratios: dict[str, list[float]] = {"Summaries and checkpoints, at most": [], "Prioritised replay": []}
    for _ in range(TURNS):
        bare, usual, prioritized = seconds(*BARE), seconds(), seconds("memory.type=prioritized")
        # No run can leave out its final checkpoint, so take off a whole process that does little but save a replay.
        saving = seconds(*BARE, "agent.warmup_steps=50_000", "net.layers=[]")
        for found, ratio in zip(ratios.values(), (usual / (bare - saving), prioritized / usual), strict=True):
            found.append(ratio)
    for name, found in ratios.items():
        print(f"{name}: {statistics.median(found):.3f} times as long, from {min(found):.3f} to {max(found):.3f}")


if __name__ == "__main__":
    main()
