"""The peer for `pixels`: Stable-Baselines3's `CnnPolicy`, on Knurl's plugin. `seconds` is learn() alone."""

import json
import sys

from libraries import parse, time_learning
from measure import ROOT
from stable_baselines3.common.evaluation import evaluate_policy


def main() -> None:
    library, _, seed = parse(__doc__, ["pixels"])
    sys.path.append(str(ROOT / "build/python"))
    from knurl.plugins import PluginEnv

    # The rest of pixels.yaml is the peer's defaults.
    agent = library.DQN(
        "CnnPolicy",
        PluginEnv(ROOT / "build/benchmarks/pixels.so"),
        buffer_size=5000,
        learning_starts=1000,
        target_update_interval=1000,
        seed=seed,
        device="cpu",
    )
    seconds, updates = time_learning(agent, 5000)
    mean_return, _ = evaluate_policy(agent, agent.get_env(), n_eval_episodes=20)
    print(json.dumps({"seconds": seconds, "updates": updates, "mean_return": float(mean_return)}))


if __name__ == "__main__":
    main()
