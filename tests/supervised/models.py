"""Made-up data, and training and predicting on it through the program."""

import csv
import io
import json
from pathlib import Path

import numpy as np
import yaml
from PIL import Image
from program import knurl, knurl_json
from safetensors.numpy import load_file

KINDS = ["ant", "bee", "cricket"]


def insects(count=120, seed=0):
    """A header and rows: two numbers, a category and a label."""
    draw = np.random.default_rng(seed)
    rows = [["length", "mass", "home", "kind"]]
    for kind in draw.integers(0, 3, count):
        length, mass = draw.normal(10 + 3 * kind, 1.5), draw.normal(1000 + 200 * (kind == 1), 80)
        rows.append([f"{length:.2f}", f"{mass:.1f}", str(draw.choice(["dry soil", "wood"])), KINDS[kind]])
    return rows


def text_of(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\n", **dialect}).writerows(rows)
    return text.getvalue()


def write_table(name, rows, **dialect):
    Path(name).write_bytes(text_of(rows, **dialect).encode())
    return str(name)


def bars(count=60, seed=0, size=8):
    """Gray pictures and labels: 0 has a bright row, and 1 a bright column."""
    draw = np.random.default_rng(seed)
    pictures, labels = draw.integers(0, 60, (count, size, size), dtype=np.uint8), np.arange(count, dtype=np.uint8) % 2
    for picture, label in zip(pictures, labels, strict=True):
        (picture.T if label else picture)[draw.integers(size)] = 255
    return pictures, labels


def encoded(picture, kind="png"):
    out = io.BytesIO()
    Image.fromarray(picture).save(out, kind)
    return out.getvalue()


def write_config(data, task="classifier", **sections):
    config = {"task": task, "data": data, "train": {"epochs": 3, "batch_size": 16}, "run": {"threads": 1}, **sections}
    Path("model.yaml").write_text(yaml.safe_dump({"optimizer": {"learning_rate": 0.01}, **config}))
    return "model.yaml"


def train(data, task="classifier", out="run", **sections):
    return knurl_json("train", write_config(data, task, **sections), "--out", out, "--restart")


def refusal(data, task="classifier", **sections):
    message = knurl("train", write_config(data, task, **sections), "--out", "refused", status=2).stderr
    assert not Path("refused").exists()
    return message


def predict(rows, *words, run="run"):
    return list(csv.DictReader(io.StringIO(knurl("predict", run, rows, *words).stdout)))


def numbers(rows, prefix):
    return np.array([[float(value) for name, value in row.items() if name.startswith(prefix)] for row in rows])


def weights(run="run", checkpoint="last"):
    return load_file(f"{run}/checkpoints/{checkpoint}/model.safetensors")


def weight_bytes(run="run"):
    return {name: array.tobytes() for name, array in weights(run).items()}


def fields(run="run"):
    """What the checkpoint says of each column."""
    saved = Path(run, "checkpoints/last/model.safetensors").read_bytes()
    header = json.loads(saved[8 : 8 + int.from_bytes(saved[:8], "little")])
    return {field["name"]: field for field in json.loads(header["__metadata__"]["knurl.data"])["fields"]}
