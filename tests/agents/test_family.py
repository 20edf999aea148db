"""Each variant through the program."""

from pathlib import Path

import numpy as np
import pytest
import yaml
from exported import agrees, run_c, run_onnx
from models import numbers, predict
from program import GAMES, ROOT, TORCH, knurl, knurl_json, metrics_of, require, weights_of
from safetensors.numpy import load_file

# By default it follows the budget, which these runs change.
BETA = "memory.beta={decay: linear, start: 0.4, end: 1, steps: 300}"
VARIANTS = {
    "rainbow": ["agent.type=rainbow", BETA],
    "qr": ["agent={distribution: qr, dueling: true, layer_norm: true, warmup_steps: 100}", "memory=prioritized", BETA],
    "munchausen": ["agent.munchausen=true", "agent.n_step=2", "exploration=ez_greedy", "net.input_scale=0.5"],
    "pqn": ["agent={type: pqn, rollout_steps: 7, noisy: true, dueling: true}", "exploration=ez_greedy"],
}


@pytest.fixture
def board(in_empty_folder):
    settings = {"env": {"id": "TicTacToe-v0", "copies": 3}, "agent": {"warmup_steps": 100}, "memory": {"capacity": 150}}
    Path("board.yaml").write_text(yaml.safe_dump({**settings, "train": {"steps": 300, "batch_size": 8}}))
    return "board.yaml"


@pytest.mark.parametrize("backend", ["auto", pytest.param("torch", marks=TORCH)])
@pytest.mark.parametrize("name", VARIANTS)
def test_each_resumes_exactly_and_exports(board, name, backend):
    command = ["train", board, *VARIANTS[name], f"run.backend={backend}"]
    result = knurl_json(*command, "--out", "whole")
    assert result["backend"] == ("fused" if backend == "auto" else "torch")
    assert result["updates"] > 100
    for steps in (50, 199, 300):
        knurl(*command, f"train.steps={steps}", "--out", "run")
    assert weights_of("run") == weights_of("whole")

    cells = np.random.default_rng(0).integers(0, 2, (9, 18)).astype("f4")
    np.save("cells.npy", cells)
    rows = predict("cells.npy")
    for found in (run_onnx({"observation": cells}), run_c(cells)):
        assert agrees(found["values"], numbers(rows, "q_"))
        assert list(found["prediction"]) == [int(row["prediction"]) for row in rows]


def test_rainbow_is_a_preset_that_a_config_can_change(board):
    def resolved(*overrides):
        return knurl_json("config", "check", board, *overrides)["config"]

    spelt_out = ["agent.n_step=3", "agent.dueling=true", "agent.noisy=true", "agent.distribution=c51"]
    spelt_out += ["memory.type=prioritized", "exploration=greedy"]
    knurl("train", board, "agent.type=rainbow", "--out", "preset")
    knurl("train", board, "agent.type=ddqn", *spelt_out, "--out", "options")
    assert weights_of("preset") == weights_of("options")
    assert metrics_of("preset")[-1]["beta"] > 0.4

    changed = resolved("agent.type=rainbow", "agent.noisy=false", "agent.distribution.v_max=3", "memory.alpha=0.1")
    assert (changed["agent"]["noisy"], changed["agent"]["dueling"]) == (False, True)
    assert changed["agent"]["distribution"] == {"type": "c51", "atoms": 51, "v_min": -10, "v_max": 3}
    assert changed["memory"].items() >= {"type": "prioritized", "capacity": 150, "alpha": 0.1}.items()
    assert resolved("agent.type=pqn", "env.copies=null")["env"]["copies"] == 16


@pytest.mark.parametrize(
    ("overrides", "words"),
    [
        (["agent.type=pqn", "agent.n_step=3"], ["agent.n_step", "pqn"]),
        (["agent.type=pqn", "agent.distribution=c51"], ["agent.distribution", "pqn"]),
        (["agent.type=pqn", "memory=prioritized"], ["prioritized", "pqn"]),
        (["agent.lambda=0.5"], ["agent.lambda", "belongs to pqn"]),
        (["agent.distribution={type: c51, v_min: 3, v_max: -3}"], ["v_min", "v_max"]),
        (["agent.distribution={type: qr, v_min: 3}"], ["v_min", "belongs to c51"]),
    ],
)
def test_options_that_cannot_combine_are_named(board, overrides, words):
    message = knurl("train", board, *overrides, status=2).stderr
    assert [word for word in words if word not in message] == []


def test_returns_past_c51s_range_are_warned_of(config):
    words = ["agent.distribution={type: c51, v_min: 0, v_max: 1}", "optimizer.learning_rate=0.01"]
    assert knurl("train", config, *words).stderr.count("have reached agent.distribution.v_max") == 1


@pytest.mark.parametrize("name", VARIANTS)
def test_no_variant_makes_an_illegal_move(board, name):
    """The game raises on one."""
    knurl("train", board, *VARIANTS[name], f"env={{gym: '{GAMES}:Masked', copies: 3}}", "eval.episodes=3")


def test_it_beats_a_random_opponent():
    result = knurl_json("train", ROOT / "configs/tic_tac_toe.yaml")
    assert result["metrics"]["mean_return"] >= 0.9  # Wins less losses, so it wins at least that share.


@pytest.mark.parametrize(
    ("name", "least"), [("taxi", 7), ("rainbow", 475), ("pqn", 475), ("mountain_car", -110), ("acrobot", -75)]
)
def test_a_ready_config_learns(name, least):
    assert knurl_json("train", ROOT / f"configs/{name}.yaml")["metrics"]["mean_return"] >= least


@pytest.mark.parametrize(
    ("name", "module"),
    [("lunar_lander", "Box2D"), ("minatar_breakout", "minatar"), ("atari", "ale_py")],
)
def test_the_longer_ones_start(name, module):
    require(modules=[module])
    brief = ["train.steps=320", "agent.warmup_steps=256", "memory.capacity=1000", "train.stop_at=null"]
    scoring = "eval={every_steps: 0, episodes: 1, max_episode_steps: 20}"
    assert knurl_json("train", ROOT / f"configs/{name}.yaml", *brief, scoring, "--out", "run")["updates"] > 0
    if name == "atari":
        [file] = Path("run/checkpoints/replay").glob("*.frames.*")
        assert load_file(file)["frames"].shape == (321, 84 * 84)
