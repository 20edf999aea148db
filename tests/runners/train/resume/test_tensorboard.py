import io
import json
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path
from urllib.parse import quote
from urllib.request import ProxyHandler, build_opener

import numpy as np
import pytest
from models import bars, insects, train, write_table
from PIL import Image
from program import GAMES, knurl, metrics_of
from runs import AGENT, PICTURES, write
from safetensors.numpy import load_file
from tensorboard.backend.event_processing.event_accumulator import STORE_EVERYTHING_SIZE_GUIDANCE, EventAccumulator

LOGGED = ["train", "config.yaml", "eval.every_steps=0", "train.summary_every_steps=20"]


def board(run="run"):
    return EventAccumulator(run, STORE_EVERYTHING_SIZE_GUIDANCE).Reload()


def picture(tag):
    return np.array(Image.open(io.BytesIO(board().Images(tag)[-1].encoded_image_string)))


def log_ahead_of_the_checkpoint():
    """Leaves a checkpoint at step 200, and logs to step 300."""
    write(AGENT)
    knurl(*LOGGED, "train.steps=200", "--out", "run")
    shutil.copytree("run/checkpoints", "early")
    knurl(*LOGGED, "train.steps=300", "exploration.epsilon=0", "--out", "run")
    shutil.rmtree("run/checkpoints")
    Path("early").rename("run/checkpoints")


def test_a_resumed_run_has_one_point_for_each_step_even_for_a_viewer_that_was_open():
    log_ahead_of_the_checkpoint()
    open_viewer = board()
    assert open_viewer.Scalars("epsilon")[-1].value == 0
    knurl(*LOGGED, "train.steps=400", "exploration.epsilon=0.5", "--out", "run")
    assert [line["step"] for line in metrics_of("run")] == list(range(20, 401, 20))
    for viewer in (board(), open_viewer.Reload()):
        points = viewer.Scalars("epsilon")
        assert [point.step for point in points] == list(range(20, 401, 20))
        assert [point.value for point in points] == pytest.approx([line["epsilon"] for line in metrics_of("run")])


@pytest.mark.parametrize("loads_fast", ["true", "false"])
def test_the_server_shows_a_resumed_run_with_either_loader(loads_fast):
    log_ahead_of_the_checkpoint()
    knurl(*LOGGED, "train.steps=400", "--out", "run")
    flags = ["--logdir=run", "--host=127.0.0.1", "--port=0", f"--load_fast={loads_fast}"]
    with subprocess.Popen(
        [sys.executable, "-m", "tensorboard.main", *flags], stderr=subprocess.PIPE, text=True
    ) as server:
        try:
            address = next(found[0] for line in server.stderr if (found := re.search(r"http://127.0.0.1:\d+", line)))

            def get(page):
                return json.load(build_opener(ProxyHandler({})).open(f"{address}/data/plugin/{page}"))

            deadline = time.monotonic() + 60
            while "final/mean_return" not in get("scalars/tags").get(".", {}) and time.monotonic() < deadline:
                time.sleep(0.2)
            assert [step for _, step, _ in get("scalars/scalars?run=.&tag=epsilon")] == list(range(20, 401, 20))
            assert "gradients/head.weight" in get("histograms/tags")["."]
            assert get("histograms/histograms?run=.&tag=weights/head.bias")[-1][1] == 400
            query = {"allowedStatuses": ["STATUS_UNKNOWN"], "sliceSize": 1}
            [group] = get(f"hparams/session_groups?request={quote(json.dumps(query))}")["sessionGroups"]
            assert group["hparams"].items() >= {"agent.type": "ddqn", "net.layers.0.dense.units": 64}.items()
        finally:
            server.terminate()


def test_an_agents_scalars_and_histograms():
    knurl("train", write(AGENT), "--out", "run")
    events = board()
    assert {"return", "loss", "epsilon", "learning_rate", "q_value", "steps_per_second"} < set(events.Tags()["scalars"])
    for name in ("q_value", "eval/mean_return"):
        logged = {line["step"]: line[name] for line in metrics_of("run") if name in line}
        assert {point.step: point.value for point in events.Scalars(name)} == pytest.approx(logged)

    weights = load_file("run/checkpoints/last/model.safetensors")["dense_1.weight"].astype(float)
    found = events.Histograms("weights/dense_1.weight")[-1].histogram_value
    assert (found.min, found.max, found.num) == (weights.min(), weights.max(), weights.size)
    assert (found.sum, found.sum_squares) == pytest.approx((weights.sum(), np.square(weights).sum()))
    counts, edges = np.histogram(weights, 30)
    assert (found.bucket, found.bucket_limit) == (list(counts), pytest.approx(edges[1:]))
    assert len(events.Histograms("gradients/head.weight")) == 20
    assert events.Histograms("gradients/head.weight")[-1].histogram_value.sum_squares > 0


def test_each_metric_is_there_for_train_and_validation():
    result = train(
        {"train": write_table("a.csv", insects()), "target": "kind", "validation": 0.5}, metrics=["f1", "auc"]
    )
    for name in ("loss", "f1", "auc"):
        for tag, split in (("train", "train"), ("eval", "validation")):
            assert result["splits"][split][name] in [
                pytest.approx(one.value) for one in board().Scalars(f"{tag}/{name}")
            ]


def test_summaries_change_no_weight_and_can_be_turned_off():
    config = write({**PICTURES, "net": {"layers": []}})
    knurl("train", config, "--out", "run")
    knurl("train", config, "train.tensorboard=false", "--out", "plain")
    assert list(Path("plain").glob("events*")) == []
    assert metrics_of("run") == metrics_of("plain")
    assert picture("inputs").shape == (8, 8 * 9 - 1, 3)


def test_an_autoencoders_pictures():
    pictures = bars(8)[0]
    np.save("x.npy", pictures)
    train({"train": "x.npy", "validation": 0, "transforms": ["standardize"]}, "autoencoder", train={"steps": 300})
    assert (picture("originals")[:, 9:17, 0] == pictures[1]).all()
    assert 0 <= np.abs(picture("reconstructions").astype(int) - picture("originals")).mean() < 5


def test_a_detectors_boxes():
    rows = [["file", "label", "xmin", "ymin", "xmax", "ymax"]]
    for i in range(4):
        Image.new("L", (20, 10), 50 * i).save(f"{i}.png")
        rows.append([f"{i}.png", i % 2, 2, 1, 19, 9])
    train(
        {"train": write_table("boxes.csv", rows), "validation": 0},
        "detector",
        train={"steps": 1},
        optimizer={"learning_rate": 0},
    )
    first = picture("boxes")[:, :20]
    ys, xs = np.nonzero((first == [0, 220, 0]).all(-1))
    assert (xs.min(), ys.min(), xs.max(), ys.max()) == (2, 1, 18, 8)
    assert (first == [255, 40, 40]).all(-1).any()


def test_an_agents_frames():
    env = {"gym": f"{GAMES}:Spaced", "options": {"kind": "picture"}, "copies": 2}
    env["wrappers"] = [{"resize": {"height": 6, "width": 5}}, "stack_frames"]
    knurl("train", write({"env": env, "train": {"steps": 4}, "eval": {"episodes": 1}}), "--out", "run")
    assert picture("inputs").shape == (6, 11, 3)
