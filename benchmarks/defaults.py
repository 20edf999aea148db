"""Scores `env` alone beside Stable-Baselines3's defaults. Each run's score is kept, so it goes on where it stopped."""

import argparse
import json
import statistics
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from measure import KNURL, ROOT, install_peer, run_process
from scipy import stats

HERE = ROOT / "benchmarks"
KEPT = ROOT / "runs/scores/defaults"
STEPS = 100_000
EPISODES = 100

Scores = dict[str, float]


@dataclass(frozen=True)
class Problem:
    env: str
    off_policy_peer: str = "DQN"
    limit: int = 0


TUNED_ON = {
    "cartpole": Problem("CartPole-v1"),
    "mountain_car": Problem("MountainCar-v0"),
    "frozen_lake": Problem("FrozenLake-v1"),
    "empty_room": Problem("minigrid:MiniGrid-Empty-Random-6x6-v0"),
    "inventory": Problem("Inventory"),
    "pendulum": Problem("Pendulum-v1", "SAC"),
    "hopper": Problem("Hopper-v5", "SAC"),
}
HELD_OUT = {
    "acrobot": Problem("Acrobot-v1"),
    "lunar_lander": Problem("LunarLander-v3"),
    "blackjack": Problem("Blackjack-v1"),
    "cliff": Problem("CliffWalking-v1", limit=200),
    "door_key": Problem("minigrid:MiniGrid-DoorKey-5x5-v0"),
    "trucks": Problem("Trucks"),
    "reacher": Problem("Reacher-v5", "SAC"),
    "highway": Problem("highway_env:highway-fast-v0"),
}


def peer_python() -> Path:
    return install_peer(
        "stable-baselines3>=2.7,<3",
        "gymnasium[mujoco]",
        "box2d",
        "pygame",
        "minigrid",
        "highway-env",
        "msgpack",
    )


def config_of(problem: Problem) -> dict[str, object]:
    gym = problem.env if "-v" in problem.env else f"{HERE / 'own_envs.py'}:{problem.env}"
    env: dict[str, object] = {"gym": gym, "python": str(peer_python())}
    if problem.env.startswith("minigrid:"):
        env["leave_out"] = ["mission"]
    if problem.limit:
        env["max_episode_steps"] = problem.limit
    return {"env": env, "train": {"steps": STEPS}}


def run_knurl(problem: Problem, seed: int) -> Scores:
    with tempfile.TemporaryDirectory() as folder:
        config, run = Path(folder, "config.yaml"), Path(folder, "run")
        config.write_text(json.dumps({**config_of(problem), "seed": seed}))
        subprocess.run([KNURL, "train", config, "--out", run, "-q"], check=True, stdout=subprocess.DEVNULL)
        choices = {"best": "--checkpoint", "last": "--checkpoint", "random": "--policy"}
        commands = {
            name: [KNURL, "eval", run, flag, name, f"--episodes={EPISODES}", "--json"] for name, flag in choices.items()
        }
        return {
            name: run_process([str(word) for word in words])[0]["metrics"]["mean_return"]
            for name, words in commands.items()
        }


def run_peer(agent: str, problem: Problem, seed: int) -> Scores:
    numbers = map(str, (problem.limit, STEPS, EPISODES, seed))
    scores: Scores = run_process(
        [peer_python(), HERE / "sb3_defaults.py", agent, problem.env, *numbers], last_line=True
    )[0]
    return scores


def scores_of(name: str, trainer: str, problem: Problem, seeds: int) -> list[Scores]:
    files = {seed: KEPT / f"{name}-{trainer}-{seed}.json" for seed in range(10_000, 10_000 + seeds)}
    for seed, file in files.items():
        if not file.exists():
            file.write_text(
                json.dumps(run_knurl(problem, seed) if trainer == "Knurl" else run_peer(trainer, problem, seed))
            )
    return [json.loads(file.read_text()) for file in files.values()]


def in_words(runs: list[Scores], key: str) -> str:
    """The mean, and half of its 95% interval."""
    values = [run[key] for run in runs]
    half = stats.t.ppf(0.975, len(values) - 1) * stats.sem(values) if len(values) > 1 else float("nan")
    return f"{statistics.mean(values):.5g} ± {half:.2g}"


def main() -> None:
    problems = TUNED_ON | HELD_OUT
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=problems, nargs="+", default=list(HELD_OUT))
    parser.add_argument("--trainers", nargs="+", default=["Knurl", "PPO", "DQN", "SAC"])
    parser.add_argument("--seeds", type=int, default=5)
    given = parser.parse_args()

    KEPT.mkdir(parents=True, exist_ok=True)
    for name in given.only:
        print(name, flush=True)
        for trainer in ("Knurl", "PPO", problems[name].off_policy_peer):
            if trainer not in given.trainers:
                continue
            runs = scores_of(name, trainer, problems[name], given.seeds)
            print(f"  {trainer:<6}" + "".join(f"  {key} {in_words(runs, key):<18}" for key in runs[0]), flush=True)


if __name__ == "__main__":
    main()
