"""Wrappers and `eval.env`, in whole runs."""

from pathlib import Path

import pytest
import yaml
from program import ROOT, knurl, knurl_json, metrics_of, weights_of
from safetensors.numpy import load_file

WRAPPED = "env.wrappers=[normalize_observations, {stack_frames: {frames: 2}}, {repeat_actions: {times: 2}}]"


def test_wrappers_and_their_statistics_stay_when_env_is_replaced(config):
    result = knurl_json("train", config, WRAPPED, "--out", "run")
    assert knurl_json("eval", "run")["metrics"] == result["metrics"]
    assert knurl_json("eval", "run", "env={id: CartPole-v1}")["metrics"] == result["metrics"]
    for override in ("env.wrappers=[]", "env={id: CartPole-v1, wrappers: [stack_frames]}"):
        assert "belong to the checkpoint" in knurl("eval", "run", override, status=2).stderr


def test_the_normalizer_is_fitted_on_training_alone(config):
    knurl("train", config, WRAPPED, "--out", "evaluated")
    knurl("train", config, WRAPPED, "eval.every_steps=0", "--out", "unevaluated")
    assert weights_of("evaluated") == weights_of("unevaluated")
    count = load_file("evaluated/checkpoints/last/model.safetensors")["wrappers.0.count"]
    assert count == 1000 + metrics_of("evaluated")[-1]["episodes"] + 1


def test_box_actions_are_refused_with_the_way_out(config):
    assert "add discretize_actions to env.wrappers" in knurl("train", config, "env.id=Pendulum-v1", status=2).stderr
    assert not Path("runs").exists()


def test_the_shipped_config_swings_the_pendulum_up():
    assert knurl_json("train", ROOT / "configs/pendulum.yaml")["metrics"]["mean_return"] > -250


@pytest.mark.parametrize(
    ("wrappers", "cause"),
    [
        ("[grayscale]", "env.wrappers.0: on CartPole-v1, found observations of shape [4]"),
        ("[stack_frames, stack_frame]", "did you mean 'stack_frames'?"),
        ("[{clip_rewards: {low: 2}}]", "expected at most high"),
        ("[scale_rewards]", "factor: is missing"),
        ("[repeat_actions, repeat_actions]", "twice"),
        ("[" + "{stack_frames: {frames: 1000}}, " * 3 + "]", "elements; expected 1 to"),
    ],
)
def test_a_wrapper_that_does_not_fit_is_refused(config, wrappers, cause):
    assert cause in knurl("config", "check", config, f"env.wrappers={wrappers}", status=2).stderr


FALLS_AT_ONCE = "eval.env.options.tau=10"


def test_eval_env_changes_evaluations_and_not_training(config):
    knurl("train", config, "--out", "plain")
    result = knurl_json("train", config, FALLS_AT_ONCE, "--out", "run")
    assert weights_of("run") == weights_of("plain")
    assert result["metrics"]["max_return"] <= 2
    assert metrics_of("run")[-1]["eval/max_return"] <= 2
    assert knurl_json("eval", "run")["metrics"] == result["metrics"]
    assert yaml.safe_load(Path("plain/config.yaml").read_text())["eval"]["env"] is None


def test_an_override_of_env_applies_to_the_environment_that_is_scored(config):
    knurl("train", config, FALLS_AT_ONCE, "--out", "run")
    assert knurl_json("eval", "run", "env.copies=2")["metrics"]["max_return"] <= 2
    assert knurl_json("eval", "run", "env.options.tau=0.02")["metrics"]["min_return"] > 5
    assert knurl_json("eval", "run", "env={id: CartPole-v0}")["metrics"]["min_return"] > 5


@pytest.mark.parametrize(
    ("override", "cause"),
    [
        ("eval.env.id=Acrobot-v1", "eval.env: it has float32 [6] observations"),
        ("eval.env.options.lenght=1", "eval.env.options.lenght: "),
        ("eval.env.name=x", "eval.env.name: "),
    ],
)
def test_a_wrong_eval_env_is_refused_before_training(config, override, cause):
    assert cause in knurl("train", config, override, "eval.every_steps=0", status=2).stderr
    assert not Path("runs").exists()
