"""Rules as baselines, and learning from what they did."""

import os
import sys
from pathlib import Path

import numpy as np
import pytest
from program import knurl, knurl_json, metrics_of, run, weights_of
from runs import write
from safetensors.numpy import load_file, save_file

PROBLEMS = Path(__file__).with_name("problems.py")
BEST = 4 * 3000


def config_of(actions="choice", **sections):
    return write({"env": {"gym": f"{PROBLEMS}:Dial", "options": {"actions": actions}}, **sections})


def record(rule, actions="choice"):
    words = ["--policy", f"{PROBLEMS}:{rule}", "--episodes", 200, "--record", "rule.safetensors"]
    return knurl_json("eval", config_of(actions), *words)["metrics"]["mean_return"]


def test_a_rule_is_scored_and_recorded_in_the_environments_own_terms():
    assert record("right") == BEST
    arrays = load_file("rule.safetensors")
    assert arrays["episode_steps"].tolist() == [4] * 200
    assert (arrays["actions"][:, 0] == 1 + (arrays["observations"][:, 0] > 50_000)).all()
    assert record("right_of_far_side") < 0.9 * BEST

    Path("mine").write_text("precious")
    knurl("eval", config_of(), "--policy", "random", "--record", "mine", status=2)
    assert Path("mine").read_text() == "precious"


@pytest.mark.parametrize(
    ("rule", "problem"),
    [
        ("out_of_range", "from 1 to 2"),
        ("wordy", "'left'"),
        ("broken", "ZeroDivisionError"),
        ("absent", "no function 'absent'"),
    ],
)
def test_a_faulty_rule_is_named_with_the_cause(rule, problem):
    done = knurl("eval", config_of(), "--policy", f"{PROBLEMS}:{rule}", status=2 if rule == "absent" else 1)
    assert problem in done.stderr


def test_a_rule_may_not_take_a_masked_action():
    config = write({"env": {"gym": f"{PROBLEMS.with_name('shop.py')}:Shop"}})
    assert "mask forbids" in knurl("eval", config, "--policy", f"{PROBLEMS}:masked", status=1).stderr


@pytest.mark.parametrize(
    ("agent", "actions"), [("ppo", "choice"), ("ddqn", "choice"), ("ppo", "number"), ("sac", "number")]
)
def test_a_rule_is_cloned_before_the_first_step(agent, actions):
    record("right" if actions == "choice" else "right_number", actions)
    agent = {"type": agent, "demonstrations": "rule.safetensors", "cloning_updates": 500}
    knurl("train", config_of(actions, agent=agent, train={"steps": 1}, eval={"episodes": 50}), "--out", "run")
    first = metrics_of("run")[0]
    assert first["step"] == 0
    assert first["eval/mean_return"] > 0.93 * BEST


def test_it_improves_on_a_rule_without_first_forgetting_it_and_resumes_exactly():
    rule = record("right_of_far_side")
    evaluation = {"every_steps": 2048, "episodes": 100}
    config = config_of(agent={"demonstrations": "rule.safetensors"}, train={"steps": 20_000}, eval=evaluation)
    knurl("train", config, "--out", "whole")
    scores = [line["eval/mean_return"] for line in metrics_of("whole") if "eval/mean_return" in line]
    assert min(scores) > 0.93 * rule
    assert scores[-1] > 0.97 * BEST > 1.08 * rule

    for steps in (3000, 20_000):
        knurl("train", "whole/config.yaml", f"train.steps={steps}", "--out", "run")
    assert weights_of("run") == weights_of("whole")


def test_a_runs_episodes_teach_another_agent():
    knurl("train", config_of(train={"steps": 2500}), "--out", "teacher")
    knurl("eval", "teacher", "--episodes", 100, "--record", "run.safetensors")
    config = config_of(agent={"demonstrations": "run.safetensors"}, train={"steps": 1})
    assert knurl_json("train", config)["metrics"]["mean_return"] > 0.9 * BEST


MINARI = """
import minari, numpy as np, problems
from minari.data_collector import EpisodeBuffer
env, episodes = problems.Dial(), []
for seed in range(50):
    seen, actions = [env.reset(seed=seed)[0]], []
    for _ in range(4):
        actions.append(problems.right(seen[-1], None))
        seen.append(env.step(actions[-1])[0])
    ends = dict(rewards=[1.0] * 4, terminations=[False] * 3 + [True], truncations=[False] * 4)
    episodes.append(EpisodeBuffer(observations=np.array(seen), actions=np.array(actions), **ends))
spaces = dict(observation_space=env.observation_space, action_space=env.action_space)
minari.create_dataset_from_buffers("dial/rule-v0", episodes, **spaces)
"""


def test_a_minari_data_set_is_cloned_by_its_id_or_its_folder(monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(Path("sets").absolute()))
    run(sys.executable, "-c", MINARI, env={**os.environ, "PYTHONPATH": str(PROBLEMS.parent)})
    for name in ("minari:dial/rule-v0", "sets/dial/rule-v0"):
        config = config_of(agent={"demonstrations": name}, train={"steps": 1})
        assert knurl_json("train", config, "--restart")["metrics"]["mean_return"] > 0.9 * BEST
    assert "record them on it" in knurl("train", config, "env={id: CartPole-v1}", "--out", "other", status=2).stderr
    assert "Minari cannot read it" in knurl("train", config, "agent.demonstrations=minari:none-v0", status=2).stderr


def test_demonstrations_that_do_not_fit_are_refused_before_a_run_is_made():
    record("right")
    arrays = load_file("rule.safetensors")

    def refusal(kind="choice", **changes):
        save_file({**arrays, **changes}, "bad.safetensors")
        config = config_of(kind, agent={"demonstrations": "bad.safetensors"})
        return knurl("train", config, "--out", "run", status=2).stderr

    assert "it was recorded on" in refusal("number")
    assert "step 0 has an action of 7" in refusal(actions=np.full_like(arrays["actions"], 7))
    assert "an observation of nan" in refusal(observations=arrays["observations"] * np.nan)
    assert "1 numbers of observations" in refusal(observations=arrays["observations"][:, :1].copy())
    assert "and its episodes" in refusal(episode_steps=np.int64([-1]))
    assert not Path("run/config.yaml").exists()
