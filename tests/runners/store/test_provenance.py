"""A run knows what it was made from."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from models import insects, predict, train, write_config, write_table
from program import BUILD, contents_of, knurl, knurl_json, metrics_of, weights_of

PLUGINS = BUILD / "lib/knurl/envs"


def project(name, plugin="mountain_car"):
    Path(name).mkdir()
    shutil.copy(PLUGINS / f"{plugin}.so", f"{name}/game.so")
    Path(name, "train.yaml").write_text("env: {plugin: game.so}\nagent: {warmup_steps: 50}\ntrain: {steps: 200}\n")
    return f"{name}/train.yaml"


def coin_flips(count):
    draw = np.random.default_rng(5)
    return [
        [*"abcdefgh", "side"],
        *([*draw.normal(size=8).round(3), draw.choice(["up", "down"])] for _ in range(count)),
    ]


def test_configs_of_one_name_have_their_own_folders():
    first = knurl_json("train", project("one"))["run_dir"]
    before = contents_of(first)
    assert knurl_json("train", project("two", "acrobot"))["run_dir"] != first
    assert "env.plugin" in knurl("train", "two/train.yaml", "train.steps=300", "--out", first, status=2).stderr
    assert contents_of(first) == before


def test_a_project_moves_with_its_runs():
    knurl("train", project("here"), "train.steps=400", "--out", "whole")
    knurl("train", "train.yaml", cwd="here")
    Path("here").rename("there")
    knurl("eval", "there/runs/train")
    assert "Resuming" in knurl("train", "train.yaml", "train.steps=400", cwd="there").stderr
    assert weights_of("there/runs/train") == weights_of("whole")


def test_a_policy_acts_without_its_plugin():
    knurl("train", project("game"), "env.wrappers=[normalize_observations]", "--out", "run")
    np.save("rows.npy", np.random.default_rng(0).normal(size=(20, 2)).astype("f4"))
    before = predict("rows.npy")
    shutil.rmtree("game")
    assert predict("rows.npy") == before
    for out in ("policy.h", "policy.onnx"):
        knurl("export", "run", "--out", out)
        assert Path(out).stat().st_size > 4 * 4000


def test_eval_says_that_the_plugin_has_changed():
    knurl("train", project("game"), "--out", "run")
    assert not knurl_json("eval", "run").get("warnings")
    with Path("game/game.so").open("ab") as file:
        file.write(b"rebuilt")
    assert "env.plugin has changed" in knurl_json("eval", "run")["warnings"][0]


def test_rows_that_were_trained_on_are_never_held_out():
    rows = coin_flips(500)
    memorize = {"train": {"epochs": 150}, "net": {"layers": [{"dense": {"units": 200, "activation": "relu"}}]}}
    data = {"train": write_table("a.csv", rows), "target": "side", "validation": 0, "test": 0.4}
    assert train(data, out="first", **memorize)["splits"]["train"]["accuracy"] > 0.95
    write_table("a.csv", [rows[0], *rows[:1:-1]])
    memorize["net"]["init_from"] = "first"
    again = train({**data, "test": 0.3}, **{**memorize, "train": {"steps": 1}, "optimizer": {"learning_rate": 0}})
    assert again["metrics"]["accuracy"] < 0.65


def test_a_held_out_file_in_the_training_folder_is_left_out():
    Path("all").mkdir()
    write_table("all/a.csv", insects(90))
    result = train({"train": "all", "test": write_table("all/b.csv", insects(40, 1)), "target": "kind"})
    assert {split: scores["rows"] for split, scores in result["splits"].items()} == {
        "train": 81,
        "validation": 9,
        "test": 40,
    }


def test_the_headline_is_from_rows_that_chose_nothing():
    result = train({"train": write_table("a.csv", insects(200)), "target": "kind"})
    assert (result["split"], result["metrics"]["rows"]) == ("test", 20)
    result = train({"train": "a.csv", "target": "kind", "test": 0})
    assert result["split"] == "validation"
    assert "chose the best checkpoint" in json.loads(Path("run/result.json").read_text())["warnings"][-1]


def test_settings_are_ranked_on_validation():
    config = write_config({"train": write_table("a.csv", coin_flips(200)), "target": "side"})
    runs = knurl_json("sweep", config, "matrix={train.batch_size: [3, 5, 8, 13, 21, 34]}", "--out", "runs")["runs"]
    by_split = {s: sorted(runs, key=lambda run, s=s: run["splits"][s]["loss"]) for s in ("validation", "test")}
    assert by_split["validation"] != by_split["test"]
    ranked = [group["scores"][0] for group in knurl_json("compare", "runs")["groups"]]
    assert ranked == [run["metrics"]["loss"] for run in by_split["validation"]]


def test_runs_on_different_data_are_not_pooled():
    config = write_config({"train": write_table("a.csv", insects()), "target": "kind"})
    knurl("sweep", config, "matrix={seed: [0, 1]}", "--out", "runs")
    write_table("a.csv", insects(seed=9))
    assert "would not compare" in knurl("sweep", config, "matrix={seed: [0, 1, 2]}", "--out", "runs", status=2).stderr
    knurl("train", config, "seed=2", "--out", "runs/new")
    assert sorted(len(group["scores"]) for group in knurl_json("compare", "runs")["groups"]) == [1, 2]


def test_loaded_weights_are_the_first_best(config):
    knurl("train", config, "--out", "first")
    knurl("train", config, "net.init_from=first", "--out", "run")
    assert metrics_of("run")[0]["step"] == 0
    assert "eval/mean_return" in metrics_of("run")[0]


@pytest.mark.parametrize("budget", [700, 1900])
def test_beta_reaches_1_at_the_end_of_the_budget(config, budget):
    knurl("train", config, "memory=prioritized", f"train.steps={budget}", "--out", "run")
    assert f"steps: {budget}" in Path("run/config.yaml").read_text().partition("beta:")[2][:90]
