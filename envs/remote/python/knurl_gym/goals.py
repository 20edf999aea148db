"""Rewards and ends for goals that an episode did not have, by Gymnasium-Robotics' convention."""

from array import array

import numpy as np
from gymnasium import spaces

from knurl_gym.copies import flag_in, number_in
from knurl_gym.masks import method_of
from knurl_gym.protocol import Env, Message, RefusalError, field, raw


def has_goals(env: Env) -> bool:
    space = env.observation_space
    is_dict = isinstance(space, spaces.Dict) and {"achieved_goal", "desired_goal"} <= space.spaces.keys()
    return is_dict and method_of(env, "compute_reward") is not None


def judge(request: Message, env: Env) -> Message:
    """One pair at a time, as `compute_terminated` seldom takes a batch."""
    reward_of, end_of = method_of(env, "compute_reward"), method_of(env, "compute_terminated")
    assert isinstance(env.observation_space, spaces.Dict)
    assert reward_of is not None
    space = env.observation_space["desired_goal"]
    size = len(field(request, "achieved", bytes))
    sides = [
        np.frombuffer(raw(request, key, size), "<f4").astype(space.dtype).reshape(-1, *(space.shape or ()))
        for key in ("achieved", "desired")
    ]
    rewards, ends = array("f"), bytearray()
    try:
        for achieved, desired in zip(*sides, strict=True):
            reward = number_in(reward_of(achieved, desired, {}), "compute_reward's result")
            rewards.append(reward)
            if end_of:
                ends.append(flag_in(end_of(achieved, desired, {}), "compute_terminated's result"))
            else:
                ends.append(reward == number_in(reward_of(desired, desired, {}), "compute_reward's result"))
    except KeyError as error:
        raise RefusalError(f"judging a goal needs {error}, and hindsight replay keeps no info") from error
    return {"rewards": rewards.tobytes(), "terminated": bytes(ends)}
