"""The peer: RLtools on its own C++ Pendulum. Its last line is one JSON object, whose `seconds` is training alone.

RLtools first compiles itself for the settings, and keeps the result for the next run.
"""

import argparse
import json
import os
import sys
import time
from pathlib import Path
from typing import Any

import gymnasium
import rltools

HEADER = """#include <rl_tools/rl/environments/pendulum/operations_cpu.h>
namespace environments = rl_tools::rl::environments;
template <class T, class TI>
using ENVIRONMENT_FACTORY = environments::Pendulum<environments::pendulum::Specification<T, TI>>;
"""
EPISODES = 20

# As ppo.yaml and sac.yaml. The nets, the learning rate and the rest are the peer's defaults.
COPIES, ROLLOUT_STEPS, PASSES, BATCH = 4, 1024, 2, 256
PPO: dict[str, Any] = {
    "STEP_LIMIT": 303_104 // (COPIES * ROLLOUT_STEPS) - 1,  # It stops only once it has made more rollouts than this.
    "N_ENVIRONMENTS": COPIES,
    "ON_POLICY_RUNNER_STEPS_PER_ENV": ROLLOUT_STEPS,
    "N_EPOCHS": PASSES,
    "BATCH_SIZE": BATCH,
    "GAMMA": 0.9,
    "INITIAL_ACTION_STD": 2.0,
    "ACTION_ENTROPY_COEFFICIENT": 0.0,
    "NORMALIZE_OBSERVATIONS": True,
    "EPISODE_STEP_LIMIT": 200,
}
SAC: dict[str, Any] = {"STEP_LIMIT": 10_000, "N_WARMUP_STEPS": 100}


def compile_trainer(workload: str) -> Any:  # noqa: ANN401
    folder = Path(sys.prefix, "pendulum")
    folder.mkdir(exist_ok=True)
    (folder / "environment.h").write_text(HEADER)
    pendulum = {"path": str(folder), "observation_dim": 3, "action_dim": 1}
    make, settings = (rltools.PPO, PPO) if workload == "ppo" else (rltools.SAC, SAC)
    return make(pendulum, enable_evaluation=False, force_blas=True, interface_name="knurl", **settings)


def mean_return(state: Any) -> float:  # noqa: ANN401
    env, total = gymnasium.make("Pendulum-v1"), 0.0
    for seed in range(EPISODES):
        observation, _ = env.reset(seed=seed)
        truncated = False
        while not truncated:
            # Its actions run from -1 to 1, and Gymnasium's from -2 to 2.
            observation, reward, _, truncated, _ = env.step(2 * state.action(observation).clip(-1, 1))
            total += float(reward)
    return total / EPISODES


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workload", choices=("ppo", "sac"))
    parser.add_argument("seed", type=int)
    arguments = parser.parse_args()

    os.environ["MKL_NUM_THREADS"] = "1"
    state = compile_trainer(arguments.workload).State(arguments.seed)

    began, calls = time.perf_counter(), 1
    while not state.step():
        calls += 1
    seconds = time.perf_counter() - began

    # MKL loads the kernels for this CPU when it is first called. Without it, RLtools quietly uses slower code.
    if not any(f"libmkl_{kind}" in Path("/proc/self/maps").read_text() for kind in ("avx", "def", "mc")):
        sys.exit("error: RLtools did not use MKL")
    # RLtools tells no count. Each call of PPO's is a rollout; each of SAC's but the last is a step.
    per_rollout = PASSES * COPIES * ROLLOUT_STEPS // BATCH
    updates = calls * per_rollout if arguments.workload == "ppo" else calls - 1 - SAC["N_WARMUP_STEPS"]
    print(json.dumps({"seconds": seconds, "updates": updates, "mean_return": mean_return(state)}))


if __name__ == "__main__":
    main()
