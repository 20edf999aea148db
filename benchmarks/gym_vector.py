"""The stepping baseline: Gymnasium's own vector environments, under random actions that are drawn beforehand."""

import argparse
import json
import time

import gymnasium


def steps_per_second(name: str, copies: int, mode: str, rounds: int) -> float:
    envs = gymnasium.make_vec(name, copies, vectorization_mode=mode)
    envs.reset(seed=0)
    actions = [envs.action_space.sample() for _ in range(rounds)]
    began = time.perf_counter()
    for action in actions:
        envs.step(action)
    seconds = time.perf_counter() - began
    envs.close()
    return copies * rounds / seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name")
    parser.add_argument("copies", type=int)
    parser.add_argument("mode", choices=["sync", "async"])
    parser.add_argument("--rounds", type=int, default=3000)
    given = parser.parse_args()
    print(json.dumps({"steps_per_second": steps_per_second(given.name, given.copies, given.mode, given.rounds)}))


if __name__ == "__main__":
    main()
