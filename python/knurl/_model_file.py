"""What `save` writes: a zip file of knurl.json, model.safetensors and training.safetensors. None holds code."""

import io
import json
import zipfile
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import BinaryIO

import numpy as np

from knurl import _core
from knurl._learner import plain
from knurl._policy_kwargs import as_data
from knurl._spaces import from_data, to_data
from knurl._types import Arrays, FilePath, Info, Space, Value
from knurl.common.noise import NormalActionNoise, OrnsteinUhlenbeckActionNoise

FORMAT = 1
SCHEDULE_POINTS = 1001
MOST_BYTES = 1 << 30


@dataclass
class Saved:
    agent: str
    arguments: Info
    observation_space: Space
    action_space: Space
    has_masks: bool
    num_timesteps: int
    weights: Arrays
    training: Arrays = field(default_factory=dict)


@dataclass
class Unsaved:
    """Stands for an argument that was code. A model that has one predicts, but does not learn."""

    was: str


@dataclass
class Tabulated:
    """A schedule, by its values at evenly spaced shares of training."""

    values: list[float]

    def __call__(self, progress_remaining: float) -> float:
        return float(np.interp(progress_remaining, np.linspace(0, 1, len(self.values)), self.values))


def noise_from(fields: Info) -> Value:
    if "_theta" not in fields:
        return NormalActionNoise(fields["_mu"], fields["_sigma"])
    return OrnsteinUhlenbeckActionNoise(*(fields[name] for name in ("_mu", "_sigma", "_theta", "_dt", "initial_noise")))


def packed(name: str, value: Value) -> Info:
    if isinstance(value, Unsaved):
        return {"unsaved": value.was}
    if name == "action_noise" and value is not None:
        if type(value) not in (NormalActionNoise, OrnsteinUhlenbeckActionNoise):
            return {"unsaved": type(value).__name__}
        return {"noise": {key: part for key, part in vars(value).items() if key != "_dtype"}}
    if callable(value):
        return {"schedule": [float(value(float(left))) for left in np.linspace(0, 1, SCHEDULE_POINTS)]}
    if isinstance(value, Path):
        return {"value": str(value)}
    return {"value": as_data(value) if name == "policy_kwargs" else value}


def unpacked(data: Info) -> Value:
    ((kind, value),) = data.items()
    makers: Info = {"unsaved": Unsaved, "noise": noise_from, "schedule": Tabulated}
    return value if kind == "value" else makers[kind](value)


def write_file(path: FilePath | BinaryIO, ending: str, content: bytes) -> None:
    """A name with no ending gets `ending`."""
    if not isinstance(path, str | PathLike):
        path.write(content)
        return
    file = Path(path) if Path(path).suffix else Path(f"{Path(path)}{ending}")
    file.parent.mkdir(parents=True, exist_ok=True)
    _core.replace_file(file, content)


def read_file(path: FilePath | BinaryIO, ending: str) -> bytes:
    if not isinstance(path, str | PathLike):
        if path.seekable():
            path.seek(0)
        return path.read()
    with_ending = Path(f"{Path(path)}{ending}")
    return (with_ending if with_ending.is_file() and not Path(path).is_file() else Path(path)).read_bytes()


def members_of(content: bytes) -> dict[str, bytes]:
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        if sum(member.file_size for member in archive.infolist()) > MOST_BYTES:
            raise ValueError("it unpacks to more than 1 GiB")
        return {name: archive.read(name) for name in archive.namelist()}


def to_bytes(saved: Saved) -> bytes:
    data = {
        "format": FORMAT,
        "agent": saved.agent,
        "arguments": {name: packed(name, value) for name, value in saved.arguments.items()},
        "observation_space": to_data(saved.observation_space),
        "action_space": to_data(saved.action_space),
        "has_masks": saved.has_masks,
        "num_timesteps": saved.num_timesteps,
    }
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        archive.writestr("knurl.json", json.dumps(data, default=plain), zipfile.ZIP_DEFLATED)
        archive.writestr("model.safetensors", _core.to_safetensors(saved.weights))
        archive.writestr("training.safetensors", _core.to_safetensors(saved.training))
    return content.getvalue()


def from_members(members: dict[str, bytes]) -> Saved:
    data = json.loads(members["knurl.json"])
    if data["format"] > FORMAT:
        raise ValueError(f"its format is {data['format']}, from a newer Knurl")
    return Saved(
        data["agent"],
        {name: unpacked(value) for name, value in data["arguments"].items()},
        from_data(data["observation_space"]),
        from_data(data["action_space"]),
        bool(data["has_masks"]),
        int(data["num_timesteps"]),
        _core.from_safetensors(members["model.safetensors"]),
        _core.from_safetensors(members["training.safetensors"]),
    )
