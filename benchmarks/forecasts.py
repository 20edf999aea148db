"""Knurl's shortest forecasting config against repeating the last value, on ETTh1's oil temperature."""

import argparse
import json
import subprocess
import tempfile
from pathlib import Path

from measure import KNURL


def errors(table: Path, horizon: int, seed: int, words: list[str]) -> tuple[float, float]:
    """The RMSE on the test rows, which are the last tenth: Knurl's, and the last value's."""
    data = {"train": str(table.resolve()), "target": "OT", "window": 24, "horizon": horizon}
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "series.yaml").write_text(json.dumps({"task": "regressor", "seed": seed, "data": data}))
        command = [str(KNURL), "train", "series.yaml", *words, "--json", "--quiet"]
        result = json.loads(subprocess.run(command, cwd=folder, check=True, stdout=subprocess.PIPE).stdout)
    return result["metrics"]["rmse"], result["baseline"]["metrics"]["rmse"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", type=Path, help="ETTh1.csv")
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("overrides", nargs="*")
    options = parser.parse_intermixed_args()

    print("hours ahead  last value  Knurl's RMSE for each seed")
    for horizon in (1, 24):
        runs = [errors(options.table, horizon, 10_000 + seed, options.overrides) for seed in range(options.seeds)]
        print(f"{horizon:11} {runs[0][1]:11.3f} ", *(f"{ours:.3f}" for ours, _ in runs), flush=True)


if __name__ == "__main__":
    main()
