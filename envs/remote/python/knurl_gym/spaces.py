"""Gymnasium's spaces as the protocol describes them, and their values as rows of bytes."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from knurl_gym.protocol import Message, RefusalError

Path = tuple[Any, ...]
MOST_LISTED = 4096
INT32 = range(-(2**31), 2**31)
SUPPORTED = "Box, Discrete, MultiDiscrete, MultiBinary, Tuple or Dict"


def name_of(whose: str, path: Path) -> str:
    return whose + "".join(f"[{key!r}]" for key in path)


def without(space: spaces.Space[Any], names: list[str]) -> spaces.Space[Any]:
    """Less the parts of Dicts that have these names, with dots between nested keys."""
    known: list[str] = []

    def pruned(whole: spaces.Space[Any], prefix: str) -> spaces.Space[Any]:
        if not isinstance(whole, spaces.Dict):
            return whole
        known.extend(f"{prefix}{key}" for key in whole.spaces)
        parts = [(key, pruned(part, f"{prefix}{key}.")) for key, part in whole.spaces.items()]
        return spaces.Dict([(key, part) for key, part in parts if f"{prefix}{key}" not in names])

    kept = pruned(space, "") if names else space
    for name in names:
        if name not in known:
            keys = ", ".join(known) or "none"
            raise RefusalError(f"found {name!r}, which is no key of the observation; it has: {keys}", "env.leave_out")
    if names and isinstance(kept, spaces.Dict) and not kept.spaces:
        raise RefusalError("leaves nothing to observe", "env.leave_out")
    return kept


@dataclass(frozen=True)
class Leaf:
    path: Path
    shape: tuple[int, ...]
    dtype: np.dtype[Any]


class Layout:
    """A row is one C struct of the space's leaves."""

    def __init__(self, space: spaces.Space[Any], whose: str) -> None:
        self.space = space
        self.whose = whose
        self.leaves: list[Leaf] = []
        self.description = self.describe(space, ())
        self.row = np.dtype([(str(i), leaf.dtype, leaf.shape) for i, leaf in enumerate(self.leaves)], align=True)
        self.is_plain_box = isinstance(space, spaces.Box) and space.dtype == np.float32 and space.shape != ()
        # Making a NumPy number takes longer than a small environment's step, so these are made once.
        self.choices: dict[int, Any] = {}
        if whose == "action" and isinstance(space, spaces.Discrete) and int(space.n) <= MOST_LISTED:
            numbers = np.arange(int(space.start), int(space.start) + int(space.n))
            self.choices = dict(zip(numbers.tolist(), numbers.astype(space.dtype), strict=True))

    def describe(self, space: spaces.Space[Any], path: Path) -> Message:
        if isinstance(space, spaces.Tuple):
            return {"kind": "tuple", "parts": [self.describe(part, (*path, i)) for i, part in enumerate(space.spaces)]}
        if isinstance(space, spaces.Dict):
            keys = sorted(space.spaces, key=str)
            return {"kind": "dict", "parts": [{**self.describe(space[k], (*path, k)), "key": str(k)} for k in keys]}

        shape = tuple(int(extent) for extent in getattr(space, "shape", None) or ())
        fields: Message = {"shape": shape or (1,)}
        if isinstance(space, spaces.Box):
            dtype = "uint8" if self.whose == "observation" and space.dtype in (np.uint8, np.bool_) else "float32"
            with np.errstate(over="ignore"):
                low, high = (bound.astype("<f4").tobytes() for bound in (space.low, space.high))
            fields |= {"kind": "box", "type": dtype, "low": low, "high": high}
        elif isinstance(space, spaces.Discrete):
            self.check_fits_int32(path, space.start, space.n)
            dtype, fields = "int32", {"kind": "discrete", "count": int(space.n), "start": int(space.start)}
        elif isinstance(space, spaces.MultiDiscrete):
            self.check_fits_int32(path, space.start, space.nvec)
            counts, starts = (numbers.astype("<i4").tobytes() for numbers in (space.nvec, space.start))
            dtype, fields = "int32", fields | {"kind": "multi_discrete", "counts": counts, "starts": starts}
        elif isinstance(space, spaces.MultiBinary):
            dtype, fields = "uint8", fields | {"kind": "multi_binary"}
        else:
            found = f"{name_of(f'the {self.whose} space', path)} is a {type(space).__name__}"
            advice = "load it through file.py:function, with a wrapper that pads it to a fixed size or drops it"
            if self.whose == "observation" and path and all(isinstance(key, str) for key in path):
                advice = f"set env.leave_out: [{'.'.join(path)}], or {advice}"
            raise RefusalError(f"{found}, and Knurl takes {SUPPORTED}; {advice}", "env")
        self.leaves.append(Leaf(path, shape, np.dtype(dtype)))
        return fields

    def check_fits_int32(self, path: Path, start: object, count: object) -> None:
        first, counts = np.asarray(start, dtype=float), np.asarray(count, dtype=float)
        if first.min() < -(2**31) or max((first + counts).max(), counts.max()) >= 2**31:
            raise RefusalError(f"{name_of(f'the {self.whose} space', path)} has values past int32; use a Box", "env")

    def actions_in(self, data: bytes) -> list[Any]:
        """Each as the environment's own space would sample it."""
        if self.is_plain_box:  # The usual case, which needs no conversion.
            return list(np.frombuffer(bytearray(data), np.float32).reshape(-1, *self.leaves[0].shape))
        if self.choices:
            try:
                return [self.choices[number] for number in memoryview(data).cast("i")]
            except KeyError:
                raise RefusalError(f"bad request: an action is not in {self.space}") from None
        table = np.frombuffer(data, self.row)
        return actions_of(self.space, (table[name] for name in self.row.names or ()))


