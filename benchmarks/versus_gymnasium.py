"""Steps environments through Knurl and through Gymnasium's vector environments in turn, and prints the ratios."""

import argparse
import statistics
import sys

from measure import KNURL, ROOT, Command, run_process

HERE = ROOT / "benchmarks"
COPIES = "16"


def knurl(*words: str) -> Command:
    return [KNURL, "env", "bench", *words, "--copies", COPIES, "--json"]


def gymnasium(mode: str) -> Command:
    return [sys.executable, HERE / "gym_vector.py", "CartPole-v1", COPIES, mode]


FRAMES = f"gym:{HERE}/frames.py:Frames"
WORKLOADS = {
    "plugin": {"Knurl": knurl("CartPole-v1"), "Gymnasium, sync": gymnasium("sync")},
    "remote": {"Knurl": knurl("gym:CartPole-v1"), "Gymnasium, async": gymnasium("async")},
    "frames": {"shared memory": knurl(FRAMES), "socket": knurl(FRAMES, "env.shared_memory=false")},
}


def steps_per_second(side: str, command: Command) -> float:
    result, _, _ = run_process(command)
    if side in ("shared memory", "socket") and result["transport"] != side:
        sys.exit(f"error: the frames came through {result['transport']}, not {side}")
    return float(result["steps_per_second"])


def compare(sides: dict[str, Command], turns: int) -> None:
    pairs = [[steps_per_second(side, command) for side, command in sides.items()] for _ in range(turns)]
    for side, rates in zip(sides, zip(*pairs, strict=True), strict=True):
        print(f"  {side:<18}{statistics.median(rates):14,.0f} steps/s")
    ratios = [first / second for first, second in pairs]
    print(f"  {statistics.median(ratios):.1f}x as fast ({min(ratios):.1f} to {max(ratios):.1f})", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=WORKLOADS, nargs="+", default=WORKLOADS)
    parser.add_argument("--turns", type=int, default=9)
    given = parser.parse_args()
    for workload in given.only:
        print(workload, flush=True)
        compare(WORKLOADS[workload], given.turns)


if __name__ == "__main__":
    main()
