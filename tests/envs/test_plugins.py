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


def test_evaluation_ends_where_episodes_do_not(config):
    result = knurl_json("train", config, f"env.plugin={FAULTY_PLUGIN}", "eval={episodes: 1}")
    assert result["metrics"]["mean_episode_steps"] == 10_000


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("reward", "at step 650: Faulty gave a reward of nan"),
        ("observation", "at step 650: Faulty gave an observation of inf"),
        ("failure", "at step 650: Faulty failed in step: out of fuel"),
        ("loss", "the loss is inf in update"),
    ],
)
def test_a_failure_names_its_source_and_keeps_the_last_good_checkpoint(config, fault, cause):
    options = (f"env.options={{fault: {fault}, after: 650}}", "train.checkpoint_every_steps=300")
    done = knurl("train", config, *FAULTY, *options, "loss=mean_squared_error", "--out", "run", status=1)
    assert cause in done.stderr
    assert knurl_json("eval", "run", "--checkpoint", "last")["step"] == 600


@pytest.mark.parametrize(
    ("plugin", "cause"),
    [
        ("gone.so", "does not exist"),
        ("brief.yaml", "invalid ELF header"),
        (BUILD / "lib/libknurl.so", "exports no knurl_env_v1"),
        (BUILD / "lib/knurl/envs/cartpole.so", "set env.name to one of: CartPole-v0, CartPole-v1"),
    ],
)
def test_a_wrong_file_is_refused_before_any_folder(config, plugin, cause):
    assert cause in knurl("train", config, f"env.plugin={plugin}", status=2).stderr
    assert not Path("runs").exists()


def test_a_plugins_limit_on_copies_is_kept(config):
    knurl("train", config, *FAULTY, "env.options.max_copies=3", "env.copies=2")
    done = knurl("train", config, *FAULTY, "env.options.max_copies=3", "env.copies=3", status=2)
    assert "allows 3 copies" in done.stderr
