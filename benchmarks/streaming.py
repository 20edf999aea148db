"""Trains one epoch on a 2 GB table and on a tenth of it, and prints each whole process's time and peak memory."""

import argparse
import random
import tempfile
from pathlib import Path

from measure import train

COLUMNS = 20
CONFIG = """
task: classifier
data: {train: table.csv, transforms: [standardize]}
train: {epochs: 1, batch_size: 256}
"""


def make_rows(count: int) -> bytes:
    draw = random.Random(0)
    lines = []
    for _ in range(count):
        numbers = [draw.gauss(0, 1) for _ in range(COLUMNS)]
        label = "yes" if numbers[0] * numbers[1] + numbers[2] > 0 else "no"
        lines.append(",".join([*(f"{number:.6f}" for number in numbers), draw.choice("abcde"), label]) + "\n")
    return "".join(lines).encode()


def measure(folder: Path, rows: bytes, repeats: int) -> float:
    table = folder / "table.csv"
    with table.open("wb") as file:
        file.write(",".join([*(f"x{i}" for i in range(COLUMNS)), "group", "label\n"]).encode())
        for _ in range(repeats):
            file.write(rows)
    (folder / "table.yaml").write_text(CONFIG)
    result, seconds, megabytes = train(folder / "table.yaml")
    size = table.stat().st_size / 1e6
    print(f"{size:6.0f} MB table {seconds:7.1f} s {megabytes:5.0f} MB peak {result['steps']:8,} steps", flush=True)
    return seconds


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    rows = make_rows(103_000)  # 20 MB, which the tables repeat.
    with tempfile.TemporaryDirectory() as folder:
        tenth = measure(Path(folder), rows, 10)
        print(f"Ten times the rows take {measure(Path(folder), rows, 100) / tenth:.1f}x as long")


if __name__ == "__main__":
    main()
