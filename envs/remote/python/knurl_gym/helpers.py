"""Workers that serve no environment: one calls a user's rule, and one reads a Minari data set."""

import math
import shlex
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from knurl_gym.loader import import_function
from knurl_gym.protocol import Message, RefusalError
from knurl_gym.session import Session

Numbers = NDArray[np.float32]


def parts_of(space: Message) -> list[tuple[Any, Message]]:
    """In the order of their numbers."""
    if space["kind"] == "dict":
        return [(part["key"], part) for part in sorted(space["parts"], key=lambda part: part["key"])]
    return list(enumerate(space["parts"]))


def size_of(space: Message) -> int:
    return sum(map(size_of, space["parts"])) if "parts" in space else math.prod(space.get("shape", ()))


def value_of(space: Message, numbers: Numbers) -> Any:  # noqa: ANN401
    """As Gymnasium would give it."""
    if "parts" in space:
        keys, parts = zip(*parts_of(space), strict=True)
        pieces = np.split(numbers, np.cumsum([size_of(part) for part in parts])[:-1])
        values = tuple(map(value_of, parts, pieces))
        return dict(zip(keys, values, strict=True)) if space["kind"] == "dict" else values
    if space["kind"] == "discrete":
        return int(numbers[0])
    return numbers.astype(space["type"] if space["kind"] == "box" else np.int64).reshape(space["shape"])


def numbers_of(space: Message, value: Any, rows: int, whose: str) -> Numbers:  # noqa: ANN401
    """Each array of `value` has `rows` of its space's."""
    try:
        if "parts" in space:
            return np.hstack([numbers_of(part, value[key], rows, f"{whose}[{key!r}]") for key, part in parts_of(space)])
        numbers = np.asarray(value)
        if numbers.dtype.kind in "biuf":
            return numbers.astype("<f4").reshape(rows, size_of(space))
    except (LookupError, TypeError, ValueError):
        pass
    found = f"of shape {value.shape}" if isinstance(value, np.ndarray) else f"{value!r:.60}"
    wanted = [key for key, _ in parts_of(space)] if "parts" in space else f"{size_of(space)} for each step"
    raise RefusalError(
        f"{whose} is {found}; expected {'the parts' if 'parts' in space else 'numbers,'} {wanted}", "env"
    )


class RuleSession(Session):
    def serve(self, request: Message) -> Message:
        if request["call"] == "open":
            self.spec = request
            self.rule = import_function(self.source.name)
            return {}
        seen = np.frombuffer(request["observations"], "<f4").reshape(-1, size_of(self.spec["observation_space"]))
        masks = np.frombuffer(request["masks"], np.uint8).reshape(len(seen), -1) != 0
        actions = []
        for numbers, mask in zip(seen, masks, strict=True):
            action = self.rule(value_of(self.spec["observation_space"], numbers), mask if mask.size else None)
            actions.append(numbers_of(self.spec["action_space"], action, 1, "the rule's action"))
        return {"actions": np.vstack(actions).tobytes()}


class MinariSession(Session):
    def serve(self, request: Message) -> Message:
        if request["call"] == "open":
            self.spec = request
            self.episodes = episodes_in(self.source.name)
            return {}
        episode = next(self.episodes, None)
        if episode is None:
            return {}
        steps = len(episode.rewards)
        seen = numbers_of(self.spec["observation_space"], episode.observations, steps + 1, "an episode's observations")
        actions = numbers_of(self.spec["action_space"], episode.actions, steps, "an episode's actions")
        rewards = np.asarray(episode.rewards, "<f4")
        return {"observations": seen[:-1].tobytes(), "actions": actions.tobytes(), "rewards": rewards.tobytes()}


def episodes_in(name: str) -> Iterator[Any]:
    try:
        import minari

        if name.startswith("minari:"):
            data = minari.load_dataset(name.removeprefix("minari:"))
        else:
            data = minari.MinariDataset(Path(name) / "data" if (Path(name) / "data").is_dir() else name)
    except ImportError as error:
        line = f"{shlex.quote(sys.executable)} -m pip install 'minari[hdf5,arrow]'"
        raise RefusalError(f"{error}; try: {line}", "env") from error
    except (OSError, ValueError) as error:
        raise RefusalError(f"Minari cannot read it: {error}", "env") from error
    episodes: Iterator[Any] = iter(data.iterate_episodes())
    return episodes
