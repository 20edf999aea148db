"""Batches of observations, masks and actions, as the library's rows of bytes."""

import math

import msgpack
import numpy as np
from gymnasium import spaces

from knurl._spaces import has_channels_first, map_leaves
from knurl._types import Array, Batch, Space, Value
from knurl_gym.masks import flattened, mask_width
from knurl_gym.protocol import RefusalError
from knurl_gym.spaces import SUPPORTED, Layout, Leaf, name_of


def layout_of(space: Space, whose: str) -> Layout:
    try:
        layout = Layout(space, whose)
    except RefusalError as error:
        cause = str(error).split(";")[0]
        raise ValueError(f"{cause}; wrap the environment so that it has only {SUPPORTED}") from None
    if not layout.leaves:
        raise ValueError(f"the {whose} space is empty")
    return layout


def part_of(value: Value, leaf: Leaf, whose: str) -> Array:
    try:
        for key in leaf.path:
            value = value[key]
        part = np.asarray(value)
    except (LookupError, TypeError, ValueError) as error:
        raise ValueError(f"{name_of(whose, leaf.path)} is missing or ragged: {error!r}") from error
    if part.dtype.kind not in "biuf":
        raise TypeError(f"{name_of(whose, leaf.path)} is {value!r:.100}; expected numbers")
    return part


def to_rows(layout: Layout, batch: Batch, count: int, row: np.dtype[Value] | None = None) -> Array:
    """NumPy would stretch a wrong shape, and wrap or cut a wrong number, in silence."""
    table = np.zeros(count, row or layout.row)
    for index, leaf in enumerate(layout.leaves):
        part, column = part_of(batch, leaf, layout.whose), table[str(index)]
        name = name_of(layout.whose, leaf.path)
        if part.size == count and math.prod(leaf.shape) == 1:
            part = part.reshape(column.shape)
        if part.shape != column.shape:
            raise ValueError(f"{name} has shape {part.shape[1:]}; its space has shape {leaf.shape}")
        with np.errstate(invalid="ignore", over="ignore"):
            column[...] = part
        if leaf.dtype.kind != "f" and part.dtype != leaf.dtype and (column != part).any():
            raise ValueError(f"{name} holds {part[column != part].flat[0]}, which is no {leaf.dtype}")
    return table


def from_rows(space: Space, table: Array) -> Batch:
    """A copy, in the space's own types."""
    columns = (table[name] for name in table.dtype.names or ())
    return map_leaves(lambda leaf: typed(leaf, next(columns)), space)


def typed(space: Space, values: Array) -> Array:
    if not isinstance(space, spaces.Box) or space.dtype == values.dtype:
        return values.astype(space.dtype)
    whole = values if np.dtype(space.dtype).kind == "f" else values.round()
    # A bound as float32 may lie outside the float64 one.
    return np.asarray(np.clip(whole, space.low, space.high), space.dtype)


class Codec:
    """For one pair of spaces. The library has a picture's channels last."""

    def __init__(self, observation_space: Space, action_space: Space) -> None:
        self.given = layout_of(observation_space, "observation")
        self.transposes = has_channels_first(observation_space)
        if self.transposes:
            observation_space = spaces.Box(0, 255, tuple(np.roll(observation_space.shape or (), -1)), np.uint8)
        self.observations = layout_of(observation_space, "observation")
        self.actions = layout_of(action_space, "action")
        self.mask_width = mask_width(action_space)
        is_other_box = isinstance(action_space, spaces.Box) and action_space.dtype != np.float32
        self.has_plain_actions = not self.actions.leaves[0].path and not is_other_box
        first = self.observations.leaves[0]
        # A batch of this type and shape is its rows already.
        self.plain = None if first.path or self.transposes else (first.dtype, first.shape)

    def spec(self, has_masks: bool) -> bytes:
        spec = {"observation_space": self.observations.description, "action_space": self.actions.description}
        return bytes(msgpack.packb({"id": "the environment", "masks": has_masks, **spec}))

    def count_in(self, observation: Value) -> int | None:
        """How many observations a batch has, or None for one observation."""
        leaf = self.given.leaves[0]
        shape = part_of(observation, leaf, "observation").shape
        if shape == leaf.shape or (not shape and math.prod(leaf.shape) == 1):
            return None
        if not shape or shape[1:] != leaf.shape or shape[0] == 0:
            batched = ", ".join(["n", *map(str, leaf.shape)])
            name = name_of("observation", leaf.path)
            raise ValueError(f"{name} has shape {shape}; expected {leaf.shape}, or ({batched}) for a batch")
        return int(shape[0])

    def batch_of(self, observation: Value) -> Batch:
        for leaf in self.given.leaves:
            part_of(observation, leaf, "observation")
        return map_leaves(lambda _, part: np.asarray(part)[None], self.given.space, observation)

    def encode(self, batch: Batch, count: int) -> Array:
        if type(batch) is np.ndarray and (batch.dtype, batch.shape[1:]) == self.plain:
            return np.ascontiguousarray(batch)
        table = to_rows(self.given, batch, count)
        return np.ascontiguousarray(np.moveaxis(table["0"], 1, -1)) if self.transposes else table

    def decode(self, table: Array) -> Batch:
        """Actions, as the environment takes them."""
        space = self.actions.space
        return table["0"].astype(space.dtype) if self.has_plain_actions else from_rows(space, table)

    def encode_masks(self, masks: Value, count: int) -> Array:
        flat = flattened(masks)
        if flat.size != count * self.mask_width:
            raise ValueError(f"the action masks have {flat.size} values; expected {self.mask_width} an observation")
        rows = flat.astype(np.bool_)
        if flat.dtype != np.bool_ and (rows != flat).any():
            raise ValueError(f"the action masks are {masks!r:.100}; expected 0 or 1 for each action")
        return rows.reshape(count, self.mask_width)
