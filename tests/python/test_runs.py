import json
import signal
from pathlib import Path

import pandas as pd
import pytest
from program import knurl as command
from program import weights_of

import knurl

CONFIG = {"env": {"id": "CartPole-v1"}, "train": {"steps": 3000, "summary_every_steps": 500}}


def test_a_dict_trains_what_the_command_does_and_the_callback_gets_each_line():
    lines = []
    result = knurl.train(CONFIG, {"seed": 2, "optimizer.learning_rate": 1e-5}, "run", callback=lines.append)
    Path("config.yaml").write_text(json.dumps(CONFIG))
    command("train", "config.yaml", "seed=2", "optimizer.learning_rate=1e-5", "--out", "other")
    assert weights_of("run") == weights_of("other")
    assert lines == result["history"] == list(map(json.loads, Path("run/metrics.jsonl").read_text().splitlines()))
    assert pd.DataFrame(result["history"])["step"].max() == 3000
    assert knurl.evaluate("run")["metrics"] == result["metrics"]
    knurl.export("run", "policy.h")
    assert Path("policy.h").exists()


def test_a_run_that_is_stopped_in_any_way_goes_on_exactly(config):
    def fail(line):
        raise ZeroDivisionError

    long = {"train.steps": 100_000, "agent.learn_every_steps": 16, "eval.every_steps": 50_000}
    assert knurl.train(config, long, "pruned", callback=lambda line: line["step"] < 300)["steps"] < 500
    with pytest.raises(ZeroDivisionError):
        knurl.train(config, long, "run", callback=fail)
    with pytest.raises(KeyboardInterrupt):
        knurl.train(config, long, "run", callback=lambda _: signal.raise_signal(signal.SIGINT))
    assert knurl.train(config, long, "run")["steps"] == knurl.train(config, long, "whole")["steps"] == 100_000
    assert weights_of("run") == weights_of("whole")


def test_runs_of_other_settings_get_folders_of_their_own(config):
    for given in (CONFIG, config):
        for seed in range(2):
            knurl.train(given, {"seed": seed, "train.steps": 10})
    assert len(list(Path("runs").iterdir())) == 4


@pytest.mark.parametrize(
    ("changes", "advice"),
    [({"agent": {"buffer_size": 5}}, "memory.capacity"), ({"tau": 0.1}, "agent.target_blend"), ({"seed": -1}, "seed")],
)
def test_a_mistake_is_a_value_error_that_knows_the_names_of_stable_baselines3(changes, advice):
    with pytest.raises(ValueError, match=advice):
        knurl.train(CONFIG | changes)
