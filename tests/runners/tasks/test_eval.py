import json
import shutil
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from program import FAULTY_PLUGIN, ROOT, STORED, contents_of, knurl, knurl_json, metrics_of
from safetensors.numpy import load_file, save_file


def test_eval_repeats_the_final_evaluation_and_changes_nothing(config):
    result = knurl_json("train", config, "--out", "run")
    before = contents_of("run")
    assert knurl_json("eval", "run")["metrics"] == result["metrics"]
    assert knurl_json("eval", "run", "--seed", "1")["metrics"] != result["metrics"]
    assert knurl_json("eval", "run", "--episodes", "010")["metrics"]["episodes"] == 10
    assert knurl_json("eval", "run", "env.max_episode_steps=3")["metrics"]["max_return"] == 3
    assert contents_of("run") == before


def test_the_weights_play_gymnasiums_cartpole_from_numpy():
    knurl("train", ROOT / "configs/cartpole.yaml", "--out", "run")
    weights = load_file("run/checkpoints/best/model.safetensors")
    env, steps = gymnasium.make("CartPole-v1"), 0
    for episode in range(20):
        values, _ = env.reset(seed=episode)
        ended = [False]
        while not any(ended):
            for layer in ("dense_0", "dense_1"):
                values = np.maximum(weights[f"{layer}.weight"] @ values + weights[f"{layer}.bias"], 0)
            values, _, *ended, _ = env.step(int(np.argmax(weights["head.weight"] @ values + weights["head.bias"])))
            steps += 1
    assert steps / 20 >= 475


def test_weights_that_safetensors_wrote_are_read(config):
    result = knurl_json("train", config, "--out", "run")
    file = "run/checkpoints/best/model.safetensors"
    save_file(load_file(file), file, metadata={"by": "numpy"})
    assert knurl_json("eval", "run")["metrics"] == result["metrics"]


@pytest.mark.parametrize("name", ["format_1", "format_1_wrapped"])
def test_a_run_of_each_format_version_still_opens(name):
    shutil.copytree(STORED / name, "run")
    stored = json.loads(Path("run/result.json").read_text())["metrics"]
    assert knurl_json("eval", "run")["metrics"] == pytest.approx(stored, rel=0.02)
    assert knurl_json("eval", "run", "--checkpoint", "last")["step"] == metrics_of("run")[-1]["step"]


@pytest.mark.parametrize(
    ("override", "cause"),
    [
        ("net.layers.0.dense.activation=tanh", "it belongs to training"),
        ("train.steps=5", "it belongs to training"),
        ("env.plugin=moved.so", "if it has moved, add env.plugin=PATH"),
        (f"env.plugin={FAULTY_PLUGIN}", "it was trained on float32 [4] observations"),
    ],
)
def test_an_override_that_does_not_suit_the_weights_is_refused(config, override, cause):
    knurl("train", config, "--out", "run")
    assert cause in knurl("eval", "run", override, status=2).stderr


def test_an_edited_config_does_not_change_the_net(config):
    knurl("train", config, "net.layers.0.dense.units=3", "--out", "run")
    before = knurl_json("eval", "run")
    shutil.copy(config, "run/config.yaml")
    assert "net.layers.0.dense.units: 3 -> 64" in knurl("eval", "run").stderr
    assert knurl_json("eval", "run")["metrics"] == before["metrics"]


def test_a_damaged_config_is_among_the_warnings_of_eval_and_export(config):
    knurl("train", config, "--out", "run")
    Path("run/config.yaml").write_text("env: [")
    for command in (["eval", "run"], ["export", "run", "--out", "model.safetensors"]):
        assert "config.yaml" in knurl_json(*command)["warnings"][0]


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("state.json", '{"format_version": 99}', "format version is 99"),
        ("state.json", "{", "damaged"),
        ("model.safetensors", "", "too short"),
    ],
)
def test_a_damaged_or_newer_checkpoint_is_refused_by_name(config, name, text, cause):
    knurl("train", config, "--out", "run")
    shutil.rmtree("run/checkpoints/best.previous", ignore_errors=True)
    Path("run/checkpoints/best", name).write_text(text)
    message = knurl("eval", "run", status=2).stderr
    assert name in message
    assert cause in message


def test_what_is_no_run_is_refused():
    assert "nowhere is no run folder" in knurl("eval", "nowhere", status=2).stderr
