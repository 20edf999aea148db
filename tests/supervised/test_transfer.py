"""Fine-tuning, and several objectives."""

import numpy as np
import pytest
from models import fields, insects, numbers, predict, refusal, train, weight_bytes, write_config, write_table
from program import knurl, knurl_json, metrics_of

BODY = {"dense": {"name": "body", "units": 8, "activation": "tanh"}}
BLOCK = {"residual": {"name": "block", "layers": [{"dense": {"units": 8}}, "batch_norm", "dropout"]}}


@pytest.fixture
def table(in_empty_folder):
    return {"train": write_table("all.csv", insects()), "target": "kind", "validation": 0, "transforms": "standardize"}


def changed(first, second):
    return {name.rpartition(".")[0] for name in first if first[name] != second[name]}


@pytest.mark.parametrize("backend", ["fused", "torch"])
def test_with_only_the_head_trainable_every_other_tensor_stays_the_same(table, backend):
    layers = [BODY, "layer_norm", BLOCK]
    train(table, net={"layers": layers}, out="base")
    write_table("all.csv", [row[::-1] for row in insects(seed=1)])
    optimizer = {"type": "adamw", "weight_decay": 0.5, "clip_norm": 1}
    net = {"layers": layers, "init_from": "base", "trainable": ["head"]}
    train(table, net=net, optimizer=optimizer, run={"backend": backend})
    assert changed(weight_bytes("base"), weight_bytes()) == {"head"}
    assert list(fields()) == list(fields("base"))
    assert fields()["mass"]["mean"] == fields("base")["mass"]["mean"]


def test_on_the_same_rows_the_split_is_kept_whatever_the_seed(table):
    base = train({**table, "test": 0.3}, out="base")
    tuned = train({**table, "test": 0.3}, net={"init_from": "base"}, seed=5, optimizer={"learning_rate": 0})
    assert tuned["splits"] == base["splits"]
    assert knurl_json("eval", "run")["metrics"] == base["metrics"]


def test_statistics_are_kept_only_for_the_same_column_under_the_same_transforms(table):
    train({**table, "target": "mass"}, "regressor", out="base")
    write_table("all.csv", [["length", "price", "home", "kind"], *insects(seed=1)[1:]])
    train({**table, "target": "price"}, "regressor", net={"init_from": "base"})
    assert fields()["length"]["mean"] == fields("base")["length"]["mean"]
    assert fields()["price"]["mean"] != fields("base")["mass"]["mean"]
    scaled = {**table, "target": "price", "transforms": [{"scale": {"by": 100}}, "standardize"]}
    train(scaled, "regressor", net={"init_from": "base"})
    assert fields()["length"]["mean"][0] > 1000


def test_a_loaded_head_keeps_the_classes_of_an_objective(table):
    objectives = [{"name": "kind"}, {"name": "home", "target": "home"}]
    train(table, objectives=objectives, out="base")
    write_table("all.csv", [[cell.replace("dry soil", "zoo") for cell in row] for row in insects()])
    assert "no output for the label 'zoo'" in refusal(table, objectives=objectives, net={"init_from": "base"})
    assert "none trains the head" in refusal(table, objectives=objectives[1:])


def test_a_new_head_needs_exclude_and_the_report_says_what_was_loaded(table):
    train(table, net={"layers": [BODY, BLOCK]}, out="base")
    write_table("all.csv", [[*row[:3], row[3].replace("bee", "wasp")] for row in insects()])
    net = {"layers": [BODY, "layer_norm"], "init_from": "base/checkpoints/last/model.safetensors"}
    assert "its head has no output for the label 'wasp'; add head to net.exclude" in refusal(table, net=net)
    net |= {"exclude": "head", "trainable": ["he*", "layer_norm_1"]}
    report = knurl("train", write_config(table, net=net), "--out", "run").stderr
    for line in [
        "safetensors: body\n",
        "excluded: head\n",
        "it lacks them: layer_norm_1\n",
        "'block.dense_0'",
        "frozen: body",
    ]:
        assert line in report
    assert weight_bytes()["body.weight"] == weight_bytes("base")["body.weight"]


