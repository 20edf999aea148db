"""Whatever is in a file, Knurl takes it or says that it is wrong. It neither crashes nor blames itself."""

import subprocess
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from mutations import changed_bytes, changed_json
from program import KNURL, knurl, require
from safetensors.numpy import load_file, save


def statuses(file, versions, *words):
    found = Counter()
    for version in versions:
        Path(file).write_bytes(version)
        done = subprocess.run([KNURL, *map(str, words)], capture_output=True, timeout=300, check=False)
        assert done.returncode in (0, 2), (version[:3000], done.stderr)
        found[done.returncode] += 1
    return found


@pytest.mark.parametrize(
    ("file", "words"),
    [
        ("checkpoints/best/state.json", ["export", "run", "--out", "a.h"]),
        ("checkpoints/last/state.json", ["train", "run/config.yaml", "--out", "run"]),
        ("result.json", ["compare", "run"]),
        (".knurl-origin", ["eval", "run", "--episodes=1"]),
    ],
)
def test_a_runs_own_files(config, file, words):
    knurl("train", config, "--out", "run")
    file = Path("run", file)
    assert statuses(file, changed_json(file.read_text(), 80), *words)[0] > 0


def test_demonstrations(config):
    knurl("eval", config, "--policy=random", "--episodes=3", "--record", "seen.safetensors")
    arrays, draw = load_file("seen.safetensors"), np.random.default_rng(0)
    versions = list(changed_bytes(Path("seen.safetensors").read_bytes(), 40))
    for name, array in arrays.items():
        for number in (-1, 0, 2, 2**30):
            changed = array.copy()
            changed.flat[draw.integers(array.size)] = np.array(number).astype(array.dtype)
            versions.append(save(arrays | {name: changed}))
        versions += [save(arrays | {name: other}) for other in (array[1:], array[:0], array[None], array.astype("f8"))]
    brief = ["agent.demonstrations=seen.safetensors", "agent.cloning_updates=2", "train.steps=20", "--restart"]
    found = statuses("seen.safetensors", versions, "train", config, *brief, "--out", "run")
    assert min(found[0], found[2]) > 0


def test_a_mirrors_index(config, monkeypatch):
    require("rclone")
    monkeypatch.setenv("RCLONE_CONFIG_DISK_TYPE", "local")
    address = f"disk:{Path.cwd()}/store"
    knurl("train", config, f"run.mirror={address}", "--out", "run")
    [index] = Path("store").rglob("index.json")
    assert statuses(index, changed_json(index.read_text(), 20), "eval", address, "--episodes=1")[2] > 0
