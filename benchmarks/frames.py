"""An environment with Atari's frames and no game, so that moving them is all that it costs."""

from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

Frame = NDArray[np.uint8]


class Frames(gymnasium.Env[Frame, np.int64]):
    def __init__(self) -> None:
        self.observation_space = gymnasium.spaces.Box(0, 255, (210, 160, 3), np.uint8)
        self.action_space = gymnasium.spaces.Discrete(2)
        self.frame: Frame = np.random.default_rng(0).integers(256, size=(210, 160, 3), dtype=np.uint8)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Frame, dict[str, Any]]:
        return self.frame, {}

    def step(self, action: np.int64) -> tuple[Frame, float, bool, bool, dict[str, Any]]:
        return self.frame, 0.0, False, False, {}
