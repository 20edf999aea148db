"""The library's agent, fed by a vector environment."""

import json

import numpy as np

from knurl import _core
from knurl._rows import Codec
from knurl._spaces import stack
from knurl._types import Array, Arrays, Batch, Info, Value


def plain(value: Value) -> Value:
    """What `json` writes in place of a NumPy value."""
    if not isinstance(value, np.ndarray | np.generic):
        raise TypeError(f"expected numbers, texts, lists and dicts; found {value!r:.100}")
    return value.tolist()


def config_text(keys: Info) -> str:
    """Of values by their dotted keys."""
    config: Info = {}
    for key, value in keys.items():
        *sections, last = key.split(".")
        place = config
        for section in sections:
            place = place.setdefault(section, {})
        place[last] = value
    return json.dumps(config, default=plain)


class Learner:
    """It holds the observations that the environment last gave, as rows."""

    def __init__(self, codec: Codec, keys: Info, copies: int, has_masks: bool) -> None:
        self.codec, self.keys, self.copies = codec, keys, copies
        env = {"env.gym": "python", "env.copies": copies}  # A config must name one, though Python does the stepping.
        self.core = _core.Learner(config_text(keys | env), codec.spec(has_masks), copies)
        self.actions = np.zeros(copies, codec.actions.row)
        self.none = np.zeros(copies, np.bool_)
        self.observations: Array | None = None
        self.masks: Array | None = None
        self.may_skip = False
        self.knobs: dict[str, float] = {}

    def start(self, observations: Batch, masks: Array | None) -> None:
        self.core.cut_episodes()
        self.observations, self.masks, self.may_skip = self.codec.encode(observations, self.copies), masks, False

    def act(self) -> Batch:
        assert self.observations is not None
        self.core.act(self.observations, self.masks, self.actions)
        return self.codec.decode(self.actions)

    def observe(
        self,
        observations: Batch,
        masks: Array | None,
        rewards: Array,
        ended: list[int],
        infos: Value,
        taken: Array | None,
    ) -> None:
        """`ended` lists the copies whose `observations` begin a new episode. `taken` replaces the agent's actions."""
        rows = last = self.codec.encode(observations, self.copies)
        last_masks, terminated, truncated, skipped = masks, self.none, self.none, None
        if self.may_skip:
            skipped = np.array([info.get("skipped", False) for info in infos], np.bool_)
        if ended:
            last, terminated, truncated = rows.copy(), terminated.copy(), truncated.copy()
            last_masks = None if masks is None else masks.copy()
        for copy in ended:
            info = infos[copy]
            is_cut = info.get("TimeLimit.truncated", False) and "terminal_observation" in info
            (truncated if is_cut else terminated)[copy] = True
            if "terminal_observation" in info:
                row = self.codec.encode(stack(self.codec.given.space, [info["terminal_observation"]]), 1)
                last.view(np.uint8).reshape(self.copies, -1)[copy] = row.view(np.uint8).ravel()
            if last_masks is not None:
                given = info.get("terminal_action_masks")
                last_masks[copy] = True if given is None else self.codec.encode_masks(given, 1)[0]
        self.core.observe(last, last_masks, np.asarray(rewards, np.float32), terminated, truncated, taken, skipped)
        self.observations, self.masks, self.may_skip = rows, masks, bool(ended)

    def predict(
        self, batch: Batch, count: int, masks: Array | None, samples: bool, states: Array | None = None
    ) -> Batch:
        table = np.zeros(count, self.codec.actions.row)
        self.core.predict(count, self.codec.encode(batch, count), masks, samples, table, states)
        return self.codec.decode(table)

    def set(self, key: str, value: float) -> None:
        """Changes an option that may follow a schedule."""
        if self.knobs.get(key) != value:
            self.core.set(key, value)
            self.knobs[key] = value

    def replay(self) -> Arrays:
        return {name: array for name, array in self.core.state(True).items() if name.startswith("memory.")}

    def training_state(self) -> Arrays:
        """All but the transitions, and the counts that go with them."""
        state = self.core.state(False)
        return {name: array for name, array in state.items() if not name.startswith(("memory.", "steps", "learned_"))}
