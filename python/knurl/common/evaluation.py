"""Scoring a model on whole episodes."""

from collections.abc import Callable

import numpy as np

from knurl._types import Info, Value
from knurl.common.env_util import as_vec_env


def evaluate_policy(
    model: Value,
    env: Value,
    n_eval_episodes: int = 10,
    deterministic: bool = True,
    render: bool = False,
    callback: Callable[[Info, Info], None] | None = None,
    reward_threshold: float | None = None,
    return_episode_rewards: bool = False,
    warn: bool = True,
    use_masking: bool = True,
) -> tuple[Value, Value]:
    """The mean and deviation of the returns, or with `return_episode_rewards` each episode's return and length.

    Each copy plays its own share of the episodes, so that short ones count no more than long ones. Where a `Monitor`
    recorded a return, that one counts, whatever later wrappers made of the rewards. `warn` has nothing to silence.
    """
    if n_eval_episodes < 1:
        raise ValueError(f"n_eval_episodes is {n_eval_episodes}; expected at least 1")
    env = as_vec_env(env)
    left = [(n_eval_episodes + copy) // env.num_envs for copy in range(env.num_envs)]
    sums, counts = [0.0] * env.num_envs, [0] * env.num_envs
    episode_rewards: list[float] = []
    episode_lengths: list[int] = []
    has_masks = use_masking and getattr(model, "has_masks", False)
    observations, state, dones = env.reset(), None, np.ones(env.num_envs, np.bool_)
    while any(left):
        masks = {"action_masks": model.masks_of(env, dones)} if has_masks else {}
        actions, state = model.predict(observations, state, dones, deterministic, **masks)
        observations, rewards, dones, infos = env.step(actions)
        for i, info in enumerate(infos):
            if not left[i] or info.get("skipped"):
                continue
            reward, done = float(rewards[i]), bool(dones[i])
            sums[i] += reward
            counts[i] += 1
            if callback:
                callback(locals(), globals())
            if done:
                episode = info.get("episode", {"r": sums[i], "l": counts[i]})
                episode_rewards.append(float(episode["r"]))
                episode_lengths.append(int(episode["l"]))
                sums[i], counts[i], left[i] = 0.0, 0, left[i] - 1
        if render:
            env.render()
    mean = np.mean(episode_rewards)
    if reward_threshold is not None and not mean > reward_threshold:
        raise AssertionError(f"the mean return is {mean:.2f}, which is not above {reward_threshold}")
    return (episode_rewards, episode_lengths) if return_episode_rewards else (mean, np.std(episode_rewards))
