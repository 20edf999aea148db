import json
import shutil
from pathlib import Path

import pytest
from models import insects, write_config, write_table
from processes import background, wait_until
from program import TORCH, knurl, knurl_json, metrics_of, weights_of
from runs import step_of
from served import training

RATE = "optimizer.learning_rate"


def test_pause_step_save_evaluate_and_stop(board, config):
    with training(config, "eval.every_steps=1e9") as trainer:
        paused = board.steer("pause")["step"]
        assert board.steer("step")["step"] == paused
        assert board.steer("save")["step"] == step_of("runs/live") == paused + 1
        board.steer("evaluate")
        assert board.steer("evaluate")["step"] == paused + 1
        assert [line["step"] for line in metrics_of("runs/live") if "eval/mean_return" in line] == [paused + 1]
        assert board.get("runs")["runs"][0].items() >= {"status": "paused", "step": paused + 1}.items()
        board.steer("resume")
        wait_until(lambda: board.get("run", id="live")["step"] > paused + 200)
        board.steer("stop")
        assert trainer.wait(30) == 0
    assert board.get("runs")["runs"][0]["status"] == "interrupted"
    assert "not training" in board.steer("pause", 400)["error"]

    budget = f"train.steps={step_of('runs/live') + 100}"
    for out in ("runs/live", "unwatched"):
        knurl("train", config, budget, "eval.every_steps=1e9", "--out", out)
    assert weights_of("runs/live") == weights_of("unwatched")


def test_a_paused_run_still_saves_on_a_signal(board, config):
    with training(config) as trainer:
        paused = board.steer("pause")["step"]
        trainer.terminate()
        assert trainer.wait(30) == 143
    assert step_of("runs/live") == paused


def test_a_bad_edit_is_refused_and_training_goes_on(board, config):
    with training(config):
        for key, value in [(RATE, -1), (RATE, "fast"), ("exploration.epsilon", 1.5), ("agent.gamma", 0.5)]:
            assert key in board.steer("set", 400, key=key, value=value)["error"]
        board.steer("set", 400, key=RATE)
        board.steer("explode", 400)
        step = board.get("run", id="live")["step"]
        wait_until(lambda: board.get("run", id="live")["step"] > step)
    assert not Path("runs/live/knurl-edits.jsonl").exists()


def test_edits_are_kept_across_a_resume_even_past_the_last_checkpoint(board, config):
    with training(config):
        board.steer("set", key="exploration.epsilon", value=0.25)
        board.steer("pause")
        saved = board.steer("save")["step"]
        shutil.copytree("runs/live/checkpoints", "earlier")
        board.steer("resume")
        wait_until(lambda: board.get("run", id="live")["step"] > saved + 100)
        step = board.steer("set", key=RATE, value=0.0625)["step"]
        undone = board.steer("set", key="exploration.epsilon", value=None)["step"]
        wait_until(lambda: board.get("run", id="live")["step"] > undone + 300)
        board.steer("pause")
        end = board.steer("save")["step"]
    lines = [line for line in metrics_of("runs/live") if line["step"] < end]
    assert {line["learning_rate"] for line in lines if line["step"] >= step} == {0.0625}
    assert {line["learning_rate"] for line in lines if line["step"] < step} <= {0.001}
    assert lines[-1]["epsilon"] != 0.25

    expected = weights_of("runs/live")
    shutil.rmtree("runs/live/checkpoints")
    Path("earlier").rename("runs/live/checkpoints")
    assert "0.0625, from the board" in knurl("train", config, f"train.steps={end}", "--out", "runs/live").stderr
    assert weights_of("runs/live") == expected
    knurl("train", config, "--out", "runs/live", "--restart")
    assert metrics_of("runs/live")[-1]["learning_rate"] == 0.001


@pytest.mark.parametrize("backend", ["fused", pytest.param("torch", marks=TORCH)])
def test_penalties_and_objectives_weights_can_be_edited(board, backend):
    data = {"train": write_table("a.csv", insects()), "target": "mass", "transforms": ["standardize"]}
    objectives = [{"name": "near", "loss": "huber"}, {"name": "far", "loss": "mean_squared_error"}]
    layers = [{"dense": {"name": "hidden", "units": 4}}]
    config = write_config(data, "regressor", objectives=objectives, net={"layers": layers})

    def line_after(step):
        wait_until(lambda: board.get("run", id="live")["step"] > step + 30)
        board.steer("pause")
        line = metrics_of("runs/live")[-1]
        board.steer("resume")
        return line

    with training(config, f"run.backend={backend}", "train.summary_every_steps=10", "eval.every_steps=0"):
        board.steer("set", key=RATE, value=0)
        line = line_after(board.steer("set", key="objectives.far.weight", value=3)["step"])
        assert line["loss"] == pytest.approx(line["loss/near"] + 3 * line["loss/far"], rel=1e-4)
        line = line_after(board.steer("set", key="net.layers.hidden.l2", value=100)["step"])
        assert line["loss"] > line["loss/near"] + 3 * line["loss/far"] + 1


def test_a_changed_setting_undoes_an_edit_and_an_edited_run_is_compared_apart(board, config):
    with training(config) as trainer:
        board.steer("set", key=RATE, value=0.0625)
        wait_until(lambda: board.get("run", id="live")["live"]["knobs"][0]["value"] == pytest.approx(0.05))
        board.steer("stop")
        trainer.wait(30)
    budget = f"train.steps={step_of('runs/live') + 100}"
    for out, seed in (("live", 0), ("other", 1)):
        knurl("train", config, budget, f"{RATE}=0.002", f"seed={seed}", "--out", f"runs/{out}")
    assert metrics_of("runs/live")[-1]["learning_rate"] == 0.002
    assert [list(group["settings"]) for group in knurl_json("compare", "runs")["groups"]] == [["edits"]] * 2


def test_evaluating_now_uses_up_no_patience(board, config):
    with training(config, "eval.every_steps=1e9", "train={steps: 1e9, patience: 1, min_improvement: 1000}"):
        for action in ("pause", *["evaluate", "step"] * 3, "resume"):
            board.steer(action)


def test_halving_waits_for_a_run_that_was_stopped(board, config):
    words = ["matrix.agent.gamma=[0.5, 0.9]", "sweep.halvings=1", "train.steps=1e9", "--jobs=1", "--json"]
    with background("sweep", config, *words, "--out", "runs/s") as sweep:
        for name in ("s/agent.gamma=0.5", "s/agent.gamma=0.9"):
            wait_until(Path("runs", name, ".knurl-live").exists)
            board.steer("stop", run=name)
        assert [run["status"] for run in json.loads(sweep.communicate(timeout=30)[0])["runs"]] == ["interrupted"] * 2
