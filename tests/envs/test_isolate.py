"""Plugins in child processes."""

import time

import pytest
from program import BUILD, FAULTY_PLUGIN, knurl, knurl_json, metrics_of, weights_of

FAULTY = (f"env.plugin={FAULTY_PLUGIN}", "eval.max_episode_steps=4")


@pytest.mark.parametrize("env", ["CartPole-v1", "TicTacToe-v0", "Pendulum-v1"])
def test_workers_and_isolation_give_the_same_run(config, env):
    common = (f"env.id={env}", "env.copies=5", "env.wrappers=[discretize_actions, normalize_observations]")
    alone = knurl_json("train", config, *common, "--out", "alone")
    for way in (["env.isolate=true"], ["env.workers=3"], ["env.workers=9", "env.shared_memory=false"]):
        assert knurl_json("train", config, *common, *way, "--out", "run", "--restart")["metrics"] == alone["metrics"]
        assert weights_of("run") == weights_of("alone")
        assert metrics_of("run") == metrics_of("alone")


def test_a_simulator_with_one_copy_a_process_gets_as_many_as_it_needs(config):
    done = knurl(
        "train", config, *FAULTY, "env.options.max_copies=1", "env.isolate=true", "env.copies=3", "--out", "run"
    )
    assert done.stderr.count("engine started") == 3 + 3 + 1  # Training, its evaluations, and the final one.
    assert metrics_of("run")[-1]["eval/mean_return"] == 4


@pytest.mark.parametrize("key", ["env.copies", "eval.copies"])
def test_more_processes_than_the_limit_are_refused_before_training(config, key):
    many = ("env.options.max_copies=1", "env.isolate=true", f"{key}=65", "eval.every_steps=0", "eval.episodes=99")
    message = knurl("config", "check", config, *FAULTY, *many, status=2).stderr
    assert f"{key}: " in message
    assert "limit of 64 processes" in message


def test_isolation_keeps_the_scores_of_a_plugin_that_caps_its_copies(config):
    capped = (
        f"env.plugin={BUILD}/tests/first_header.so",
        "env.options.prize=1",
        "env.copies=5",
        "agent.warmup_steps=2000",
    )
    knurl("train", config, *capped, "--out", "alone")
    knurl("train", config, *capped, "env.isolate=true", "--out", "isolated")
    assert metrics_of("isolated") == metrics_of("alone")


@pytest.mark.parametrize(
    ("fault", "setting", "cause"),
    [
        ("crash", "env.isolate=true", "its process was ended by signal 11"),
        ("exit", "env.workers=2", "its process exited with status 3"),
        ("hang", "env.timeout_seconds=1", "it gave no reply within 1 s"),
    ],
)
def test_a_crash_or_hang_is_named_and_keeps_the_weights(config, fault, setting, cause):
    began = time.monotonic()
    done = knurl(
        "train", config, *FAULTY, f"env.options={{fault: {fault}, after: 650}}", setting, "--out", "run", status=1
    )
    assert time.monotonic() - began < 20
    assert f"at step 650: Faulty failed in step: {cause}" in done.stderr
    assert knurl_json("eval", "run", "--checkpoint", "last")["step"] == 649


def test_what_an_isolated_plugin_prints_goes_to_stderr(config):
    done = knurl("train", config, *FAULTY, "env.isolate=true", "--json")
    assert done.stdout.count("\n") == 1
    assert "engine started" in done.stderr


def test_an_unknown_option_is_placed_in_its_file(config):
    config.write_text(f"env:\n  plugin: {BUILD}/tests/faulty.so\n  isolate: true\n  options: {{aftre: 1}}\n")
    assert "brief.yaml:4: env.options.aftre: " in knurl("train", config, status=2).stderr
