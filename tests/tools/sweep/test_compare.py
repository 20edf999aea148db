import csv
import io
import json
import shutil
import statistics
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from models import insects, write_config, write_table
from program import knurl, knurl_json
from scipy import stats


def swept(config, matrix, *words):
    return knurl_json("sweep", config, f"matrix={matrix}", *words, "--out", "runs")["runs"]


@pytest.mark.parametrize("seeds", [1, 3, 7, 24])
def test_it_agrees_with_scipy(config, seeds):
    runs = swept(config, f"{{agent.n_step: [1, 9], seed: {{range: {seeds}}}}}")
    groups = knurl_json("compare", "runs", runs[0]["run_dir"])["groups"]
    assert groups[0]["iqm"] >= groups[1]["iqm"]
    for group in groups:
        assert list(group["settings"]) == ["agent.n_step"]
        scores = [
            run["metrics"]["mean_return"] for run in runs if f"={group['settings']['agent.n_step']}-" in run["run_dir"]
        ]
        assert group["scores"] == scores
        assert group["iqm"] == pytest.approx(stats.trim_mean(scores, 0.25), rel=1e-12)
        if seeds == 1:
            assert group["low"] is None
        if seeds == 24:
            draws = np.random.default_rng(0).choice(scores, (20_000, seeds))
            low, high = np.percentile(stats.trim_mean(draws, 0.25, axis=1), [2.5, 97.5])
            assert (group["low"], group["high"]) == pytest.approx((low, high), abs=(high - low) / 10)


def test_steps_to_the_goal_count_runs_that_never_reach_it(config):
    runs = swept(config, "{seed: {range: 5}}")
    for run, scores in zip(runs, [(50, 0), (10, 60), (10, 20), (0, 50), (0, 0)], strict=True):
        lines = [{"step": step, "eval/mean_return": score} for step, score in zip((250, 500), scores, strict=True)]
        Path(run["run_dir"], "metrics.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))
    [group] = knurl_json("compare", "runs", "--goal=50")["groups"]
    assert (group["reached"], group["steps_to_goal"]) == (3, 500)
    assert 0 < group["seconds_to_goal"] <= max(run["train_seconds"] for run in runs) / 2
    [group] = knurl_json("compare", "runs", "--goal=60")["groups"]
    assert (group["reached"], group["steps_to_goal"]) == (1, None)


def test_the_goal_is_the_runs_own_by_default(config):
    runs = swept(config, "{seed: {range: 3}}", "train.stop_at=5")
    [group] = knurl_json("compare", "runs")["groups"]
    assert (group["reached"], group["steps_to_goal"]) == (3, 250)
    assert group["seconds_to_goal"] == statistics.median(run["train_seconds"] for run in runs)


def test_text_stays_text_in_each_form(config):
    Path("game.py").write_text("import gymnasium\ndef make(word):\n    return gymnasium.make('CartPole-v1')")
    words = ["=1+1", "<script>&\u00e9"]
    swept(config, json.dumps({"env.options.word": words}), "env.gym=game.py:make", "train.steps=260", "eval.episodes=1")
    rows = list(csv.DictReader(io.StringIO(knurl("compare", "runs", "--csv", "--svg", "a.svg").stdout)))
    assert {row["env.options.word"] for row in rows} == {"'=1+1", words[1]}
    assert all(float(row["iqm"]) > 0 for row in rows)
    svg = ElementTree.parse("a.svg")
    assert f"env.options.word={words[1]} (n = 1)" in [text.text for text in svg.findall(".//{*}text")]
    assert len(svg.findall(".//{*}polygon")) == len(svg.findall(".//{*}polyline")) == 2
    assert words[1] in knurl("compare", "runs").stdout


def test_damaged_unfinished_and_repeated_runs_are_named_and_hide_no_other(config):
    swept(config, "{seed: {range: 4}}")
    Path("runs/seed=0/config.yaml").write_text("agent: [")
    Path("runs/seed=1/result.json").write_text('{"status": "fini')
    with Path("runs/seed=2/metrics.jsonl").open("a") as log:
        log.write('{"step":9999,"eval/mean_return":99')
    shutil.copytree("runs/seed=3", "runs/copy")
    done = knurl("compare", "runs", "--goal=50000", "--json")
    [group] = json.loads(done.stdout)["groups"]
    assert (group["seeds"], group["unfinished"]) == ([2, 3], 1)
    assert "seed=0/config.yaml" in done.stderr
    assert "repeats another run" in done.stderr
    assert "did you mean 'max_return'" in knurl("compare", "runs", "--metric=max_retrn", status=2).stderr
    assert "does not exist" in knurl("compare", "nothing", status=2).stderr


def test_an_error_is_better_lower_under_any_name_and_a_lone_run_joins_its_sweep():
    data = {"train": write_table("a.csv", insects()), "target": "mass", "transforms": ["standardize"]}
    config = write_config(
        data, "regressor", metrics=[{"type": "mae", "name": "miss"}], eval={"best_by": "miss"}, run={}
    )
    swept(config, "{optimizer.learning_rate: [1e-6, 0.01]}")
    knurl("train", config, "seed=1", "--out", "runs/alone")
    best, worst = knurl_json("compare", "runs", "--goal=1e6")["groups"]
    assert best["iqm"] < worst["iqm"]
    assert (best["seeds"], best["reached"]) == ([0, 1], 2)
