"""Hindsight replay, as users run it."""

from pathlib import Path

import numpy as np
import pytest
from models import numbers, predict
from program import ROOT, knurl, knurl_json
from runs import write

RECALL = Path(__file__).with_name("recall.py")
BIT_FLIP = ROOT / "configs/bit_flip.yaml"


def test_twenty_bits_are_solved_with_hindsight_and_not_without():
    brief = ["train", BIT_FLIP, "train.steps=30000", "seed=10000"]
    assert knurl_json(*brief, "env.workers=2", "--out", "with")["metrics"]["info/is_success"] > 0.95
    assert knurl_json(*brief, "memory={type: uniform}", "--out", "without")["metrics"]["info/is_success"] < 0.05


@pytest.mark.parametrize("env", ["Climb", "ClimbWithEnds"])
def test_values_stay_under_the_one_reward_and_fall_with_the_distance(env):
    sections = {
        "memory": "hindsight",
        "loss": "mean_squared_error",
        "train": {"steps": 6000},
        "exploration": {"epsilon": 0.5},
    }
    config = write({"env": {"gym": f"{RECALL}:{env}"}, "agent": {"type": "dqn", "gamma": 0.8}, **sections})
    knurl("train", config, "eval.every_steps=0", "--out", "run")
    pairs = [(place, goal) for goal in range(2, 7) for place in range(1, goal)]
    np.save("seen.npy", np.array(pairs))
    values = numbers(predict("seen.npy"), "q_").max(axis=1)
    assert values == pytest.approx([0.8 ** (goal - place - 1) for place, goal in pairs], abs=0.07)


@pytest.mark.parametrize("agent", ["sac", "td3"])
def test_continuous_agents_reach_goals(agent):
    env = {"gym": f"{RECALL}:Reach", "log_info": ["is_success"]}
    sections = {"memory": "hindsight", "net": {"layers": [{"dense": {"units": 64, "activation": "relu"}}] * 2}}
    config = write({"env": env, "agent": {"type": agent, "gamma": 0.8}, "train": {"steps": 8000}, **sections})
    result = knurl_json("train", config, "optimizer.learning_rate=2e-3", "train.batch_size=64", "eval.episodes=50")
    assert result["metrics"]["info/is_success"] > 0.8


def test_an_environment_with_goals_gets_hindsight_unasked():
    done = knurl("train", write({"env": {"id": "BitFlip-v0"}}), "--out", "run")
    assert "Chose hindsight replay" in done.stderr
    assert knurl_json("eval", "run")["metrics"]["info/is_success"] > 0.9


@pytest.mark.parametrize(
    ("setting", "words"),
    [
        ("env.id=CartPole-v1", "needs an environment that can judge any goal"),
        ("env.leave_out=achieved_goal", "a Dict with achieved_goal and desired_goal"),
        ("env.wrappers=[normalize_observations]", "on_replay: true"),
        ("env.wrappers=[stack_frames]", "cannot be combined with stack_frames"),
        ("agent={type: pqn}", "hindsight cannot be combined with agent.type pqn"),
    ],
)
def test_what_would_relabel_wrongly_is_refused(setting, words):
    config = write({"env": {"id": "BitFlip-v0"}, "agent": "dqn", "memory": "hindsight"})
    assert words in knurl("train", config, setting, status=2).stderr
