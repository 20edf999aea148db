import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from devices import ON_CARD, ONLY_HERE, gap, on
from models import bars, insects, write_config, write_table
from PIL import Image
from program import KNURL, ROOT, knurl, require, run, weights_of
from runs import AGENT, CONTROL, PICTURES, write
from safetensors.numpy import load_file
from test_layer_exports import NETS

# Adam turns the rounding in a gradient of zero, such as a bias has before batch norm, into whole steps.
SGD = "optimizer={type: sgd, momentum: 0.9, learning_rate: 0.01}"
EARLY = "agent.warmup_steps=40"
AGENTS = {
    "dqn": (AGENT, ["agent.type=dqn", EARLY, "optimizer={type: adam, clip_norm: 1}"]),
    "ddqn": (AGENT, [EARLY, "memory.type=prioritized"]),
    "rainbow": (AGENT, ["agent.type=rainbow", "agent.distribution.v_max=100", EARLY]),
    "pqn": (
        {"env": {"id": "CartPole-v1", "copies": 4}},
        ["agent={type: pqn, rollout_steps: 4}", "train.batch_size=16"],
    ),
    "ppo": (CONTROL, ["agent={type: ppo, rollout_steps: 8, passes: 2}"]),
    "recurrent": (CONTROL, ["agent={type: ppo, rollout_steps: 8, passes: 1}", "net.layers=[{lstm: {units: 5}}]"]),
    "sac": (CONTROL, ["agent={type: sac, learn_every_steps: 4}", EARLY]),
    "td3": ({**CONTROL, "exploration": None}, ["agent={type: td3, learn_every_steps: 4}", EARLY]),
}


def boxes():
    rows = [["file", "label", "xmin", "ymin", "xmax", "ymax"]]
    for i, picture in enumerate(bars(12)[0]):
        Image.fromarray(picture).save(f"{i}.png")
        rows.append([f"{i}.png", i % 2, 1, 2, 5 + i % 3, 7])
    return write_table("boxes.csv", rows)


def table():
    return write_table("insects.csv", insects())


TASKS = {
    "classifier": lambda: write_config({"train": table(), "target": "kind"}),
    "regressor": lambda: write_config({"train": table(), "target": "mass"}, "regressor"),
    "autoencoder": lambda: write_config({"train": table()}, "autoencoder"),
    "detector": lambda: write_config({"train": boxes()}, "detector"),
    "pictures": lambda: write(PICTURES),
}


def train(file, *words, out, env=None):
    device = ["run.device=cuda"] if env else ["run.device=cpu"]
    command = ["train", file, "run.backend=torch", "train.epochs=null", *words, *device, "--out", out, "--json"]
    return json.loads(knurl(*command, env=env).stdout)


def check(file, *words, steps):
    """It trains half way on the device, and goes on there and on the CPU."""
    device = on("torch_device")
    half, whole = (f"train.steps={count}" for count in (steps // 2, steps))
    train(file, *words, half, out="cpu")
    assert train(file, *words, whole, out="cpu")["updates"] > 2
    train(file, *words, half, out="gpu", env=device)
    shutil.copytree("gpu", "moved")
    assert train(file, *words, whole, out="gpu", env=device)["device"] == "cuda:0"
    train(file, *words, whole, out="moved")
    assert max(gap("gpu", "cpu"), gap("moved", "cpu")) < 1e-4
    for name in ("gpu", "cpu"):
        knurl("export", name, "--format=safetensors", "--checkpoint=last", "--out", f"{name}.safetensors")
    ours, theirs = load_file("gpu.safetensors"), load_file("cpu.safetensors")
    assert all(np.allclose(ours[name], theirs[name], 1e-3, 1e-4) for name in theirs)


@pytest.mark.parametrize("name", AGENTS)
def test_an_agent_trains_resumes_and_exports_as_on_the_cpu(name):
    config, words = AGENTS[name]
    check(write(config), SGD, *words, "eval={every_steps: 0, episodes: 1}", "env.max_episode_steps=20", steps=128)


@pytest.mark.parametrize("name", TASKS)
def test_a_task_trains_resumes_and_exports_as_on_the_cpu(name):
    check(TASKS[name](), SGD, "train.patience=null", steps=24)


@pytest.mark.parametrize("name", NETS)
def test_each_layer_trains_as_on_the_cpu(name):
    shape, layers = NETS[name]
    draw = np.random.default_rng(0)
    np.save(
        "x.npy", (draw.integers(0, 5, (9, *shape)) if name == "ids" else draw.normal(size=(9, *shape))).astype("f4")
    )
    np.save("y.npy", draw.normal(size=(9, 3)).astype("f4"))
    file = write_config({"train": "x.npy", "labels": "y.npy", "validation": 0}, "regressor", net={"layers": layers})
    train(file, SGD, "train.steps=6", out="cpu")
    train(file, SGD, "train.steps=6", out="gpu", env=on("torch_device"))
    assert gap("gpu", "cpu") < 1e-4


@pytest.mark.parametrize("precision", ["tf32", "bf16"])
def test_a_lower_precision_stays_close(precision):
    file = write(PICTURES)
    train(file, "train.steps=8", out="whole", env=on("torch_device"))
    train(file, "train.steps=8", f"run.precision={precision}", out="low", env=on("torch_device"))
    assert gap("low", "whole") < 0.05
    assert precision == "tf32" or weights_of("low") != weights_of("whole")


@ONLY_HERE
@pytest.mark.parametrize("name", ["classifier", "pictures"])
def test_a_supervised_update_never_waits_and_is_soon_one_graph(name):
    rarely = ["train={summary_every_steps: 1000, checkpoint_every_steps: 0, patience: null}", "eval.every_steps=1000"]
    for steps in (4, 40):
        device = on("torch_device", device_waits=f"{steps}.txt")
        train(TASKS[name](), *rarely, "optimizer.clip_norm=1", f"train.steps={steps}", out=str(steps), env=device)
    (few_waits, few_replays), (waits, replays) = (map(int, Path(f"{n}.txt").read_text().split()) for n in (4, 40))
    assert waits == few_waits > 0
    assert replays - few_replays >= 20


@ONLY_HERE
def test_a_missing_move_to_the_device_fails():
    device = on("torch_device", device_skipped=3)
    assert "mixes devices" in knurl("train", TASKS["classifier"](), "run.device=cuda", env=device, status=1).stderr


def test_each_rank_takes_its_own_gpu():
    require("mpirun", parts=["mpi"])
    allowed = {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1"}
    command = ["mpirun", "--oversubscribe", "-n", 2, KNURL, "train", TASKS["classifier"](), SGD, "run.backend=torch"]
    run(*command, "--out", "cpu", env={**os.environ, **allowed})
    run(*command, "run.device=cuda", "--out", "gpu", env={**on("torch_device", shim_gpus=2), **allowed})
    assert gap("gpu", "cpu") < 1e-4
    second = on("torch_device", shim_gpus=2) | {"OMPI_COMM_WORLD_LOCAL_RANK": "1"}
    assert ON_CARD or train(ROOT / "configs/xor.yaml", "train.steps=1", out="one", env=second)["device"] == "cuda:1"
