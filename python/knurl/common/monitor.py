"""Recording each episode's return and length."""

import csv
import json
import time
from pathlib import Path
from typing import TYPE_CHECKING, Any, SupportsFloat

import gymnasium

from knurl._types import Env, FilePath, Info, Value

if TYPE_CHECKING:
    import pandas

ENDING = "monitor.csv"


class EpisodeLog:
    """Stable-Baselines3's monitor file: a comment of JSON, then a table of return, length and time."""

    def __init__(self, filename: FilePath | None, header: Info, keywords: tuple[str, ...], is_new: bool = True) -> None:
        self.start: float = header["t_start"]
        self.keywords = keywords
        self.file = None if filename is None else Path(filename).absolute()
        if self.file is None:
            return
        if not self.file.name.endswith(ENDING):
            self.file = self.file / ENDING if self.file.is_dir() else Path(f"{self.file}.{ENDING}")
        self.file.parent.mkdir(parents=True, exist_ok=True)
        if is_new or not self.file.exists():
            self.file.write_text(f"#{json.dumps(header)}\n")
            self._append(["r", "l", "t", *keywords])

    def _append(self, cells: list[Value]) -> None:
        if self.file is not None:
            with self.file.open("a", newline="") as file:
                csv.writer(file).writerow(cells)

    def add(self, total: float, length: int, info: Info) -> Info:
        episode = {"r": round(float(total), 6), "l": int(length), "t": round(time.time() - self.start, 6)}
        episode |= {key: info[key] for key in self.keywords}
        self._append(list(episode.values()))
        return episode


class Monitor(gymnasium.Wrapper[Any, Any, Any, Any]):
    """Puts `episode` in the info of an episode's last step: its return `r`, length `l` and time `t`.

    With `filename`, it also writes them to a file, along with the named keys of that info and of `reset`'s arguments.
    """

    def __init__(
        self,
        env: Env,
        filename: FilePath | None = None,
        allow_early_resets: bool = True,
        reset_keywords: tuple[str, ...] = (),
        info_keywords: tuple[str, ...] = (),
        override_existing: bool = True,
    ) -> None:
        super().__init__(env)
        header = {"t_start": time.time(), "env_id": env.spec.id if env.spec else None}
        self._log = EpisodeLog(filename, header, (*reset_keywords, *info_keywords), override_existing)
        self._allows_early_resets = allow_early_resets
        self._reset_arguments: Info = {}
        self._return, self._length = 0.0, 0
        self._episodes: list[Info] = []
        self.total_steps = 0

    def reset(self, **kwargs: Value) -> tuple[Value, Info]:
        if self._length and not self._allows_early_resets:
            raise RuntimeError("reset was called before the episode ended, and allow_early_resets is False")
        self._reset_arguments, self._return, self._length = kwargs, 0.0, 0
        return self.env.reset(**kwargs)

    def step(self, action: Value) -> tuple[Value, SupportsFloat, bool, bool, Info]:
        result = self.env.step(action)
        if len(result) != 5:
            raise TypeError("step must return (observation, reward, terminated, truncated, info)")
        self._return += float(result[1])
        self._length += 1
        self.total_steps += 1
        if not (result[2] or result[3]):
            return result
        self._episodes.append(self._log.add(self._return, self._length, self._reset_arguments | result[4]))
        self._return, self._length = 0.0, 0
        return *result[:4], result[4] | {"episode": self._episodes[-1]}

    def get_total_steps(self) -> int:
        return self.total_steps

    def get_episode_rewards(self) -> list[float]:
        return [episode["r"] for episode in self._episodes]

    def get_episode_lengths(self) -> list[int]:
        return [episode["l"] for episode in self._episodes]

    def get_episode_times(self) -> list[float]:
        return [episode["t"] for episode in self._episodes]


def load_results(path: FilePath) -> "pandas.DataFrame":
    """The episodes of all monitor files in a folder, in the order that they ended. It needs pandas."""
    import pandas

    tables, starts = [], []
    for name in sorted(Path(path).glob(f"*{ENDING}")):
        with name.open() as file:
            starts.append(json.loads(file.readline().removeprefix("#"))["t_start"])
            tables.append(pandas.read_csv(file))
    if not tables:
        raise ValueError(f"{path} has no file that ends in {ENDING}")
    shifted = [table.assign(t=table.t + start - min(starts)) for table, start in zip(tables, starts, strict=True)]
    return pandas.concat([table for table in shifted if len(table)] or shifted).sort_values("t").reset_index()
