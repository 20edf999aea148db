"""Where a model's numbers go: the terminal, CSV, JSON or TensorBoard."""

import csv
import io
import json
import sys
import tempfile
from collections import defaultdict
from collections.abc import Callable, Sequence
from numbers import Real
from pathlib import Path
from typing import TextIO

import numpy as np

from knurl import _core
from knurl._types import FilePath, Info, Value


class KVWriter:
    """A place for the numbers. `key_excluded` names, for each key, the formats that leave it out."""

    def write(self, key_values: Info, key_excluded: dict[str, tuple[str, ...]], step: int = 0) -> None:
        raise NotImplementedError

    def close(self) -> None:
        pass


class Format(KVWriter):
    name = ""

    def write(self, key_values: Info, key_excluded: dict[str, tuple[str, ...]], step: int = 0) -> None:
        kept = {key: value for key, value in key_values.items() if self.name not in key_excluded.get(key, ())}
        self.add({key: np.asarray(value).tolist() for key, value in kept.items()}, step)

    def add(self, values: Info, step: int) -> None:
        raise NotImplementedError


def append(file: Path, text: str) -> None:
    with file.open("a", newline="") as opened:
        opened.write(text)


class HumanOutputFormat(Format):
    def __init__(self, filename_or_file: FilePath | TextIO | None = None) -> None:
        self.place = filename_or_file
        self.name = "log" if isinstance(self.place, str | Path) else "stdout"

    def add(self, values: Info, step: int) -> None:
        texts = {key: f"{value:.4g}" if isinstance(value, float) else str(value) for key, value in values.items()}
        width = max(map(len, texts), default=0)
        table = "".join(f"{key:{width}}  {texts[key]}\n" for key in sorted(texts)) + "\n"
        if isinstance(self.place, str | Path):
            append(Path(self.place), table)
        else:
            print(table, end="", file=self.place or sys.stdout, flush=True)  # type: ignore[arg-type]


class JSONOutputFormat(Format):
    name = "json"

    def __init__(self, filename: FilePath) -> None:
        self.file = Path(filename)
        self.file.write_text("")

    def add(self, values: Info, step: int) -> None:
        append(self.file, json.dumps(values, default=str) + "\n")


class CSVOutputFormat(Format):
    name = "csv"

    def __init__(self, filename: FilePath) -> None:
        self.file = Path(filename)
        self.file.write_text("")
        self.columns: list[str] = []

    def add(self, values: Info, step: int) -> None:
        new = [key for key in values if key not in self.columns]
        self.columns += new
        text = io.StringIO()
        writer = csv.DictWriter(text, self.columns)
        if new:
            writer.writeheader()
            with self.file.open(newline="") as file:
                writer.writerows(csv.DictReader(file))
            self.file.write_text("")
        # A spreadsheet would run such a text as a formula.
        is_formula = {key for key, value in values.items() if isinstance(value, str) and value[:1] in tuple("=+-@\t\r")}
        writer.writerow({key: f"'{value}" if key in is_formula else value for key, value in values.items()})
        append(self.file, text.getvalue())


class TensorBoardOutputFormat(Format):
    name = "tensorboard"

    def __init__(self, folder: FilePath) -> None:
        self.folder = folder
        self.events: _core.EventFile | None = None

    def add(self, values: Info, step: int) -> None:
        for key, value in values.items():
            if not isinstance(value, Real):
                raise TypeError(
                    f"{key} is {value!r:.100}, and TensorBoard gets only numbers; pass exclude='tensorboard'"
                )
        self.events = self.events or _core.EventFile(self.folder, step)
        self.events.write(step, {key: float(value) for key, value in values.items()})


class Logger:
    """Collects values by name, and hands them to each format at `dump`."""

    def __init__(self, folder: FilePath | None, output_formats: Sequence[KVWriter]) -> None:
        self.dir = None if folder is None else str(folder)
        self.output_formats = list(output_formats)
        self.name_to_value: Info = defaultdict(float)
        self.name_to_excluded: dict[str, tuple[str, ...]] = {}
        self._counts: dict[str, int] = defaultdict(int)

    def record(self, key: str, value: Value, exclude: str | tuple[str, ...] | None = None) -> None:
        self.name_to_value[key] = value
        self.name_to_excluded[key] = (exclude,) if isinstance(exclude, str) else exclude or ()

    def record_mean(self, key: str, value: float, exclude: str | tuple[str, ...] | None = None) -> None:
        """As `record`, but keeps the mean of all values since the last `dump`."""
        self._counts[key] += 1
        self.record(key, self.name_to_value[key] + (value - self.name_to_value[key]) / self._counts[key], exclude)

    def dump(self, step: int = 0) -> None:
        for output in self.output_formats:
            output.write(self.name_to_value, self.name_to_excluded, step)
        for collected in (self.name_to_value, self.name_to_excluded, self._counts):
            collected.clear()

    def get_dir(self) -> str | None:
        return self.dir

    def close(self) -> None:
        for output in self.output_formats:
            output.close()


def configure(folder: FilePath | None = None, format_strings: Sequence[str] | None = None) -> Logger:
    """A logger for `set_logger`, with any of stdout, log, csv, json and tensorboard; by default, the first three."""
    place = Path(folder or tempfile.mkdtemp(prefix="knurl-")).absolute()
    makers: dict[str, Callable[[], KVWriter]] = {
        "stdout": HumanOutputFormat,
        "log": lambda: HumanOutputFormat(place / "log.txt"),
        "csv": lambda: CSVOutputFormat(place / "progress.csv"),
        "json": lambda: JSONOutputFormat(place / "progress.json"),
        "tensorboard": lambda: TensorBoardOutputFormat(place),
    }
    names = ["stdout", "log", "csv"] if format_strings is None else format_strings
    if unknown := [name for name in names if name not in makers]:
        raise ValueError(f"no format is named {unknown[0]!r}; expected {', '.join(makers)}")
    place.mkdir(parents=True, exist_ok=True)
    return Logger(place, [makers[name]() for name in names])


def default_logger(verbose: int, tensorboard_log: FilePath | None, name: str, is_new_run: bool) -> Logger:
    """What a model's arguments ask for. Each new run gets the next number after `name`."""
    formats: list[KVWriter] = [HumanOutputFormat()] if verbose else []
    if tensorboard_log is None:
        return Logger(None, formats)
    root = Path(tensorboard_log).absolute()
    endings = [folder.name.removeprefix(f"{name}_") for folder in root.glob("*_*")]
    folder = root / f"{name}_{max((int(text) for text in endings if text.isdecimal()), default=0) + is_new_run}"
    folder.mkdir(parents=True, exist_ok=True)
    return Logger(folder, [*formats, TensorBoardOutputFormat(folder)])
