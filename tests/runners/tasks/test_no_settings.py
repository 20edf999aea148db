"""What Knurl chooses from an environment's spaces."""

from pathlib import Path

import numpy as np
import pytest
import yaml
from exported import run_c, run_onnx
from models import numbers, predict
from program import BUILD, knurl, knurl_json, metrics_of, weights_of
from runs import write

PROBLEMS = Path(__file__).with_name("problems.py")
BEST = 4 * 3000
PARTS = {"plugin": str(BUILD / "tests/parts_game.so"), "options": {"size": 5}}


def dial(**options):
    return {"gym": f"{PROBLEMS}:Dial", "options": options}


def chosen(config, *overrides):
    return knurl_json("config", "check", write(config), *overrides)["config"]


@pytest.mark.parametrize(
    ("config", "agent"),
    [
        ({"env": {"id": "CartPole-v1"}}, "ddqn"),
        ({"env": {"id": "CartPole-v1"}, "agent": {"gamma": 0.9}}, "ddqn"),
        ({"env": {"id": "CartPole-v1"}, "train": {"steps": 2_000_000}}, "ppo"),
        ({"env": {"id": "Pendulum-v1"}}, "sac"),
        ({"env": dial(actions="many")}, "ppo"),
        ({"env": PARTS}, "ppo"),
        (
            {
                "env": {"id": "CartPole-v1", "wrappers": ["normalize_observations"]},
                "net": {"layers": [{"gru": {"units": 8}}]},
            },
            "ppo",
        ),
        ({"env": {"id": "CartPole-v1"}, "agent": {"warmup_steps": 1000}}, "dqn"),
        ({"env": {"id": "CartPole-v1"}, "memory": {"capacity": 100_000}}, "dqn"),
        ({"env": {"id": "CartPole-v1"}, "exploration": {"epsilon": 0.1}}, "dqn"),
        ({"env": {"id": "Pendulum-v1", "wrappers": ["discretize_actions"]}}, "dqn"),
    ],
)
def test_the_agent_follows_the_spaces_unless_the_config_shows_that_dqn_is_meant(config, agent):
    assert chosen(config)["agent"]["type"] == agent


def test_a_config_that_names_its_agent_and_its_net_gets_nothing_more():
    config = chosen({"env": {"id": "CartPole-v1"}, "agent": "dqn", "net": {"layers": [{"dense": {"units": 8}}]}})
    assert (config["env"]["wrappers"], config["optimizer"]["learning_rate"]) == ([], 0.001)
    assert config["exploration"]["epsilon"]["steps"] == 10_000


def test_the_log_says_when_one_key_of_dqn_turns_the_choices_off():
    config = write({"env": {"id": "CartPole-v1"}})
    assert "Choosing no net" in knurl("config", "check", config, "agent.n_step=3").stdout
    assert "Choosing no net" not in knurl("config", "check", config, "agent.gamma=0.9").stdout


@pytest.mark.parametrize(
    ("agent", "actions"),
    [
        (None, "choice"),
        *((name, "choice") for name in ("dqn", "rainbow", "pqn", "ppo")),
        (None, "number"),
        ("td3", "number"),
    ],
)
def test_raw_units_and_returns_in_the_thousands_are_learned_to_the_last_checkpoint(agent, actions):
    steps = {"ppo": 12_000, "pqn": 8000}.get(agent, 2500)
    config = write({"env": dial(actions=actions), "agent": agent, "train": {"steps": steps}})
    log = knurl("train", config, "--out", "run").stderr
    assert ("Chose" in log) == (agent is None)
    assert knurl_json("eval", "run", "--checkpoint", "last", "--episodes", 50)["metrics"]["mean_return"] > 0.85 * BEST

    seen = np.float32([[49_992, 5e-4], [50_008, 5e-4]])
    np.save("seen.npy", seen)
    for found in (
        numbers(predict("seen.npy"), "prediction"),
        run_onnx({"observation": seen})["prediction"],
        run_c(seen)["prediction"],
    ):
        assert np.ravel(found) == pytest.approx([1, 2], abs=0.2)


@pytest.mark.parametrize("env", ["CartPole-v1", "Pendulum-v1"])
def test_what_was_chosen_is_kept_when_a_run_goes_on_or_is_repeated_or_is_started_from(env):
    config = write({"env": {"id": env}, "train": {"steps": 1200}})
    knurl("train", config, "--out", "run")
    knurl("train", config, "train.steps=1500", "--out", "run")
    knurl("train", "run/config.yaml", "--out", "again")
    assert weights_of("again") == weights_of("run")
    knurl("train", config, "train.steps=600_000", "train.stop_at=-1e9", "--out", "run")
    saved = yaml.safe_load(Path("run/config.yaml").read_text())
    assert saved["agent"]["type"] != "ppo"
    assert saved["optimizer"]["learning_rate"]["steps"] == 1200

    knurl("train", config, "net.init_from=run", "train.steps=1", "--out", "next")
    scores = [knurl_json("eval", name)["metrics"]["mean_return"] for name in ("run", "next")]
    assert scores[1] == pytest.approx(scores[0], rel=0.2)


