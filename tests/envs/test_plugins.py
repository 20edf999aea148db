"""What a plugin's user sees when it misbehaves."""

from pathlib import Path

import pytest
from program import BUILD, FAULTY_PLUGIN, knurl, knurl_json, metrics_of

FAULTY = (f"env.plugin={FAULTY_PLUGIN}", "eval.max_episode_steps=4")


def test_what_a_plugin_prints_goes_to_stderr(config):
    done = knurl("train", config, *FAULTY, "--json")
    assert done.stdout.startswith("{")
    assert done.stdout.count("\n") == 1
    assert "engine started" in done.stderr


def test_its_extra_numbers_are_logged(config):
    knurl("train", config, *FAULTY, "env.copies=3", "--out", "run")
    assert {line["info/fuel"] for line in metrics_of("run")} == {3}


def test_log_info_must_name_one_of_its_numbers(config):
    knurl("train", config, *FAULTY, "env.log_info=[fuel]")
    assert "did you mean 'fuel'?" in knurl("train", config, *FAULTY, "env.log_info=[fule]", status=2).stderr


def test_a_plugin_built_with_the_first_header_still_loads(config):
    old = f"env.plugin={BUILD / 'tests/first_header.so'}"
    knurl("env", "check", config, old)
    result = knurl_json(
        "train", config, old, "env.options={prize: 7, label: seven}", "train.steps=3000", "--out", "run"
    )
    assert result["metrics"]["mean_return"] == 7 * 6
    assert {line["info/label_length"] for line in metrics_of("run")} == {5}


def test_a_reward_or_number_that_is_not_written_is_zero(config):
    options = ("env.options={fault: silence, after: 51}", "env.max_episode_steps=100")
    knurl("train", config, *FAULTY, *options, "--out", "run")
    first = metrics_of("run")[0]
    assert (first["return"], first["info/fuel"]) == (50, 1.5)


def test_evaluation_ends_where_episodes_do_not(config):
    result = knurl_json("train", config, f"env.plugin={FAULTY_PLUGIN}", "eval={episodes: 1}")
    assert result["metrics"]["mean_episode_steps"] == 108_000
    assert result["metrics"]["cut_episodes"] == 1


@pytest.mark.parametrize(
    ("fault", "cause", "kept"),
    [
        ("reward", "at step 650: Faulty gave a reward of nan", 649),
        ("observation", "at step 650: Faulty gave an observation of inf", 649),
        ("failure", "at step 650: Faulty failed in step: out of fuel", 649),
        ("loss", "the loss is inf in update", 600),
    ],
)
@pytest.mark.parametrize("isolate", [False, True])
def test_a_failure_names_its_source_and_keeps_the_last_good_weights(config, fault, cause, kept, isolate):
    options = (
        f"env.options={{fault: {fault}, after: 650}}",
        "train.checkpoint_every_steps=300",
        f"env.isolate={isolate}",
    )
    done = knurl("train", config, *FAULTY, *options, "loss=mean_squared_error", "--out", "run", status=1)
    assert cause in done.stderr
    assert knurl_json("eval", "run", "--checkpoint", "last")["step"] == kept


@pytest.mark.parametrize(
    ("plugin", "cause"),
    [
        ("gone.so", "does not exist"),
        ("brief.yaml", "invalid ELF header"),
        (BUILD / "lib/libknurl.so", "exports no knurl_env_v1: it is no plugin"),
        (BUILD / "tests/other_abi.so", "it is for ABI version 2, and this Knurl has version 1"),
        (BUILD / "lib/knurl/envs/cartpole.so", "set env.name to one of: CartPole-v0, CartPole-v1"),
    ],
)
@pytest.mark.parametrize("isolate", [False, True])
def test_a_wrong_file_is_refused_before_any_folder(config, plugin, cause, isolate):
    assert cause in knurl("train", config, f"env.plugin={plugin}", f"env.isolate={isolate}", status=2).stderr
    assert not Path("runs").exists()


def test_a_plugins_limit_on_copies_is_kept(config):
    knurl("train", config, *FAULTY, "env.options.max_copies=3", "env.copies=2")
    done = knurl("train", config, *FAULTY, "env.options.max_copies=3", "env.copies=3", status=2)
    assert "allows 3 copies" in done.stderr


def test_a_simulator_with_one_copy_is_evaluated_after_training(config):
    alone = (*FAULTY, "env.options.max_copies=1")
    assert "set this to 0" in knurl("train", config, *alone, status=2).stderr
    assert knurl_json("train", config, *alone, "eval.every_steps=0")["metrics"]["mean_return"] == 4


@pytest.mark.parametrize("key", ["env.copies", "eval.copies"])
def test_config_check_refuses_copies_that_cannot_fit(config, key):
    large = ("env.options.state_bytes=1e9", "eval.episodes=60000", f"{key}=60000")
    message = knurl("config", "check", config, *FAULTY, *large, status=2).stderr
    assert f"{key}: " in message
    assert "cannot fit" in message


def test_a_failure_in_the_closing_evaluation_keeps_the_weights(config):
    options = ("env.options={fault: failure, after: 1500}", "eval={every_steps: 5000, max_episode_steps: 2000}")
    done = knurl("train", config, *FAULTY, *options, "--out", "run", status=1)
    assert "at step 1000: in an evaluation: Faulty failed" in done.stderr
    assert knurl_json("eval", "run", "env.options=null")["step"] == 1000
