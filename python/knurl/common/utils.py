"""Seeds and schedules."""

import random
from dataclasses import dataclass

import numpy as np


def set_random_seed(seed: int, using_cuda: bool = False) -> None:
    """Seeds Python's and NumPy's global generators. A model's own draws follow from its `seed`."""
    random.seed(seed)
    np.random.seed(seed)


@dataclass
class LinearSchedule:
    """Goes from `start` to `end` over the first `end_fraction` of training."""

    start: float
    end: float
    end_fraction: float

    def __call__(self, progress_remaining: float) -> float:
        done = 1 - progress_remaining
        return (
            self.end if done >= self.end_fraction else self.start + (self.end - self.start) * done / self.end_fraction
        )


get_linear_fn = LinearSchedule
