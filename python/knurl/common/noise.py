"""Noise for the actions of SAC and TD3, in units where an action goes from -1 to 1."""

from abc import ABC, abstractmethod

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from knurl._types import Array


class ActionNoise(ABC):
    """A call gives the noise for one step. Each copy of the environment has a copy of its own."""

    @abstractmethod
    def __call__(self) -> Array: ...

    def reset(self) -> None:  # noqa: B027
        """An episode has ended."""


class NormalActionNoise(ActionNoise):
    def __init__(self, mean: ArrayLike, sigma: ArrayLike, dtype: DTypeLike = np.float32) -> None:
        self._mu, self._sigma, self._dtype = np.asarray(mean), np.asarray(sigma), dtype

    def __call__(self) -> Array:
        draws = np.random.standard_normal(np.broadcast_shapes(self._mu.shape, self._sigma.shape))
        return np.asarray(self._mu + self._sigma * draws, self._dtype)


class OrnsteinUhlenbeckActionNoise(ActionNoise):
    """A random walk that is drawn back toward `mean`."""

    def __init__(
        self,
        mean: ArrayLike,
        sigma: ArrayLike,
        theta: float = 0.15,
        dt: float = 0.01,
        initial_noise: ArrayLike | None = None,
        dtype: DTypeLike = np.float32,
    ) -> None:
        self._mu, self._sigma, self._dtype = np.asarray(mean), np.asarray(sigma), dtype
        self._theta, self._dt, self.initial_noise = theta, dt, initial_noise
        self.reset()

    def reset(self) -> None:
        self._now = np.zeros(self._mu.shape) + (0 if self.initial_noise is None else np.asarray(self.initial_noise))

    def __call__(self) -> Array:
        pull = self._theta * self._dt * (self._mu - self._now)
        self._now = self._now + pull + self._sigma * self._dt**0.5 * np.random.standard_normal(self._mu.shape)
        return np.asarray(self._now, self._dtype)
