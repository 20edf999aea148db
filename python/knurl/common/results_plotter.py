"""Learning curves from monitor files."""

from collections.abc import Sequence

import numpy as np

from knurl._types import Array, FilePath, Value
from knurl.common.monitor import load_results as load_results

X_TIMESTEPS, X_EPISODES, X_WALLTIME = "timesteps", "episodes", "walltime_hrs"
WINDOW = 100


def ts2xy(data_frame: Value, x_axis: str) -> tuple[Array, Array]:
    """When each episode of `load_results` ended, and its return."""
    axes = {
        X_TIMESTEPS: data_frame["l"].cumsum().to_numpy(),
        X_EPISODES: np.arange(len(data_frame)),
        X_WALLTIME: data_frame["t"].to_numpy() / 3600,
    }
    if x_axis not in axes:
        raise ValueError(f"x_axis is {x_axis!r}; expected one of {', '.join(axes)}")
    return axes[x_axis], data_frame["r"].to_numpy()


def plot_results(
    dirs: Sequence[FilePath], num_timesteps: int | None, x_axis: str, task_name: str, figsize: tuple[int, int] = (8, 2)
) -> None:
    """Draws each folder's returns, and their mean over 100 episodes. It needs Matplotlib."""
    from matplotlib import pyplot

    axes = pyplot.figure(task_name, figsize=figsize, layout="tight").gca()
    axes.set(title=task_name, xlabel=x_axis, ylabel="return")
    for table in map(load_results, dirs):
        shown = table[table["l"].cumsum() <= (num_timesteps or np.inf)]
        x, y = ts2xy(shown, x_axis)
        axes.scatter(x, y, s=2)
        axes.plot(x, shown["r"].rolling(WINDOW).mean())
