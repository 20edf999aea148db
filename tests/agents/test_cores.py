"""More cores change how soon a run ends, and nothing else."""

import os
from pathlib import Path

import pytest
from program import ROOT, knurl, knurl_json, weights_of
from runs import write

WIDE = {"layers": [{"dense": {"units": 256, "activation": "relu"}}] * 2}
AGENTS = {
    "ddqn": ("CartPole-v1", {"type": "ddqn", "warmup_steps": 100}, 300),
    "ppo": ("Pendulum-v1", {"type": "ppo", "rollout_steps": 128}, 256),
    "sac": ("Pendulum-v1", {"type": "sac", "warmup_steps": 100}, 130),
    "td3": ("Pendulum-v1", {"type": "td3", "warmup_steps": 100}, 130),
}


def config_of(name):
    env, agent, steps = AGENTS[name]
    env = {"id": env, "wrappers": [{"normalize_observations": {"on_replay": name != "ppo"}}]}
    scoring = {"every_steps": 0, "episodes": 1}
    return write(
        {"env": env, "agent": agent, "net": WIDE, "train": {"steps": steps, "batch_size": 128}, "eval": scoring}
    )


@pytest.mark.parametrize("name", AGENTS)
def test_the_weights_do_not_depend_on_the_threads(name):
    for threads in (1, 2, 5):
        result = knurl_json("train", config_of(name), f"run.threads={threads}", "--out", f"run{threads}")
        assert result["updates"] > 0
    assert weights_of("run1") == weights_of("run2") == weights_of("run5")


@pytest.mark.parametrize("name", ["ddqn", "sac"])
def test_learning_while_the_environment_steps_does_not_depend_on_timing(name):
    command = ["train", config_of(name), "run.overlap=true"]
    updates = knurl_json(*command, "--out", "together")["updates"]
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cores)})
    try:
        knurl(*command, "env.isolate=true", "--out", "in_turn")
    finally:
        os.sched_setaffinity(0, cores)
    assert weights_of("together") == weights_of("in_turn")
    assert knurl_json("train", config_of(name), "--out", "plain")["updates"] == updates + 1


def test_overlap_is_refused_without_a_replay_and_a_divergence_is_not_blamed_on_the_environment():
    assert "run.overlap" in knurl("train", config_of("ppo"), "run.overlap=true", "--out", "a", status=2).stderr
    words = ["run.overlap=true", "optimizer={type: sgd, learning_rate: 1e30}"]
    assert "diverged" in knurl("train", config_of("ddqn"), *words, "--out", "b", status=1).stderr


def test_cartpole_is_solved_in_bf16_or_that_is_refused():
    command = ["train", ROOT / "configs/cartpole.yaml", "run.precision=bf16", "--out", "run"]
    if "avx512_bf16" in Path("/proc/cpuinfo").read_text():
        assert knurl_json(*command)["status"] == "reached_goal"
    else:
        assert "AVX-512 BF16" in knurl(*command, status=2).stderr
