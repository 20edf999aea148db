"""Names for the types that the package shares."""

from collections.abc import Callable
from os import PathLike
from typing import Any, TypeAlias

import gymnasium
from numpy.typing import NDArray

# Whatever a user's code gives: an argument, an attribute, or a value of a space.
Value: TypeAlias = Any
# Values of a space, stacked: an array, or a dict or tuple of batches.
Batch: TypeAlias = Any
Array: TypeAlias = NDArray[Any]
Arrays: TypeAlias = dict[str, Array]
Info: TypeAlias = dict[str, Any]
Env: TypeAlias = gymnasium.Env[Any, Any]
Space: TypeAlias = gymnasium.Space[Any]
FilePath: TypeAlias = str | PathLike[str]
# Of the share of training that remains, which falls from 1 to 0.
Schedule: TypeAlias = Callable[[float], float]
