"""The test devices, or with KNURL_ON_CARD=1 a real GPU."""

import os
from pathlib import Path

import numpy as np
import pytest
from program import BUILD, lack, run
from safetensors.numpy import load_file

ON_CARD = bool(os.environ.get("KNURL_ON_CARD"))
PARTS = BUILD / "tests/cuda"
ONLY_HERE = pytest.mark.skipif(ON_CARD, reason="it needs a test device")
ONLY_ON_CARD = pytest.mark.skipif(not ON_CARD, reason="it needs a GPU")


def on(part, **settings):
    """The environment variables that give Knurl that device."""
    if ON_CARD:
        return dict(os.environ)
    if not (PARTS / f"{part}.so").exists():
        lack(f"the test device {part}, which this build lacks")
    env = {**os.environ, "KNURL_CUDA_PART": str(PARTS / f"{part}.so")}
    if part == "checked" and not os.environ.get("KNURL_SANITIZE"):
        runtime = run(os.environ.get("CXX", "c++"), "-print-file-name=libasan.so").stdout.strip()
        env.update(LD_PRELOAD=f"{runtime}:libstdc++.so.6", ASAN_OPTIONS="detect_leaks=0")
    return {**env, **{f"KNURL_{name.upper()}": str(value) for name, value in settings.items()}}


def plugin(name):
    return str(BUILD / f"lib/knurl/envs/{name}.so" if ON_CARD else PARTS / f"{name}.so")


def gap(one, other, file="model"):
    """The greatest difference between two runs' saved numbers, relative to any that is above 1."""
    ours, theirs = (load_file(Path(run, f"checkpoints/last/{file}.safetensors")) for run in (one, other))
    assert ours.keys() == theirs.keys()
    pairs = [(ours[name], theirs[name]) for name in ours if ours[name].dtype.kind == "f" and ours[name].size]
    return max(
        np.max(np.abs(np.nan_to_num(a, nan=1e9) - np.nan_to_num(b)) / np.maximum(np.abs(np.nan_to_num(b)), 1))
        for a, b in pairs
    )