@pytest.mark.parametrize(("agent", "steps"), [("ddqn", 2500), ("pqn", 8000), ("ppo", 12_000)])
def test_tiny_units_are_learned_too(agent, steps):
    config = write({"env": dial(unit=1e-9, pay=1e-6), "agent": agent, "train": {"steps": steps}})
    assert knurl_json("train", config, "--out", "run")["metrics"]["mean_return"] > 0.85 * 4e-6


@pytest.mark.parametrize(
    ("seen", "actions", "steps"), [("picture", "choice", 2500), ("both", "choice", 2500), ("both", "number", 1300)]
)
def test_a_picture_gets_convolutions_alone_or_in_a_dict(seen, actions, steps):
    config = write({"env": dial(seen=seen, actions=actions), "train": {"steps": steps, "batch_size": 32}})
    assert knurl_json("config", "check", config)["layers"][0]["shape"] == [10, 10, 16]
    assert knurl_json("train", config, "--out", "run")["metrics"]["mean_return"] > 0.8 * BEST
    knurl("config", "check", config, "env.wrappers=[stack_frames]", "agent=ppo")


def test_parts_are_left_out_by_key():
    config = write({"env": dial(seen="text"), "train": {"steps": 10}})
    assert "set env.leave_out: [more.words]" in knurl("train", config, status=2).stderr
    assert (
        "it has: dial, more, more.words, more.spare" in knurl("train", config, "env.leave_out=words", status=2).stderr
    )
    for left_out, inputs in (("more.words", 4), ("more", 2)):
        assert knurl_json("config", "check", config, f"env.leave_out={left_out}")["layers"][0]["inputs"] == inputs

    config = write({"env": {**PARTS, "leave_out": ["arm", "lights"]}, "train": {"steps": 20_000}})
    assert knurl_json("train", config, "--out", "run")["metrics"]["mean_return"] == 3
    np.save("seen.npy", np.float32([[4], [1]]))
    assert numbers(predict("seen.npy"), "prediction")[:, 1].tolist() == [4, 1]
    assert "did you mean" in knurl("train", config, "env.leave_out=light", status=2).stderr


def test_stock_minigrid_needs_no_python_file():
    env = {"gym": "minigrid:MiniGrid-Empty-5x5-v0", "leave_out": "mission"}
    config = write({"env": env, "train": {"steps": 50_000, "stop_at": 0.9}, "eval": {"every_steps": 2000}})
    assert knurl_json("train", config)["metrics"]["mean_return"] > 0.9


def test_a_plugins_class_has_named_parts_and_every_kind_of_action():
    config = write({"env": PARTS})
    knurl("env", "check", config)
    assert (
        knurl_json("eval", config, "--policy", f"{PROBLEMS}:all_parts", "--episodes", 30)["metrics"]["min_return"] == 3
    )
    assert 'asks for integers("wnated"), and its space has integers("wanted")' in (
        knurl("train", config, "env.options.misspells=true", status=1).stderr
    )


def test_a_head_of_a_million_outputs_is_refused_with_the_way_out():
    assert "MultiDiscrete" in knurl("train", write({"env": dial(actions="millions")}), status=2).stderr


def test_a_curriculum_changes_options_in_training_alone_and_resumes_exactly():
    stages = [{"until_step": 101, "options": {"tilt": 2}}, {"until_step": 200, "options": {"tilt": 1}}]
    env = {**dial(), "curriculum": stages, "log_info": ["tilt"]}
    train = {"steps": 300, "summary_every_steps": 50}
    config = write(
        {"env": env, "agent": {"warmup_steps": 9}, "net": {"layers": []}, "train": train, "eval": {"every_steps": 50}}
    )
    knurl("train", config, "--out", "whole")
    lines = {line["step"]: line for line in metrics_of("whole")}
    assert [lines[step]["info/tilt"] for step in (100, 200, 300)] == [2, 1, 0]
    assert lines[50]["eval/info/tilt"] == 0
    for steps in (50, 101, 102, 200, 250, 300):
        knurl("train", config, f"train.steps={steps}", "--out", "run")
    assert weights_of("run") == weights_of("whole")

    for change, problem in (
        ("0.options.seen=picture", "same spaces"),
        ("1.until_step=50", "after 101"),
        ("1.options.tlit=1", "curriculum.1.options.tlit"),
    ):
        assert problem in knurl("train", config, f"env.curriculum.{change}", status=2).stderr
