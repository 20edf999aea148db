"""Runs to break off, and what must be the same once they have ended."""

import json
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import yaml
from models import bars
from program import KNURL
from tensorboard.backend.event_processing.event_file_loader import LegacyEventFileLoader

AGENT = {
    "env": {"id": "CartPole-v1", "copies": 4, "wrappers": ["normalize_observations", {"stack_frames": {"frames": 2}}]},
    "agent": {"type": "ddqn", "n_step": 3, "warmup_steps": 100, "learn_every_steps": 3, "target_sync_steps": 101},
    "memory": {"capacity": 700},
    "exploration": {"epsilon": {"decay": "linear", "start": 1, "end": 0.1, "steps": 2000}},
    "optimizer": {"learning_rate": {"decay": "cosine", "start": 0.003, "end": 0.0001, "steps": 3000}},
    "train": {"steps": 3000, "batch_size": 16, "checkpoint_every_steps": 130, "summary_every_steps": 100},
    "eval": {"every_steps": 250, "episodes": 3},
}
CONTROL = {
    "env": {"id": "Pendulum-v1", "copies": 4, "wrappers": ["normalize_observations", "normalize_rewards"]},
    "exploration": {"type": "sample", "correlation": 0.5},
    "net": {"layers": [{"dense": {"units": 16, "activation": "tanh"}}]},
    "train": AGENT["train"],
    "eval": AGENT["eval"],
}
PICTURES = {
    "task": "classifier",
    "data": {
        "train": "x.npy",
        "labels": "y.npy",
        "validation": 0.2,
        "test": 0.1,
        "transforms": ["standardize"],
        "augment": ["flip_left_right", {"crop": {"padding": 1}}, "noise"],
    },
    "net": {"layers": [{"conv2d": {"filters": 3, "activation": "relu"}}, "batch_norm", "dropout"]},
    "optimizer": {"type": "sgd", "momentum": 0.9, "learning_rate": {"decay": "linear", "start": 0.01, "epochs": 30}},
    "train": {"epochs": 30, "batch_size": 10, "checkpoint_every_steps": 7, "summary_every_steps": 5},
    "run": {"threads": 1},
}


def write(config, name="config.yaml"):
    if config.get("task") == "classifier":
        for file, array in zip(("x.npy", "y.npy"), bars(95), strict=True):
            np.save(file, array)
    Path(name).write_text(yaml.safe_dump(config))
    return name


def events_of(run):
    """Every record, as it is in the files."""
    files = sorted(Path(run).glob("events.out.tfevents.*"))
    return [event for file in files for event in LegacyEventFileLoader(str(file)).Load()]


def outcome_of(run):
    values = [(event.step, value) for event in events_of(run) for value in event.summary.value]
    result = json.loads(Path(run, "result.json").read_text())
    left_out = ("run_dir", "train_seconds", "warnings")
    names = ["last/model.safetensors", "last/state.safetensors", "best/model.safetensors", "../metrics.jsonl"]
    return {
        **{name: Path(run, "checkpoints", name).read_bytes() for name in names},
        "result": {key: value for key, value in result.items() if key not in left_out},
        "scalars": [
            (step, value.tag, value.simple_value)
            for step, value in values
            if value.HasField("simple_value") and value.tag != "steps_per_second"
        ],
    }


def step_of(run, checkpoint="last"):
    return json.loads(Path(run, "checkpoints", checkpoint, "state.json").read_text())["step"]


@contextmanager
def started(*words, env=None):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([KNURL, *map(str, words)], env=env, **pipes) as process:
        try:
            yield process
        finally:
            process.kill()


def wait_for(condition, process):
    """Or until the process has ended."""
    while process.poll() is None and not condition():
        time.sleep(0.0002)
