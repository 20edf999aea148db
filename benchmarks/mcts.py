"""OpenSpiel's Monte Carlo tree search, as an `eval.opponent` for ConnectFour-v0."""

from functools import cache

import numpy as np
import pyspiel
from numpy.typing import NDArray

GAME = pyspiel.load_game("connect_four")
# As in OpenSpiel's own example: one random rollout for each of 100 simulations, a UCT constant of 2, and its solver.
BOT = pyspiel.MCTSBot(GAME, pyspiel.RandomRolloutEvaluator(1, 0), 2, 100, 1000, True, 0, False)

# Each column's discs from the bottom, with 0 for the player who is to move.
Columns = tuple[tuple[int, ...], ...]


@cache
def moves_to(columns: Columns, last_mover: int) -> tuple[int, ...] | None:
    """Any order of moves that leads there."""
    for place, discs in enumerate(columns):
        if discs[-1:] == (last_mover,):
            before = moves_to((*columns[:place], discs[:-1], *columns[place + 1 :]), 1 - last_mover)
            if before is not None:
                return (*before, place)
    return None if any(columns) else ()


def mcts(observation: NDArray[np.float32], _: NDArray[np.bool_]) -> int:
    columns = tuple(tuple(int(cell[1]) for cell in column[::-1] if cell.any()) for column in observation.swapaxes(0, 1))
    moves = moves_to(columns, 1)
    assert moves is not None
    state = GAME.new_initial_state()
    for move in moves:
        state.apply_action(move)
    return int(BOT.step(state))
