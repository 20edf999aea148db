"""The four tasks through the one runner: splits, checkpoints, stopping and streaming."""

import json
import os
import shutil
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
from models import bars, encoded, insects, numbers, predict, refusal, train, weight_bytes, write_config, write_table
from program import KNURL, ROOT, knurl, knurl_json, metrics_of, weights_of

CONVOLUTION = {"conv2d": {"filters": 8, "activation": "relu", "padding": "same"}}


@pytest.fixture
def table(in_empty_folder):
    return {"train": write_table("all.csv", insects(200)), "target": "kind", "test": 0.2, "transforms": "standardize"}


def test_a_run_repeats_from_its_config_and_evaluation_changes_nothing(table):
    sections = {"net": {"layers": [{"dense": {"units": 8}}, "batch_norm", "dropout"]}}
    result = train({**table, "augment": ["noise"]}, **sections)
    assert {name: split["rows"] for name, split in result["splits"].items()} == {
        "train": 140,
        "validation": 20,
        "test": 40,
    }
    assert (result["steps"], result["backend"]) == (27, "fused")
    knurl("train", "run/config.yaml", "eval.every_steps=1", "--out", "again")
    assert weights_of("again") == weights_of("run")
    knurl("train", "run/config.yaml", "seed=1", "--out", "other")
    assert weights_of("other") != weights_of("run")
    assert knurl_json("eval", "run")["metrics"] == result["metrics"]
    for split, scores in result["splits"].items():
        assert knurl_json("eval", "run", "--split", split)["metrics"] == scores


def test_the_final_evaluation_samples_training_rows_and_eval_scores_them_all():
    data = {"train": write_table("all.csv", sorted(insects(6000), key=lambda row: row[3].replace("kind", "")))}
    data |= {"target": "kind", "validation": 0.1, "test": 0}
    result = train(data, train={"steps": 2, "batch_size": 16}, metrics=["confusion_matrix"], eval={"max_batches": 2})
    assert metrics_of("run")[-1]["eval/rows"] == 32
    assert result["split"] == "validation"
    assert result["metrics"]["rows"] == 600
    sampled = np.sum(result["splits"]["train"]["confusion_matrix"], 1)
    whole = np.sum(knurl_json("eval", "run", "--split", "train")["metrics"]["confusion_matrix"], 1)
    assert (sampled.sum(), whole.sum()) == (5000, 5400)
    assert sampled / 5000 == pytest.approx(whole / 5400, abs=0.01)
    assert np.sum(result["metrics"]["confusion_matrix"], 1) == pytest.approx(whole / 9, abs=1.2)


def test_a_split_is_never_scored_unless_it_is_the_one_that_was_held_out(table):
    train(table)
    assert knurl_json("eval", "run", "--seed", "1") == knurl_json("eval", "run")
    assert "it belongs to training" in knurl("eval", "run", "data.transforms=[]", status=2).stderr
    assert "expected files" in knurl("eval", "run", "data.test=0.5", status=2).stderr
    for rows in ([insects()[0], *sorted(insects(200)[1:])], insects(201)):
        write_table("all.csv", rows)
        assert "the split cannot be repeated" in knurl("eval", "run", status=2).stderr
    Path("all.csv").rename("new.csv")
    assert knurl_json("eval", "run", "data.test=new.csv")["metrics"]["rows"] == 201


@pytest.mark.parametrize(("metric", "best_of"), [("loss", min), ("accuracy", max)])
def test_best_follows_any_metric_and_patience_stops_early(table, metric, best_of):
    result = train(table, train={"epochs": 500, "patience": 4, "batch_size": 8}, eval={"best_by": metric})
    scores = [line[f"eval/{metric}"] for line in metrics_of("run") if "eval/loss" in line]
    assert result["status"] == "stopped_early"
    assert scores.index(best_of(scores)) == len(scores) - 5
    assert result["splits"]["validation"][metric] == best_of(scores)


def test_a_goal_is_met_from_the_side_that_suits_its_metric(table):
    assert train(table, train={"stop_at": 0.5})["status"] == "reached_goal"
    assert train(table, train={"stop_at": 1e-9, "epochs": 10})["status"] == "finished"
    assert "needs evaluations" in refusal({**table, "validation": 0}, train={"patience": 2})


@pytest.mark.parametrize(
    ("schedule", "rates"),
    [
        ({"decay": "linear", "start": 0.09, "epochs": 2}, [0.05, 0.005, 0]),
        ({"decay": "piecewise", "epochs": [1, 2], "values": [0.3, 0.2, 0.1]}, [0.3, 0.2, 0.1]),
    ],
)
def test_a_schedule_may_count_epochs_but_not_an_agents(table, config, schedule, rates):
    train(table, optimizer={"learning_rate": schedule})
    assert [line["learning_rate"] for line in metrics_of("run")] == pytest.approx(rates)
    knurl("config", "check", "run/config.yaml")
    for key in ("optimizer.learning_rate", "exploration.epsilon"):
        assert "an agent has no epochs" in knurl("config", "check", config, f"{key}={schedule}", status=2).stderr


