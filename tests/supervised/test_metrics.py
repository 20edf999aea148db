"""Each metric against scikit-learn's, on the predictions that the program gives."""

import numpy as np
import pytest
from models import KINDS, insects, numbers, predict, refusal, train, write_table
from sklearn import metrics
from sklearn.utils import compute_sample_weight

AVERAGED = [
    {kind: {"average": average, "name": f"{kind} {average}"}}
    for kind in ("precision", "recall", "f1")
    for average in ("macro", "micro", "weighted")
]
ALL = ["accuracy", "precision", "recall", "f1", "auc", "confusion_matrix", *AVERAGED]


def split_files(rows):
    """101 test rows, so that the last batch is short."""
    return {"train": write_table("train.csv", rows[:-101]), "test": write_table("test.csv", [rows[0], *rows[-101:]])}


def check_counts(found, truth, chosen, usual, **options):
    assert found["accuracy"] == pytest.approx(metrics.accuracy_score(truth, chosen))
    assert 0.2 < found["accuracy"] < 1
    for kind in ("precision", "recall", "f1"):
        score = getattr(metrics, f"{kind}_score")
        assert found[kind] == pytest.approx(score(truth, chosen, average=usual, zero_division=0, **options))
        for average in ("macro", "micro", "weighted"):
            assert found[f"{kind} {average}"] == pytest.approx(score(truth, chosen, average=average, zero_division=0))


@pytest.mark.parametrize("backend", ["fused", "torch"])
def test_several_classes(backend):
    rows = insects(300)
    data = {**split_files(rows), "target": "kind", "transforms": "standardize"}
    found = train(data, metrics=[*ALL, {"top_k": {"k": 2}}], run={"backend": backend})["metrics"]
    truth, answers = [row[3] for row in rows[-101:]], predict("test.csv")
    chosen, chances = [row["prediction"] for row in answers], numbers(answers, "p_")
    check_counts(found, truth, chosen, "macro")
    assert found["confusion_matrix"] == metrics.confusion_matrix(truth, chosen, labels=KINDS).tolist()
    assert found["auc"] == pytest.approx(metrics.roc_auc_score(truth, chances, multi_class="ovr"))
    assert found["top_k"] == pytest.approx(metrics.top_k_accuracy_score(truth, chances, k=2))
    assert found["loss"] == pytest.approx(metrics.log_loss(truth, chances), rel=1e-5)


@pytest.mark.parametrize(("loss", "parameters"), [("auto", 6), ("sigmoid_cross_entropy", 3)])
def test_two_classes_with_tied_scores_and_balanced_weights(loss, parameters):
    draw = np.random.default_rng(0)
    rows = [["a", "b", "label"], *([a, b, int(a + b + draw.normal() > 4)] for a, b in draw.integers(0, 4, (101, 2)))]
    data = {"train": write_table("all.csv", rows), "validation": 0, "class_weights": "balanced"}
    result = train(data, metrics=ALL, loss=loss, net={"layers": []}, train={"steps": 300})
    found, truth, answers = result["metrics"], [row[2] for row in rows[1:]], predict("all.csv")
    assert result["parameters"] == parameters
    check_counts(found, truth, [int(row["prediction"]) for row in answers], "binary")
    assert found["auc"] == pytest.approx(metrics.roc_auc_score(truth, numbers(answers, "p_1")))
    weighted = metrics.log_loss(truth, numbers(answers, "p_"), sample_weight=compute_sample_weight("balanced", truth))
    assert found["loss"] == pytest.approx(weighted, rel=1e-5)


def test_a_class_that_is_neither_there_nor_chosen_has_no_score():
    rows = [["x", "label"], *([x, int(x > 4) if x != 2 else 1] for x in list(range(10)) * 10)]
    data = {"train": write_table("all.csv", rows), "validation": 0, "classes": 4}
    found = train(data, metrics=ALL, net={"layers": []}, train={"steps": 500})["metrics"]
    check_counts(found, [row[1] for row in rows[1:]], [int(row["prediction"]) for row in predict("all.csv")], "macro")


def test_several_labels():
    draw = np.random.default_rng(0)
    inputs = draw.normal(size=(400, 2))
    flags = (inputs @ [[1, 0, 1], [0, 1, 1]] + draw.normal(0, 0.5, (400, 3)) > 0).astype(int)
    rows = [["x", "y", "a", "b", "c"], *([*x, *y] for x, y in zip(inputs, flags, strict=True))]
    found = train({**split_files(rows), "target": ["a", "b", "c"]}, metrics=ALL)["metrics"]
    truth, answers = flags[-101:], predict("test.csv")
    chosen = np.array([[name in row["prediction"].split("|") for name in "abc"] for row in answers])
    check_counts(found, truth, chosen, "macro")
    assert found["auc"] == pytest.approx(metrics.roc_auc_score(truth, numbers(answers, "p_")))
    assert found["confusion_matrix"] == metrics.multilabel_confusion_matrix(truth, chosen).reshape(3, 4).tolist()


@pytest.mark.parametrize("targets", [["mass"], ["mass", "length"]])
def test_errors_are_in_the_targets_units(targets):
    rows = insects(300)
    data = {**split_files(rows), "target": targets, "transforms": "standardize"}
    found = train(data, "regressor", metrics=["mse", "rmse", "mae", "r2"])["metrics"]
    truth = np.array([[float(row[rows[0].index(name)]) for name in targets] for row in rows[-101:]])
    answers = numbers(predict("test.csv"), "prediction")
    assert found["mse"] == pytest.approx(metrics.mean_squared_error(truth, answers), rel=1e-5)
    assert found["rmse"] == pytest.approx(metrics.root_mean_squared_error(truth, answers), rel=1e-5)
    assert found["mae"] == pytest.approx(metrics.mean_absolute_error(truth, answers), rel=1e-5)
    assert found["r2"] == pytest.approx(metrics.r2_score(truth, answers), rel=1e-5)
    assert 60 < found.get("rmse/mass", found["rmse"]) < 100


@pytest.mark.parametrize(
    ("sections", "cause"),
    [
        ({"metrics": ["rmse"]}, "metrics.0: found rmse, which needs a regressor"),
        ({"metrics": ["f1", "f1"]}, "the name 'f1' is taken"),
        ({"metrics": [{"custom": {"use": "mine"}}]}, "no metric of its own named 'mine'"),
        ({"eval": {"best_by": "auc"}}, "eval.best_by: found 'auc', which is not among the metrics"),
        ({"loss": "huber"}, "loss: found huber; classes need"),
        ({"env": {"id": "CartPole-v1"}}, "env: only an agent has it"),
    ],
)
def test_what_does_not_suit_the_task_is_refused(sections, cause):
    assert cause in refusal({"train": write_table("all.csv", insects()), "target": "kind"}, **sections)