@pytest.mark.parametrize(
    ("net", "cause"),
    [
        ({"layers": [{"dense": {"name": "body", "units": 9}}]}, "its body.bias is float32 [8], and this net's is"),
        ({"trainable": "haed"}, "net.trainable: found 'haed', which is no layer; did you mean 'head'?"),
        (
            {"layers": [BODY, "layer_norm"], "trainable": "head"},
            "leaves out layer 'layer_norm_1', which init_from does not",
        ),
        ({"exclude": "*"}, "none of its layers is loaded"),
        ({"init_from": "gone"}, "gone: cannot read it"),
    ],
)
def test_weights_that_do_not_fit_are_refused(table, net, cause):
    train(table, net={"layers": [BODY]}, out="base")
    assert cause in refusal(table, net={"layers": [BODY], "init_from": "base", **net})


def test_a_run_cannot_replace_the_weights_that_it_starts_from(table):
    train(table)
    before = weight_bytes()
    message = knurl("train", "model.yaml", "net.init_from=run", "--out", "run", "--restart", status=2).stderr
    assert "is in the run's own folder" in message
    assert weight_bytes() == before


def test_an_agent_is_fine_tuned_too(config):
    knurl("train", config, "--out", "base", "eval.every_steps=0")
    knurl("train", config, "--out", "run", "net.init_from=base", "net.trainable=head", "seed=1")
    assert changed(weight_bytes("base"), weight_bytes()) == {"head"}


def test_weighted_objectives_are_each_logged_and_predicted(table):
    objectives = [{"name": "kind"}, {"name": "weight", "target": "mass", "weight": 0.5, "loss": "huber"}]
    result = train(table, objectives=[*objectives, {"name": "echo", "target": "input", "weight": 2}])
    assert (result["backend"], fields()["mass"]["role"]) == ("fused", "extra")
    for line in [result["metrics"], metrics_of("run")[-1]]:
        assert line["loss"] == pytest.approx(line["loss/kind"] + line["loss/weight"] / 2 + 2 * line["loss/echo"])
    assert numbers(predict("all.csv"), "prediction_weight").mean() == pytest.approx(1066, abs=40)


def test_an_objective_with_its_own_optimizer_and_layers_trains_those_alone(table):
    layers = [BODY, {"dense": {"name": "probe", "units": 1}}, {"flatten": {"input": "body"}}]
    probe = {"name": "mass", "target": "mass", "output": "probe", "layers": "probe"}

    def weights_with(rate):
        optimizer = {"type": "sgd", "learning_rate": {"decay": "linear", "start": rate, "epochs": 30}}
        objectives = [{"name": "kind"}, {**probe, "optimizer": optimizer}]
        result = train(table, net={"layers": layers}, objectives=objectives, train={"epochs": 30, "batch_size": 16})
        assert metrics_of("run")[-1]["learning_rate/mass"] == pytest.approx(rate / 240)
        return weight_bytes(), result["metrics"]["loss/mass"]

    (idle, idle_loss), (trained, loss) = weights_with(0), weights_with(0.1)
    assert changed(idle, trained) == {"probe"}
    assert loss < 0.9 * idle_loss
    knurl("train", "run/config.yaml", "--out", "again")
    assert weight_bytes("again") == trained
    wrong = {**probe, "output": "body"}
    assert "layer 'body' has 8 outputs; its target needs 1" in refusal(
        table, net={"layers": layers}, objectives=[wrong]
    )


def test_a_class_weight_moves_the_answer():
    write_table("all.csv", [["x", "label"], *[[0, "a"], [0, "a"], [0, "a"], [0, "b"]] * 4])
    for weights, chance in [("equal", 0.25), ("balanced", 0.5), ({"by_label": {"b": 9}}, 0.75)]:
        for loss in ("softmax_cross_entropy", "sigmoid_cross_entropy"):
            data = {"train": "all.csv", "validation": 0, "class_weights": weights}
            train(data, loss=loss, net={"layers": [BODY]}, train={"steps": 300})
            assert np.allclose(numbers(predict("all.csv"), "p_b"), chance, atol=0.01)