def test_a_window_holds_the_rows_before_its_target_and_never_spans_two_files():
    for part in range(2):
        write_table(f"series-{part}.csv", [["y"], *([100 * part + i] for i in range(10))])
    data = {"train": "series-*", "target": "y", "window": 3, "horizon": 2, "validation": 0, "test": 0.2}
    result = train({**data, "transforms": []}, "regressor", net={"layers": ["flatten"]}, metrics=["mae"])
    assert (result["splits"]["train"]["rows"], result["metrics"]["rows"]) == (8, 4)
    rows = predict("series-1.csv", "--outputs", "flatten_0,prediction")
    assert [row["prediction"] for row in rows[:2]] == ["", ""]
    assert numbers(rows[2:4], "flatten").tolist() == [[100, 101, 102], [101, 102, 103]]
    errors = numbers(predict("series-0.csv")[6:8] + rows[6:8], "prediction").ravel() - [8, 9, 108, 109]
    assert result["metrics"]["mae"] == pytest.approx(np.abs(errors).mean(), rel=1e-5)


def test_a_window_never_spans_a_dropped_row():
    write_table("series.csv", [["y"], *([i if i != 5 else "NA"] for i in range(12))])
    data = {"train": "series.csv", "target": "y", "window": 3, "validation": 0, "missing": "drop"}
    assert train(data, "regressor")["metrics"]["rows"] == 2 + 3
    assert "a window needs 3 rows" in knurl("predict", "run", write_table("few.csv", [["y"], [1], [2]])).stderr


def test_what_would_flatter_or_spoil_a_model_is_warned_of():
    write_table("all.csv", [[i or "id", *row] for i, row in enumerate(insects())])
    log = knurl("config", "check", write_config({"train": "*.csv", "target": "kind", "transforms": []})).stderr
    for warning in ("'id' counts the rows", "has large numbers"):
        assert warning in log


def test_streaming_sees_the_same_splits_and_each_training_row_once():
    rows = insects(600)
    for part in range(3):
        write_table(f"part-{part}.csv", [rows[0], *rows[1 + part :: 3]])
    data = {"train": "part-*", "target": "kind", "test": 0.2, "transforms": "standardize", "shuffle_buffer": 50}
    frozen = {"optimizer": {"learning_rate": 0}}
    held, streamed = (train({**data, "stream": rule}, **frozen) for rule in ("never", "always"))
    assert streamed["splits"] == held["splits"]
    assert [line["loss"] for line in metrics_of("run")] == pytest.approx([held["splits"]["train"]["loss"]] * 3)

    assert train({**data, "stream": "always"})["metrics"]["accuracy"] > 0.8
    first = weight_bytes()
    train({**data, "stream": "always"})
    assert weight_bytes() == first


def test_streaming_mixes_a_sorted_file_as_memory_does_and_leaves_no_file(monkeypatch):
    header, *rows = insects(600)
    data = {"train": write_table("a.csv", [header, *sorted(rows, key=lambda row: row[-1])]), "target": "kind"}
    train({**data, "stream": "never"})
    held = weight_bytes()
    monkeypatch.setenv("TMPDIR", str(Path("spill").resolve()))
    assert "set TMPDIR" in knurl("train", "model.yaml", "data.stream=always", "--out", "other", status=1).stderr
    Path("spill").mkdir()
    train({**data, "stream": "always"})
    assert weight_bytes() == held
    assert list(Path("spill").iterdir()) == []


def test_a_missing_folder_for_spilled_rows_is_named_with_the_cause(table):
    config = write_config({**table, "stream": "always"})
    done = knurl("train", config, status=1, env={**os.environ, "TMPDIR": "absent"})
    assert "cannot keep the rows in absent: No such file or directory" in done.stderr


def test_a_denoising_autoencoder_is_trained_toward_the_clean_input():
    values = np.random.default_rng(0).normal(100, 5, (4000, 2))
    np.save("x.npy", values)
    data = {"train": "x.npy", "transforms": "standardize", "augment": [{"noise": {"deviation": 1}}], "validation": 0}
    result = train(data, "autoencoder", net={"layers": []}, train={"steps": 800, "batch_size": 128})
    # Under noise as large as the signal, the best answer is half of the input.
    assert result["metrics"]["mse"] == pytest.approx(0.25, abs=0.04)
    assert "needs inputs from 0 to 1" in refusal(data, "autoencoder", loss="sigmoid_cross_entropy")
    answers = predict("x.npy")
    assert numbers(answers, "prediction") == pytest.approx(100 + (values - 100) / 2, abs=1.5)
    assert numbers(answers, "error").mean() == pytest.approx(result["metrics"]["mse"])


def test_an_autoencoder_does_not_take_a_named_target_for_an_input():
    data = {"train": write_table("all.csv", insects()), "target": "kind", "ignore": "home"}
    train(data, "autoencoder", net={"layers": []}, train={"steps": 4})
    assert [name for name in predict("all.csv")[0] if name.startswith("prediction")] == [
        "prediction_length",
        "prediction_mass",
    ]
    assert "has no column 'kinds'" in refusal({**data, "target": "kinds"}, "autoencoder")


