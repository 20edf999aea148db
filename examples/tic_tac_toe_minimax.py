"""Perfect play of PettingZoo's tic-tac-toe, for `eval.opponent`. It chooses at random among the best moves."""

import random
from functools import cache

import numpy as np
from numpy.typing import NDArray

# A board has 1 for the mover's marks, -1 for the other's, and 0 for an empty cell.
Board = tuple[int, ...]
LINES = ((0, 1, 2), (3, 4, 5), (6, 7, 8), (0, 3, 6), (1, 4, 7), (2, 5, 8), (0, 4, 8), (2, 4, 6))


@cache
def value_of(board: Board, cell: int) -> int:
    """1 if this move wins against perfect play, and -1 if it loses."""
    after = (*board[:cell], 1, *board[cell + 1 :])
    if any(all(after[place] == 1 for place in line) for line in LINES):
        return 1
    other = tuple(-mark for mark in after)
    return -max((value_of(other, reply) for reply in range(9) if not other[reply]), default=0)


def minimax(observation: dict[str, NDArray[np.float32]], mask: NDArray[np.bool_]) -> int:
    planes = observation["observation"].reshape(9, 2)
    board = tuple(int(own - other) for own, other in planes)
    values = {int(cell): value_of(board, int(cell)) for cell in np.flatnonzero(mask)}
    return random.choice([cell for cell, value in values.items() if value == max(values.values())])
