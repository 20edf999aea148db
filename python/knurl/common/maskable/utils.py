"""Asking an environment for its action masks."""

import numpy as np

from knurl._types import Array, Value
from knurl_gym.masks import flattened


def is_masking_supported(env: Value) -> bool:
    return bool((env.has_attr if hasattr(env, "step_wait") else env.has_wrapper_attr)("action_masks"))


def get_action_masks(env: Value) -> Array:
    """For `predict`. A vector environment gives a row for each copy."""
    if hasattr(env, "step_wait"):
        return np.stack([flattened(mask) for mask in env.env_method("action_masks")])
    return flattened(env.get_wrapper_attr("action_masks")())