def test_a_convolutional_classifier_learns_under_augmentation():
    pictures, labels = bars(200)
    np.save("x.npy", pictures)
    np.save("y.npy", np.eye(2)[labels])
    data = {"train": "x.npy", "labels": "y.npy", "test": 0.2, "classes": ["row", "column"], "transforms": "standardize"}
    data["augment"] = ["flip_left_right", "flip_up_down", {"crop": {"padding": 1}}]
    result = train(data, net={"layers": [CONVOLUTION, "global_max_pooling"]}, loss="softmax_cross_entropy")
    assert result["metrics"]["accuracy"] > 0.9
    assert [row["prediction"] for row in predict("x.npy")[:2]] == ["row", "column"]


def write_blocks(count):
    """A dim or a bright block on a canvas that is wider than it is high."""
    draw = np.random.default_rng(0)
    Path("blocks").mkdir()
    rows = [["filename", "width", "class", "xmin", "ymin", "xmax", "ymax"]]
    for i in range(count):
        x, y = draw.integers(0, 20), draw.integers(0, 8)
        canvas = np.zeros((16, 32), np.uint8)
        canvas[y : y + 8, x : x + 12] = (100, 255)[i % 2]
        Path(f"blocks/{i}.png").write_bytes(encoded(canvas))
        rows.append([f"{i}.png", 32, ("dim", "bright")[i % 2], x, y, x + 12, y + 8])
    write_table("blocks/boxes.csv", rows)
    return rows


def test_a_detector_gives_boxes_in_the_pictures_own_pixels():
    rows = write_blocks(200)
    data = {"train": "blocks", "validation": 0, "transforms": [{"resize": {"height": 8, "width": 8}}, "standardize"]}
    data["augment"] = ["flip_left_right", "flip_up_down", {"crop": {"padding": 2}}]
    rate = {"learning_rate": {"decay": "cosine", "start": 0.01, "steps": 1500}}
    found = train(data, "detector", train={"steps": 1500}, optimizer=rate)["metrics"]
    assert found["accuracy"] == 1
    assert found["iou"] > 0.85
    assert found["loss"] == pytest.approx(found["loss/class"] + found["loss/box"])

    answers = predict("blocks")
    boxes = np.array([[float(row[side]) for side in rows[0][3:]] for row in answers])
    truth = np.array([row[3:] for row in rows[1:]])
    both = np.prod(np.minimum(boxes, truth)[:, 2:] - np.maximum(boxes, truth)[:, :2], 1)
    assert found["iou"] == pytest.approx(np.mean(both / (np.prod(boxes[:, 2:] - boxes[:, :2], 1) + 96 - both)))


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        (["3.png", 32, "dim", 5, 0, 33, 8], "boxes.csv:5: column 'ymax': found the box [5, 0, 33, 8]"),
        (["3.png", 32, "dim", 5, 0, 5, 8], "expected one that has an area"),
        (["0.png", 32, "dim", 5, 0, 9, 8], "a detector takes one box for each picture"),
        (["gone.png", 32, "dim", 5, 0, 9, 8], "gone.png: cannot read it"),
    ],
)
def test_a_bad_box_is_refused_with_its_row(row, cause):
    write_table("blocks/boxes.csv", [*write_blocks(4)[:-1], row])
    assert cause in refusal({"train": "blocks", "validation": 0}, "detector")


def test_a_loss_that_is_not_finite_ends_the_run(table):
    config = write_config({**table, "target": "mass"}, "regressor", optimizer={"type": "sgd", "learning_rate": 1e20})
    assert "at step 2: the loss is" in knurl("train", config, status=1).stderr


def test_a_signal_saves_a_streaming_run(table):
    config = write_config({**table, "stream": "always"}, train={"epochs": 1e8})
    with subprocess.Popen([KNURL, "train", config, "--out", "run", "-q"], stdout=subprocess.DEVNULL) as trainer:
        while not Path("run/checkpoints/best/state.json").exists() and trainer.poll() is None:
            time.sleep(0.01)
        trainer.send_signal(signal.SIGINT)
    assert trainer.returncode == 130
    assert knurl_json("eval", "run", "--checkpoint", "last")["step"] == metrics_of("run")[-1]["step"]


def test_a_stored_run_still_predicts():
    shutil.copytree(ROOT / "tests/runners/store/stored_runs/format_1_table", "run")
    stored = np.loadtxt("run/predictions.csv", skiprows=1)
    assert numbers(predict(ROOT / "configs/data/flats.csv"), "prediction")[:20, 0] == pytest.approx(stored, rel=1e-5)
    assert knurl_json("eval", "run", f"data.train={ROOT}/configs/data/flats.csv")["metrics"]["rmse"] == pytest.approx(
        json.loads(Path("run/result.json").read_text())["metrics"]["rmse"], rel=1e-4
    )
