"""Action masks, from wherever an environment puts them."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from knurl_gym.protocol import Env, RefusalError


def mask_width(space: spaces.Space[Any]) -> int:
    """A byte for each value of each discrete element."""
    if isinstance(space, spaces.Tuple | spaces.Dict):
        return sum(map(mask_width, space.spaces.values() if isinstance(space, spaces.Dict) else space.spaces))
    if isinstance(space, spaces.Discrete):
        return int(space.n)
    if isinstance(space, spaces.MultiDiscrete):
        return int(space.nvec.sum())
    return 2 * int(np.prod(space.shape)) if isinstance(space, spaces.MultiBinary) else 0


def method_of(env: Env, name: str) -> Callable[..., object] | None:
    try:
        method: Callable[..., object] = env.get_wrapper_attr(name)
    except AttributeError:
        return None
    return method if callable(method) else None


def mask_method(env: Env) -> Callable[..., object] | None:
    """As sb3-contrib has it."""
    return method_of(env, "action_masks")


def has_mask_in_observation(env: Env) -> bool:
    """As PettingZoo and RLlib have it."""
    return isinstance(env.observation_space, spaces.Dict) and "action_mask" in env.observation_space.spaces


def flattened(mask: object) -> NDArray[Any]:
    """It may have the parts of its space, as for `space.sample(mask)`. A Box's is None."""
    if isinstance(mask, Mapping):
        mask = [mask[key] for key in sorted(mask, key=str)]
    if isinstance(mask, list | tuple) and mask and not np.isscalar(mask[0]):
        return np.concatenate([flattened(part) for part in mask if part is not None])
    return np.ravel(np.asarray(mask))


def write_mask(row: NDArray[np.bool_], mask: object) -> None:
    # The usual case, of bytes that are each 0 or 1, needs no conversion.
    if (
        type(mask) is np.ndarray
        and mask.shape == row.shape
        and mask.dtype.char in "?bB"
        and not mask.tobytes().strip(b"\0\1")
    ):
        row[:] = mask
        return
    flat = flattened(mask)
    if flat.shape != row.shape:
        raise RefusalError(
            f"action_mask has shape {flat.shape}; expected {row.shape}, with a 0 or 1 for each value of each action"
        )
    row[:] = flat
    if (row != flat).any():
        raise RefusalError(f"action_mask is {mask!r:.100}; expected 0 or 1 for each action")
