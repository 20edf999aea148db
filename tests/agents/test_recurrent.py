"""Recurrent PPO, as users run it."""

from pathlib import Path

import numpy as np
import pytest
from exported import agrees, run_c, session_of
from models import numbers, predict
from program import ROOT, TORCH, knurl, knurl_json
from runs import write
from safetensors.numpy import load_file

CUE = {"gym": f"{Path(__file__).with_name('recall.py')}:Cue", "copies": 8}


def train(env, layers, steps, *overrides):
    agent = {"type": "ppo", "rollout_steps": 16, "passes": 4}
    sections = {"optimizer": {"learning_rate": 0.01}, "eval": {"every_steps": 0, "episodes": 100, "copies": 3}}
    config = write({"env": env, "agent": agent, "net": {"layers": layers}, "train": {"steps": steps}, **sections})
    return knurl_json("train", config, *overrides, "--out", "run")["metrics"]["mean_return"]


@pytest.mark.parametrize(
    ("kind", "overrides"),
    [("gru", []), ("lstm", ["agent.shared=true"]), pytest.param("lstm", ["run.backend=torch"], marks=TORCH)],
)
def test_it_remembers_a_cue_with_masks_and_mixed_actions(kind, overrides):
    assert train(CUE, [{kind: {"units": 12}}], 6000, *overrides) == 1


def test_without_memory_it_cannot():
    assert train(CUE, [{"dense": {"units": 12}}], 6000) < 0.7


def test_popgyms_repeat_previous_is_learned():
    result = knurl_json("train", ROOT / "configs/repeat_previous.yaml", "train.steps=60000", "seed=10000")
    assert result["metrics"]["mean_return"] > 0.9


@pytest.mark.parametrize("frames", [0, 2])
def test_predict_and_exports_carry_the_state_and_each_episode_begins_afresh(frames):
    layers = [{"dense": {"units": 5}}, {"lstm": {"units": 6, "layers": 2}}, {"gru": {"units": 4}}]
    wrappers = ["normalize_observations", *([{"stack_frames": {"frames": frames}}] if frames else [])]
    train({"id": "CartPole-v1", "wrappers": wrappers}, layers, 500)
    seen = np.random.default_rng(0).normal(0, 0.1, (70, 4)).astype("f4")
    np.save("seen.npy", seen)
    expected = numbers(predict("seen.npy"), "p_")
    assert agrees(run_c(seen)["values"], expected)

    session = session_of()
    state = np.zeros((1, 2 * 2 * 6 + 4), "f4")
    for step, values in enumerate(expected):
        observation = seen[[max(step - 1, 0), step]] if frames else seen[step]
        found, state = session.run(["values", "next_state"], {"observation": observation[None], "state": state})
        assert agrees(found, values)
    with pytest.raises(ValueError, match="state"):
        session.run(None, {"observation": observation[None]})

    episodes = np.column_stack([np.repeat([7, 8], 70), np.vstack([seen, seen])])
    np.savetxt("two.csv", episodes, delimiter=",", header="episode,a,b,c,d", comments="")
    assert agrees(numbers(predict("two.csv"), "p_"), np.vstack([expected, expected]))
    np.save("seen.npy", seen[1:])
    assert not agrees(numbers(predict("seen.npy"), "p_"), expected[1:])


def test_an_evaluations_episodes_do_not_depend_on_each_other():
    train({"id": "Pendulum-v1", "max_episode_steps": 5}, [{"gru": {"units": 4}}], 200)
    knurl("eval", "run", "eval.copies=1", "--episodes=3", "--record", "played.safetensors")
    played = load_file("played.safetensors")
    rows = np.column_stack([np.repeat(range(3), 5), played["observations"].reshape(15, 3)])
    np.savetxt("seen.csv", rows, delimiter=",", header="episode,a,b,c", comments="")
    assert agrees(numbers(predict("seen.csv"), "prediction"), played["actions"])


@TORCH
def test_an_agent_that_carries_no_state_says_so():
    config = write({"env": {"id": "CartPole-v1"}, "agent": "dqn", "net": {"layers": [{"gru": {"units": 4}}]}})
    assert "only PPO carries state" in knurl("config", "check", config).stderr
