"""The rule of thumb for job_shop.cpp: weighted shortest processing time."""

import numpy as np
from numpy.typing import NDArray


def wspt(observation: dict[str, NDArray[np.float32]], mask: NDArray[np.bool_]) -> int:
    minutes, weight = observation["jobs"][:, 0], observation["jobs"][:, 1]
    waiting = np.flatnonzero(mask)
    return int(waiting[np.argmax(weight[waiting] / minutes[waiting])])
