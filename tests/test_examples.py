from pathlib import Path

import numpy as np
import pytest
from exported import run_c, run_onnx
from models import numbers, predict
from program import BUILD, ROOT, knurl, knurl_json, metrics_of, run
from safetensors.numpy import load_file


@pytest.mark.parametrize("seed", [0, 1, 2])
def test_the_ready_config_solves_cartpole(seed):
    result = knurl_json("train", ROOT / "configs/cartpole.yaml", f"seed={seed}")
    assert result["status"] == "reached_goal"
    assert result["metrics"]["mean_return"] >= 475


@pytest.mark.parametrize("name", ["small", "zoo", "odd"])
def test_the_benchmarks_configs_are_valid(name):
    assert "parameters" in knurl("config", "check", ROOT / f"benchmarks/{name}.yaml").stdout


def test_an_agent_learns_in_a_programs_own_loop():
    assert "the room settles" in run(BUILD / "examples/own_loop").stdout


def test_an_experiment_in_cpp_leaves_a_run_that_the_program_reads():
    run(BUILD / "examples/experiment", "run")
    assert knurl_json("eval", "run")["metrics"]["mean_return"] > 400


def test_a_programs_hooks_log_and_stop():
    assert "it scores" in run(BUILD / "examples/hooks").stdout
    lines = metrics_of("runs/hooks")
    assert all(line["head_size"] > 0 for line in lines)
    good = [line["eval/mean_return"] >= 100 for line in lines if "eval/mean_return" in line]
    assert good[-3:] in ([False, True, True], [True, True])
    assert "policy_predict" in Path("runs/hooks/policy.h").read_text()


def test_a_users_plugin_is_learned():
    result = knurl_json("train", ROOT / "examples/catch_game.yaml", f"env.plugin={BUILD}/examples/libcatch_game.so")
    assert result["metrics"]["mean_return"] > 0.9


def test_the_job_shop_beats_its_rule_and_its_header_chooses_as_predict_does():
    config = [ROOT / "examples/job_shop.yaml", f"env.plugin={BUILD}/examples/libjob_shop.so"]
    rule = knurl_json("eval", *config, "--policy", f"{ROOT}/examples/job_shop_rule.py:wspt", "--record", "rule")
    result = knurl_json("train", *config, "train.steps=60_000", "--out", "run")
    assert result["backend"] == "fused"
    assert -result["metrics"]["mean_return"] < 0.9 * -rule["metrics"]["mean_return"]

    seen = load_file("rule")["observations"][:20]
    np.save("seen.npy", seen)
    expected = numbers(predict("seen.npy"), "p_")
    inputs = {"jobs": seen[:, :-1].reshape(20, 12, 7), "minute": seen[:, -1:]}
    for found in (run_c(seen), run_onnx(inputs)):
        assert np.reshape(found["values"], expected.shape) == pytest.approx(expected, abs=1e-5)
