"""What the shortest config gets, and what its score is set beside."""

from datetime import date, timedelta
from pathlib import Path

import numpy as np
import pytest
import yaml
from models import bars, fields, insects, numbers, predict, train, weights, write_table
from program import knurl, knurl_json
from sklearn import datasets, metrics
from sklearn.linear_model import Ridge


def shortest(data, task="classifier", *words):
    Path("short.yaml").write_text(yaml.safe_dump({"task": task, "data": data}))
    return knurl_json("train", "short.yaml", "--out", "run", "--restart", *words)


def saved_config():
    return yaml.safe_load(Path("run/config.yaml").read_text())


def test_a_public_table_in_its_own_units_is_learned_with_no_warning():
    inputs, targets = datasets.load_diabetes(return_X_y=True, scaled=False)
    header, rows = [*"abcdefghij", "target"], np.c_[inputs, targets].tolist()
    data = {"train": write_table("a.csv", [header, *rows[:330]]), "test": write_table("b.csv", [header, *rows[330:]])}
    result = shortest(data, "regressor")
    assert not result.get("warnings")
    assert result["metrics"]["r2"] > Ridge().fit(inputs[:330], targets[:330]).score(inputs[330:], targets[330:]) - 0.1
    mean = np.full(112, fields()["target"]["fill"][0])
    assert result["baseline"]["name"] == "mean"
    assert result["baseline"]["metrics"]["r2"] == pytest.approx(metrics.r2_score(targets[330:], mean), abs=1e-5)


@pytest.mark.parametrize("rare", ["fraud", "theft"])
def test_a_rare_class_gets_its_recall_and_average_precision_beside_the_majority(rare):
    draw = np.random.default_rng(0)
    for name in ("a.csv", "b.csv"):
        is_rare = draw.random(400) < 0.1
        rows = zip(draw.normal(2 * is_rare), np.where(is_rare, rare, "honest"), strict=True)
        write_table(name, [["x", "label"], *rows])
    result = train({"train": "a.csv", "test": "b.csv"})
    chances = numbers(predict("b.csv"), f"p_{rare}")[:, 0]
    assert result["metrics"]["recall"] == pytest.approx(metrics.recall_score(is_rare, chances > 0.5))
    assert result["metrics"]["average_precision"] == pytest.approx(metrics.average_precision_score(is_rare, chances))
    assert result["baseline"]["name"] == "majority"
    assert result["baseline"]["metrics"]["accuracy"] == pytest.approx(1 - is_rare.mean())
    assert result["baseline"]["metrics"]["average_precision"] == pytest.approx(is_rare.mean())


def test_what_a_config_names_is_kept():
    data = {"train": write_table("a.csv", insects()), "target": "kind"}
    assert shortest(data, "classifier", "train.steps=7")["steps"] == 7
    assert "ramps" in fields()["mass"]
    shortest({**data, "transforms": []}, "classifier", "train.steps=7")
    assert fields()["mass"]["transforms"] == ""
    shortest(data, "classifier", "train.steps=7", "net.layers=[dense: {units: 5}]")
    assert fields()["mass"]["transforms"] == "standardize;"
    assert sorted(weights()) == ["dense_0.bias", "dense_0.weight", "head.bias", "head.weight"]


def test_pictures_are_scaled_and_trained_for_long_enough_unless_the_net_is_named():
    for name, array in zip(("x", "y"), bars(), strict=True):
        np.save(name, array)
    data = {"train": "x.npy", "labels": "y.npy", "validation": 0}
    result = shortest(data)
    assert (result["steps"], result["metrics"]["accuracy"]) == (1000, 1)
    assert fields()["features"]["transforms"] == "standardize;"
    assert shortest(data, "classifier", "net.layers=[flatten]")["steps"] == 10
    assert fields()["features"]["transforms"] == ""


@pytest.mark.parametrize("backend", ["fused", pytest.param("torch", marks=pytest.mark.parts("backend_torch"))])
def test_an_ensemble_gives_the_mean_of_members_that_each_learned(backend):
    x = np.random.default_rng(0).normal(size=(100, 2))
    write_table("a.csv", [["a", "b", "target"], *np.c_[x, x @ [2, -1]].tolist()])
    net = {"layers": [{"dense": {"name": "one", "units": 4, "activation": "tanh"}}], "ensemble": 3}
    data = {"train": "a.csv", "validation": 0, "transforms": []}
    train(data, "regressor", net=net, train={"steps": 300}, run={"backend": backend, "threads": 1})
    held = weights()
    members = [
        np.tanh(x @ held[f"{at}one.weight"].T + held[f"{at}one.bias"]) @ held[f"{at}head.weight"].T
        + held[f"{at}head.bias"]
        for at in ("", "ensemble/1.", "ensemble/2.")
    ]
    assert np.allclose(numbers(predict("a.csv"), "prediction"), np.mean(members, 0), atol=1e-5)
    assert all(metrics.r2_score(x @ [2, -1], member) > 0.95 for member in members)
    assert np.std(members, 0).mean() > 0.01


def test_the_saved_config_has_the_budget_that_was_chosen():
    first = shortest({"train": write_table("a.csv", insects()), "target": "kind"}, "classifier", "net.layers=[flatten]")
    assert saved_config()["train"]["epochs"] == 500
    again = knurl_json("train", "run/config.yaml", "--out", "again")
    assert (again["steps"], again["metrics"]) == (first["steps"], first["metrics"])


def test_a_stopped_run_of_the_default_ensemble_goes_on_to_the_same_weights():
    data = {"train": write_table("a.csv", insects()), "target": "kind"}
    shortest(data, "classifier", "train.steps=40")
    whole = weights()
    assert saved_config()["net"]["ensemble"] == 4
    shortest(data, "classifier", "train.steps=16")
    knurl("train", "short.yaml", "--out", "run", "train.steps=40")
    assert all((weights()[name] == array).all() for name, array in whole.items())


def test_a_date_gives_calendar_features_and_a_blank_is_a_value_of_its_own():
    days = [date(2024, 2, 20) + timedelta(i) for i in range(20)]
    rows = [[f"{day} 06:32", "pool" if i < 2 else "", i if i % 2 else "", i % 2] for i, day in enumerate(days)]
    write_table("a.csv", [["day", "extra", "size", "label"], *rows])
    train({"train": "a.csv", "validation": 0, "missing": "impute", "transforms": []}, net={"layers": ["flatten"]})
    expected = [
        [(day - date(2000, 1, 1)).days, day.day, day.month + (day.day - 1) / 32, day.weekday(), 6.5]
        + ([0, 1] if i < 2 else [1, 0])
        + ([i, 0] if i % 2 else [10, 1])
        for i, day in enumerate(days)
    ]
    assert numbers(predict("a.csv", "--outputs", "flatten_0"), "flatten").tolist() == expected
