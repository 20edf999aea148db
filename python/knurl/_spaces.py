"""Gymnasium's spaces as plain data, and batches of their values."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
from gymnasium import spaces

from knurl._types import Array, Batch, Info, Space, Value


def leaves_of(space: Space) -> Iterator[Space]:
    """In the order of a row."""
    if isinstance(space, spaces.Dict):
        for key in sorted(space.spaces, key=str):
            yield from leaves_of(space[key])
    elif isinstance(space, spaces.Tuple):
        for part in space.spaces:
            yield from leaves_of(part)
    else:
        yield space


def map_leaves(function: Callable[..., Value], space: Space, *values: Value) -> Value:
    """Calls `function` with each leaf of the space and of the values, in the order of a row."""
    if isinstance(space, spaces.Dict):
        keys = sorted(space.spaces, key=str)
        parts = {key: map_leaves(function, space[key], *(value[key] for value in values)) for key in keys}
        return {key: parts[key] for key in space.spaces}
    if isinstance(space, spaces.Tuple):
        return tuple(map_leaves(function, part, *(value[i] for value in values)) for i, part in enumerate(space.spaces))
    return function(space, *values)


def stack_leaf(space: Space, *values: Value) -> Array:
    batch = np.array(values)
    fits = batch.dtype != space.dtype and batch.dtype.kind in "biuf" and np.dtype(space.dtype).kind == "f"
    return batch.astype(space.dtype) if fits else batch


def stack(space: Space, values: Sequence[Value]) -> Batch:
    try:
        return stack_leaf(space, *values) if type(space) is spaces.Box else map_leaves(stack_leaf, space, *values)
    except (LookupError, ValueError) as error:
        raise ValueError(f"an observation does not have the parts and shapes of {space}: {error!r}") from error


def row_of(space: Space, batch: Batch, index: int) -> Value:
    return map_leaves(lambda _, column: column[index], space, batch)


def is_picture(space: Space) -> bool:
    if not isinstance(space, spaces.Box) or space.dtype != np.uint8 or len(space.shape) != 3:
        return False
    return bool((space.low == 0).all() and (space.high == 255).all())


def has_channels_first(space: Space) -> bool:
    """Stable-Baselines3 takes a picture's shortest axis for its channels."""
    return is_picture(space) and int(np.argmin(space.shape or ())) == 0


def to_data(space: Space) -> Info:
    if isinstance(space, spaces.Dict):
        return {"kind": "dict", "parts": [{**to_data(part), "key": key} for key, part in space.spaces.items()]}
    if isinstance(space, spaces.Tuple):
        return {"kind": "tuple", "parts": [to_data(part) for part in space.spaces]}
    data: Info = {"shape": list(space.shape or ()), "type": str(space.dtype)}
    if isinstance(space, spaces.Discrete):
        return {"kind": "discrete", "count": int(space.n), "start": int(space.start)}
    if isinstance(space, spaces.MultiDiscrete):
        return data | {"kind": "multi_discrete", "counts": space.nvec.tolist(), "starts": space.start.tolist()}
    if isinstance(space, spaces.Box):
        return data | {"kind": "box", "low": space.low.tolist(), "high": space.high.tolist()}
    return data | {"kind": "multi_binary"}


def from_data(data: Info) -> Space:
    """It also takes the protocol's description, whose arrays are bytes."""

    def array(name: str, sent_as: str, if_empty: float = 0) -> Array:
        given = if_empty if data.get(name, b"") == b"" else data[name]
        numbers = np.frombuffer(given, sent_as) if isinstance(given, bytes) else np.array(given)
        return np.broadcast_to(numbers.ravel(), np.prod(data["shape"], dtype=int)).reshape(data["shape"])

    match data["kind"]:
        case "dict":
            return spaces.Dict([(part["key"], from_data(part)) for part in data["parts"]])
        case "tuple":
            return spaces.Tuple([from_data(part) for part in data["parts"]])
        case "discrete":
            return spaces.Discrete(data["count"], start=data["start"])
        case "multi_discrete":
            counts, starts = array("counts", "<i4"), array("starts", "<i4")
            return spaces.MultiDiscrete(counts, dtype=data.get("type", "int64"), start=starts)
        case "multi_binary":
            return spaces.MultiBinary(data["shape"][0] if len(data["shape"]) == 1 else data["shape"])
        case "box":
            least, most = (0, 255) if data["type"] == "uint8" else (-np.inf, np.inf)
            low, high = array("low", "<f4", least).astype(data["type"]), array("high", "<f4", most).astype(data["type"])
            return spaces.Box(low, high, dtype=data["type"])
    raise ValueError(f"no kind of space is named {data['kind']!r}")


def in_own_order(space: Space, pictures: Value) -> Value:
    """As in Stable-Baselines3, a picture may come with its channels at the other end."""
    if (
        type(pictures) is not np.ndarray
        or pictures.ndim < 3
        or pictures.shape[-3:] == space.shape
        or not is_picture(space)
    ):
        return pictures
    moved = np.moveaxis(pictures, *((-1, -3) if has_channels_first(space) else (-3, -1)))
    return moved if moved.shape[-3:] == space.shape else pictures
