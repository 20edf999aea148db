import fcntl
import json
import os
import pty
import subprocess
from pathlib import Path

import pytest
import yaml
from program import KNURL, TORCH, contents_of, knurl, knurl_json, metrics_of, run

LAST = "checkpoints/last/model.safetensors"


def test_a_run_prints_its_result_and_fills_its_folder(config):
    result = knurl_json("train", config)
    folder = Path("runs/brief")
    assert result == json.loads((folder / "result.json").read_text())
    expected = {"task": "agent", "status": "finished", "backend": "fused", "device": "cpu", "steps": 1000}
    assert result.items() >= {**expected, "updates": 225, "parameters": 4610}.items()
    assert Path(result["run_dir"]) == folder.resolve()
    assert result["train_seconds"] > 0
    assert [line["step"] for line in metrics_of(folder)] == sorted([*range(100, 1001, 100), 250, 750])
    counts = [metrics_of(folder)[-1][name] for name in ("episodes", "updates", "target_syncs", "eval/episodes")]
    assert {type(count) for count in [*counts, result["metrics"]["episodes"]]} == {int}


def test_the_saved_config_repeats_the_run(config):
    knurl("train", config, "seed=4", "optimizer=rmsprop", "--out", "first")
    knurl("train", "first/config.yaml")
    assert Path("first", LAST).read_bytes() == Path("runs/first-again", LAST).read_bytes()
    assert metrics_of("first") == metrics_of("runs/first-again")


def test_pyyaml_reads_the_resolved_config_as_knurl_does(config):
    overrides = ["env.options={tau: 1e-3, gravity: 1e+16, length: 010}", "comment='no'"]
    resolved = yaml.safe_load(knurl("config", "check", config, *overrides).stdout)
    assert resolved == knurl_json("config", "check", config, *overrides)["config"]
    assert resolved["env"]["options"] == {"tau": 1e-3, "gravity": 1e16, "length": 10}
    assert resolved["optimizer"]["epsilon"] == 1e-8
    assert resolved["comment"] == "no"


def test_best_is_the_highest_evaluation(config):
    knurl("train", config, "eval.every_steps=50", "--out", "run")
    scores = [(line["eval/mean_return"], line["step"]) for line in metrics_of("run")]
    assert knurl_json("eval", "run")["step"] == max(scores)[1]


def test_stop_at_ends_the_run_on_that_evaluation(config):
    result = knurl_json("train", config, "train.stop_at=5")
    assert (result["status"], result["steps"]) == ("reached_goal", 250)


@pytest.mark.parametrize("steps", [50, 103, 104])
def test_a_budget_that_ends_before_the_first_update_only_warns(config, steps):
    log = knurl("train", config, f"train.steps={steps}").stderr
    assert (f"warning: train.steps ({steps}) ends before" in log) == (steps < 104)


def test_logs_follow_quiet_and_verbose(config):
    assert knurl("train", config, "--quiet", "--out", "a").stderr == ""
    assert "1 thread" in knurl("train", config, "--out", "b").stderr
    assert "epsilon" in knurl("train", config, "--verbose", "--out", "c").stderr


def test_a_terminal_shows_progress(config):
    screen, terminal = pty.openpty()
    subprocess.run([KNURL, "train", config], stderr=terminal, check=True)
    os.close(terminal)
    assert b"250/1000" in os.read(screen, 1 << 16)


@TORCH
@pytest.mark.parametrize("backend", ["auto", "torch"])
def test_libtorch_is_loaded_only_when_used(config, backend):
    done = run(KNURL, "train", config, f"run.backend={backend}", env={**os.environ, "LD_DEBUG": "files"})
    assert ("libtorch_cpu" in done.stderr) == (backend == "torch")


@pytest.mark.parametrize("words", [["agent.gama=1"], ["env.id=Nothing"], ["memory.capacity=1e15"], ["--unknown"]])
def test_a_mistake_exits_2_before_any_folder(config, words):
    done = knurl("train", config, *words, "--json", status=2)
    assert done.stdout == ""
    assert words[0] in done.stderr
    assert not Path("runs").exists()


def test_a_run_is_replaced_only_with_restart_and_a_valid_config(config):
    knurl("train", config, "--out", "run")
    Path("run/notes.txt").write_text("mine")
    before = contents_of("run")
    assert "--restart" in knurl("train", config, "seed=1", "--out", "run", status=2).stderr
    knurl("train", config, "env.id=Nothing", "--out", "run", "--restart", status=2)
    assert contents_of("run") == before

    knurl("train", config, "train.steps=200", "eval.every_steps=0", "--out", "run", "--restart")
    assert metrics_of("run")[-1]["step"] == 200
    assert knurl_json("eval", "run")["checkpoint"] == "last"
    assert Path("run/notes.txt").read_text() == "mine"


def test_a_users_own_config_is_never_overwritten(config):
    config.rename("config.yaml")
    before = contents_of(".")
    assert "Knurl did not write it" in knurl("train", "config.yaml", "--out", ".", "--restart", status=2).stderr
    assert contents_of(".") == before


def test_a_copy_of_a_runs_config_is_the_users_own(config):
    knurl("train", config, "--out", "run")
    Path("config.yaml").write_text(Path("run/config.yaml").read_text() + "# My notes\n")
    before = contents_of(".")
    knurl("train", "config.yaml", "--out", ".", "--restart", status=2)
    assert contents_of(".") == before


def test_a_folder_in_use_is_refused(config):
    Path("run").mkdir()
    folder = os.open("run/.knurl-lock", os.O_RDWR | os.O_CREAT)
    fcntl.flock(folder, fcntl.LOCK_EX)
    assert "another process" in knurl("train", config, "--out", "run", "--restart", status=2).stderr
    os.close(folder)


@pytest.mark.parametrize("device", ["cuda", "cuda:1"])
def test_cuda_is_refused_with_what_is_missing(config, device):
    for command in (["train", config], ["sweep", config, "matrix.seed=[0, 1]"]):
        message = knurl(*command, f"run.device={device}", "--out", "run", status=2).stderr
        assert "run.device" in message
        assert "no CUDA build" in message
        assert not Path("run").exists()
    assert "expected one of: auto, cpu, cuda" in knurl("train", config, "run.device=cuda:first", status=2).stderr


def test_narrower_kernels_can_be_asked_for(config, monkeypatch):
    monkeypatch.setenv("KNURL_KERNELS", "AVX-1024")
    message = knurl("train", config, "--out", "run", status=2).stderr
    assert "KNURL_KERNELS: found 'AVX-1024'" in message
    assert not Path("run").exists()
    narrowest = message.split()[-1]
    monkeypatch.setenv("KNURL_KERNELS", narrowest)
    assert f"fused ({narrowest})" in knurl("train", config, "--out", "run").stderr
