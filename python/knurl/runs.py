"""The `knurl` command's train, eval and export, as functions."""

import hashlib
import json
import os
import warnings
from collections.abc import Callable, Mapping
from pathlib import Path

from knurl import _core
from knurl._learner import plain
from knurl._progress import Progress, is_notebook
from knurl._types import FilePath, Info, Value


def to_json(value: Value) -> str:
    return json.dumps(value, default=lambda part: os.fspath(part) if isinstance(part, os.PathLike) else plain(part))


def words_of(overrides: Mapping[str, Value] | None) -> list[str]:
    if not isinstance(overrides, Mapping | None):
        raise TypeError(f"overrides is {overrides!r:.100}; expected a dict such as {{'train.steps': 1000}}")
    return [f"{key}={to_json(value)}" for key, value in (overrides or {}).items()]


class Metrics:
    """Follows a run's metrics.jsonl."""

    def __init__(self, file: Path, callback: Callable[[Info], bool | None] | None, has_bar: bool) -> None:
        self.file, self.callback, self.has_bar = file, callback, has_bar
        self.lines: list[Info] = []
        self.offset = 0
        self.has_started = False
        self.progress: Progress | None = None

    def read(self) -> list[Info]:
        if not self.file.exists():
            return []
        with self.file.open("rb") as file:
            file.seek(self.offset)
            whole, ending, _ = file.read().rpartition(b"\n")
        self.offset += len(whole + ending)
        new = []
        for text in whole.splitlines():
            try:
                new.append(json.loads(text))
            except ValueError:
                warnings.warn(f"{self.file} has a damaged line, which is passed over", stacklevel=2)
        self.lines += new
        return new

    def __call__(self, step: int, budget: int) -> bool:
        """The first call finds the lines from before the run was resumed, which the callback has had."""
        new, is_first, self.has_started = self.read(), not self.has_started, True
        if is_first and self.has_bar:
            self.progress = Progress(step, budget)
        if self.progress:
            self.progress.move_to(step)
            for line in new:
                name = "return" if "episodes" in line else "loss"
                if line.get(name) is not None:
                    self.progress.add(name, line["step"], line[name])
        answers = [self.callback(line) for line in new] if self.callback and not is_first else []
        return all(answer is None or answer for answer in answers)


def train(
    config: FilePath | Mapping[str, Value],
    overrides: Mapping[str, Value] | None = None,
    out: FilePath | None = None,
    *,
    callback: Callable[[Info], bool | None] | None = None,
    restart: bool = False,
    verbose: bool = False,
    progress_bar: bool | None = None,
) -> Info:
    """Trains a config, given as a YAML file or a dict, or goes on with the run in `out`.

    `overrides` are values by dotted keys. `callback` gets each line of metrics, and stops the run by returning False.
    A notebook has the progress bar by default. The result is result.json, with the lines of metrics as "history".
    """
    words = words_of(overrides)
    file, text = (None, to_json(dict(config))) if isinstance(config, Mapping) else (Path(config), "")
    if out is None:
        name = hashlib.sha256(repr((text, words)).encode()).hexdigest()[:8]
        out = _core.default_run_folder(file, words) if file else Path("runs", f"run-{name}")
    folder = Path(out).expanduser().absolute()
    metrics = Metrics(folder / "metrics.jsonl", callback, is_notebook() if progress_bar is None else progress_bar)
    try:
        result: Info = json.loads(_core.train(file, text, words, folder, restart, verbose, None, metrics))
        metrics(result["steps"], result["steps"])
    finally:
        if metrics.progress:
            metrics.progress.close()
    for text in [] if verbose else result["warnings"]:
        warnings.warn(text, stacklevel=2)
    return result | {"history": metrics.lines}


def evaluate(run: FilePath, overrides: Mapping[str, Value] | None = None) -> Info:
    """Scores the run's best checkpoint, and returns what `knurl eval --json` prints."""
    result: Info = json.loads(_core.evaluate(run, words_of(overrides)))
    return result


def export(run: FilePath, out: FilePath, prefix: str = "") -> None:
    """Writes the run's best checkpoint as .onnx, .safetensors, or .h, a C header whose names begin with `prefix`."""
    _core.export(run, out, prefix)