def actions_of(space: spaces.Space[Any], columns: Iterator[NDArray[Any]]) -> list[Any]:
    if isinstance(space, spaces.Tuple):
        return list(zip(*[actions_of(part, columns) for part in space.spaces], strict=True))
    if isinstance(space, spaces.Dict):
        parts = {key: actions_of(space[key], columns) for key in sorted(space.spaces, key=str)}
        return [
            dict(zip(space.spaces, row, strict=True)) for row in zip(*map(parts.__getitem__, space.spaces), strict=True)
        ]
    values = next(columns)
    if isinstance(space, spaces.Discrete):
        numbers = values.tolist()
        if min(numbers) < int(space.start) or max(numbers) >= int(space.start) + int(space.n):
            raise RefusalError(f"bad request: an action is not in {space}")
        return list(values.astype(space.dtype))
    rounds = values.dtype.kind == "f" and np.dtype(space.dtype).kind != "f"
    typed = (values.round() if rounds else values).astype(space.dtype)
    if isinstance(space, spaces.Box) and typed.dtype != values.dtype:
        np.clip(typed, space.low, space.high, out=typed)  # A bound as float32 may lie outside the float64 one.
    return [typed[i, ...] for i in range(len(typed))]


class Rows:
    """Observations, written into `buffer`."""

    def __init__(self, layout: Layout, buffer: memoryview) -> None:
        self.buffer = buffer
        self.row_bytes = layout.row.itemsize
        table = np.frombuffer(buffer, layout.row)
        self.columns = [(leaf, table[str(i)], types_that_fit(leaf)) for i, leaf in enumerate(layout.leaves)]

    def write(self, row: int, observation: Any) -> None:  # noqa: ANN401
        for leaf, column, fitting in self.columns:
            part = observation
            try:
                for key in leaf.path:
                    part = part[key]
            except (LookupError, TypeError, ValueError) as error:
                raise RefusalError(f"{name_of('observation', leaf.path)} is missing or ragged: {error!r}") from error
            # The usual cases need no other check.
            if type(part) is np.ndarray:
                fits = part.shape == leaf.shape and part.dtype in fitting
            else:
                fits = (
                    type(part) in (int, np.int64) and leaf.dtype == np.int32 and not leaf.shape and int(part) in INT32
                )
            if fits:
                column[row] = part
            else:
                write_checked(leaf, column[row, ...], part)


def types_that_fit(leaf: Leaf) -> set[np.dtype[Any]]:
    names = "?bBhHiIlLefd"
    return {np.dtype(name) for name in names if leaf.dtype.kind == "f" or np.can_cast(np.dtype(name), leaf.dtype)}


def write_checked(leaf: Leaf, place: NDArray[Any], part: Any) -> None:  # noqa: ANN401
    """NumPy would stretch a wrong shape, and wrap or cut a wrong number, in silence."""
    try:
        value = np.asarray(part)
        if value.dtype == object and isinstance(part, np.ndarray):
            value = np.array(value.tolist())
    except (LookupError, TypeError, ValueError) as error:
        raise RefusalError(f"{name_of('observation', leaf.path)} is missing or ragged: {error!r}") from error
    if value.size == 1 == math.prod(leaf.shape):
        value = value.reshape(leaf.shape)
    if value.shape != leaf.shape or value.dtype.kind not in "biuf":
        found = (
            f"shape {value.shape}"
            if value.dtype.kind in "biuf"
            else f"the type {getattr(part, 'dtype', type(part).__name__)}"
        )
        raise RefusalError(f"{name_of('observation', leaf.path)} has {found}; its space has shape {leaf.shape}")
    place[...] = value
    if leaf.dtype.kind != "f" and value.dtype != leaf.dtype and (place != value).any():
        raise RefusalError(
            f"{name_of('observation', leaf.path)} holds {value[place != value].flat[0]}, which is no {leaf.dtype}"
        )
