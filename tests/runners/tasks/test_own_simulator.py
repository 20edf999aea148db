"""A simulator that Knurl cannot save, and that is judged by its own numbers."""

import csv
from pathlib import Path

import pytest
from program import knurl, knurl_json, metrics_of, weights_of
from runs import write

SHOP = {
    "env": {"gym": f"{Path(__file__).with_name('shop.py')}:Shop", "copies": 3},
    "agent": {"type": "ppo", "rollout_steps": 20},
    "optimizer": {"learning_rate": 0.003},
    "train": {"steps": 600},
    "eval": {"every_steps": 60, "episodes": 6},
}


def rows_of(file):
    return list(csv.DictReader(Path(file).read_text().splitlines()))


@pytest.mark.parametrize("changes", [[], ["env.workers=2", "env.wrappers=[stack_frames]"]])
def test_open_episodes_are_played_again_so_that_resuming_is_exact(changes):
    command = ["train", write(SHOP), "eval.every_steps=0", *changes]
    knurl(*command, "--out", "whole")
    for steps in (3, 51, 54, 333, 600):
        assert "starts new episodes" not in knurl(*command, f"train.steps={steps}", "--out", "run").stderr
    assert weights_of("run") == weights_of("whole")


def test_an_environment_that_does_not_repeat_itself_starts_new_episodes():
    command = ["train", write(SHOP), "env.options.is_seeded=false", "--out", "run"]
    knurl(*command, "train.steps=30")
    assert "did not repeat its open episodes" in knurl(*command, "train.steps=90").stderr


def test_best_is_chosen_by_the_environments_own_number():
    command = ["train", write(SHOP), "eval.best_by=info/late", "--out", "run"]
    assert "eval.best_is" in knurl(*command, status=2).stderr
    assert knurl_json(*command, "eval.best_is=lowest")["best_is"] == "lowest"
    late = {line["step"]: line["eval/info/late"] for line in metrics_of("run") if "eval/info/late" in line}
    assert late[knurl_json("eval", "run")["step"]] == min(late.values()) < max(late.values())


def test_a_random_policy_plays_the_same_episodes_and_each_has_a_row():
    config = write({**SHOP, "env": {**SHOP["env"], "log_info": ["late", "first"]}})
    knurl("train", config, "train.steps=3000", "eval.every_steps=0", "--out", "run")
    trained = knurl_json("eval", "run", "--episodes", 30, "--episodes-out", "trained.csv")["metrics"]
    random = knurl_json("eval", config, "--policy", "random", "--episodes", 30, "--episodes-out", "random.csv")
    assert random == knurl_json("eval", "run", "--policy", "random", "--episodes", 30)
    assert random["metrics"]["mean_return"] / trained["mean_episode_steps"] == pytest.approx(1 / 3, abs=0.07)
    assert trained["mean_return"] > 1.5 * random["metrics"]["mean_return"]

    rows = rows_of("trained.csv")
    assert list(rows[0]) == ["seed", "return", "length", "info/first", "info/late"]
    assert sum(float(row["info/late"]) for row in rows) / 30 == pytest.approx(trained["info/late"])
    assert all(int(row["seed"]) % 2**31 % 1000 == float(row["info/first"]) for row in rows)
    assert [(row["seed"], row["length"]) for row in rows_of("random.csv")] == [
        (row["seed"], row["length"]) for row in rows
    ]

    Path("mine.csv").write_text("a,b\n")
    knurl("eval", "run", "--episodes-out", "mine.csv", status=2)
    assert Path("mine.csv").read_text() == "a,b\n"
