"""Environments as users write them: raw units, masks, and returns in the thousands."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

Seen = NDArray[np.float32]
Step = tuple[Seen, float, bool, bool, dict[str, Any]]


class Inventory(gymnasium.Env[Seen, np.int64]):
    """Each day it orders 0 to 400 units, which come two days later. Demand follows the week."""

    observation_space = spaces.Box(0, np.inf, (4,))
    action_space = spaces.Discrete(9)

    def see(self) -> Seen:
        return np.array([self.stock, *self.coming, self.day % 7], np.float32)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Seen, dict[str, Any]]:
        super().reset(seed=seed)
        self.stock, self.coming, self.day = 200, [100, 100], 0
        return self.see(), {}

    def step(self, action: np.int64) -> Step:
        self.coming.append(50 * int(action))
        self.stock = min(self.stock + self.coming.pop(0), 2000)
        demand = int(self.np_random.poisson(220 if self.day % 7 > 4 else 100))
        sold = min(demand, self.stock)
        self.stock, self.day = self.stock - sold, self.day + 1
        profit = 10 * sold - 4 * self.coming[-1] - self.stock - 3 * (demand - sold) - (300 if action else 0)
        return self.see(), profit, False, self.day == 100, {}


class Trucks(gymnasium.Env[Seen, np.int64]):
    """Each parcel goes on one of four trucks that has room for it, or is declined. It pays its price in cents."""

    observation_space = spaces.Box(0, np.inf, (7,))
    action_space = spaces.Discrete(5)

    def offer(self) -> tuple[Seen, dict[str, Any]]:
        self.kilograms, self.price = self.np_random.uniform(100, 900), self.np_random.uniform(200, 3000)
        seen = np.array([*self.room, self.kilograms, self.price, self.left], np.float32)
        return seen, {"action_mask": np.append(self.room >= self.kilograms, True)}

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Seen, dict[str, Any]]:
        super().reset(seed=seed)
        self.room, self.left = np.full(4, 1500.0), 40
        return self.offer()

    def step(self, action: np.int64) -> Step:
        """A trainer that ignores the mask just declines the parcel."""
        fits = action < 4 and self.room[action] >= self.kilograms
        if fits:
            self.room[action] -= self.kilograms
        earned, self.left = self.price if fits else 0.0, self.left - 1
        seen, info = self.offer()
        return seen, earned, self.left == 0, False, info
