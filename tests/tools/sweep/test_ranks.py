import json
import os
import shutil
import signal
import subprocess
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import numpy as np
import pytest
from models import insects, weights, write_config, write_table
from processes import marked, wait_until
from program import KNURL, ROOT, knurl, knurl_json, metrics_of, require, run, weights_of
from runs import AGENT, CONTROL, PICTURES, outcome_of, step_of, write
from safetensors.numpy import load_file

pytestmark = pytest.mark.parts("mpi", "backend_torch")
MPIRUN = ["mpirun", "--oversubscribe", "--bind-to", "none"]


def on_ranks(*words, ranks=2, status=0):
    return run(*MPIRUN, "-n", ranks, KNURL, *words, status=status)


def ranks_now():
    return sorted(pid for pid in marked() if Path(f"/proc/{pid}/exe").resolve() == KNURL.resolve())


@contextmanager
def endless(config):
    words = ["train", config, "train.steps=1e9", "--out", "run"]
    with subprocess.Popen([*MPIRUN, "-n", "2", KNURL, *words], stderr=subprocess.DEVNULL) as launcher:
        try:
            wait_until(Path("run/checkpoints/last.previous").exists)
            yield launcher, ranks_now()
        finally:
            launcher.kill()


@pytest.mark.parametrize(("backend", "ranks"), [("fused", 2), ("fused", 3), ("torch", 2)])
def test_ranks_give_one_ranks_losses_and_metrics(backend, ranks):
    """The last batch has one row, so some rank has none."""
    data = {"train": write_table("a.csv", insects(61)), "validation": write_table("b.csv", insects(101, 1))}
    sections = {"metrics": ["accuracy", "auc", "f1"], "net": {"layers": [{"dense": {"units": 9, "l2": 0.01}}]}}
    config = write_config({**data, "target": "kind", "transforms": ["standardize"]}, **sections)
    command = [
        "train",
        config,
        "train.batch_size=15",
        "optimizer.clip_norm=0.5",
        f"run={{backend: {backend}}}",
        "--json",
    ]
    alone = json.loads(knurl(*command, "--out", "alone").stdout)
    done = on_ranks(*command, "--out", "run", ranks=ranks)
    assert json.loads(done.stdout)["metrics"] == pytest.approx(alone["metrics"], rel=1e-4)
    assert alone["metrics"]["rows"] == 101
    for ours, theirs in zip(metrics_of("run"), metrics_of("alone"), strict=True):
        assert ours == pytest.approx(theirs, rel=1e-4)
    threads = max(len(os.sched_getaffinity(0)) // ranks, 1)
    assert int(done.stderr.split(" thread")[0].split()[-1]) <= threads
    assert done.stderr.count(f"On each of {ranks} ranks") == 1
    assert "Resuming" in knurl(*command, "train.epochs=4", "--out", "run").stderr


CASES = {
    "ddqn": (AGENT, ["train.batch_size=15", "agent.warmup_steps=0", "agent.n_step=20"]),
    "rainbow": (
        AGENT,
        ["agent.type=rainbow", "train.steps=600", "memory.beta={decay: linear, start: 0.4, end: 1, steps: 600}"],
    ),
    "pqn": (AGENT, ["agent={type: pqn, rollout_steps: 5}", "train.batch_size=13"]),
    "pictures": (PICTURES, ["train.epochs=6"]),
}


@pytest.mark.parametrize("case", CASES)
def test_ranks_resume_exactly(case):
    config, overrides = CASES[case]
    command = ["train", write(config), *overrides]
    on_ranks(*command, "--out", "whole")
    on_ranks(*command, f"train.steps={16 if case == 'pictures' else 256}", "--out", "run")
    on_ranks(*command, "--out", "run")
    assert weights_of("run") == weights_of("whole")
    assert np.isfinite(weights("run")["head.weight"]).all()


def test_each_rank_has_its_own_replay_and_the_same_net():
    config = write(AGENT)
    assert json.loads(on_ranks("train", config, "--out", "run", "--json").stdout)["updates"] == (3000 - 99) // 3
    state = load_file("run/checkpoints/last/state.safetensors")
    assert (state["agent.online.weights.head.weight"] == state["rank_1.agent.online.weights.head.weight"]).all()
    assert (state["env.observations"] != state["rank_1.env.observations"]).any()
    assert len({file.name.split(".")[0] for file in Path("run/checkpoints/replay").iterdir()}) == 2
    assert "replays of 2 ranks" in knurl("train", config, "train.steps=4000", "--out", "run", status=2).stderr
    assert knurl_json("eval", "run")["metrics"] == json.loads(Path("run/result.json").read_text())["metrics"]


@pytest.mark.parametrize(
    ("victim", "number"), [(0, signal.SIGKILL), (1, signal.SIGKILL), (1, signal.SIGTERM), (None, signal.SIGKILL)]
)
def test_when_one_dies_the_others_end_and_the_checkpoint_is_whole(victim, number):
    config = write(AGENT)
    with endless(config) as (launcher, ranks):
        os.kill(launcher.pid if victim is None else ranks[victim], number)
        assert launcher.wait(15) != 0
        wait_until(lambda: not marked(), 15)
    if number == signal.SIGTERM:
        assert json.loads(Path("run/result.json").read_text())["steps"] == step_of("run")
    budget = f"train.steps={step_of('run') + 200}"
    assert "warning" not in on_ranks("train", config, budget, "--out", "run").stderr
    on_ranks("train", config, budget, "--out", "whole")
    assert outcome_of("run") == outcome_of("whole")


def test_ranks_with_folders_of_their_own_are_separate_runs(config):
    first, second = ([KNURL, "train", config, f"seed={seed}", "--out", seed] for seed in (1, 2))
    run(*MPIRUN, "-n", 1, *first, ":", "-n", 1, *second)
    knurl("train", config, "seed=2", "--out", "alone")
    assert weights_of("alone") == weights_of("2") != weights_of("1")
    assert "ranks differ" in run(*MPIRUN, "-n", 1, *first, ":", "-n", 1, *second[:-1], 1, status=2).stderr


def test_a_sweep_makes_each_member_an_mpi_job(config):
    [member] = knurl_json("sweep", config, "matrix.seed=[4]", "--ranks=2")["runs"]
    on_ranks("train", config, "seed=4", "--out", "run")
    assert weights_of(member["run_dir"]) == weights_of("run")


def test_without_a_launcher_mpi_is_not_loaded(config):
    libraries = knurl("train", config, env={**os.environ, "LD_DEBUG": "files"}).stderr
    assert "libknurl" in libraries
    assert "libmpi" not in libraries


def test_an_agent_solves_cartpole_across_two_network_namespaces():
    require("ip", "unshare", root=True)
    here, there = (f"knurl-{os.getpid()}-{side}" for side in "ab")
    with ExitStack() as undo:
        for name in (here, there):
            run("ip", "netns", "add", name)
            undo.callback(run, "ip", "netns", "delete", name)
        run("ip", "-n", here, "link", "add", "wire", "type", "veth", "peer", "name", "wire", "netns", there)
        for number, name in enumerate((here, there), 1):
            run("ip", "-n", name, "address", "add", f"10.9.0.{number}/24", "dev", "wire")
            for link in ("lo", "wire"):
                run("ip", "-n", name, "link", "set", link, "up")
        # In place of ssh.
        Path("enter").write_text(
            f'#!/bin/sh\nshift\nexec ip netns exec {there} unshare --uts sh -c "hostname other; $*"\n'
        )
        Path("enter").chmod(0o755)
        agent = str(Path("enter").absolute())
        launch = [
            shutil.which("mpirun"),
            "--bind-to",
            "none",
            "--host",
            "10.9.0.1,10.9.0.2",
            "--mca",
            "plm_rsh_agent",
            agent,
        ]
        launch += ["--mca", "pml", "ob1", "--mca", "btl", "tcp,self"]
        done = run("ip", "netns", "exec", here, *launch, KNURL, "train", ROOT / "configs/cartpole.yaml", "--json")
        [wire] = json.loads(run("ip", "-n", there, "-json", "-statistics", "link", "show", "wire").stdout)
    result = json.loads(done.stdout)
    assert result["metrics"]["mean_return"] >= 475
    assert wire["stats64"]["tx"]["bytes"] > result["updates"] * result["parameters"] * 4


def test_a_signal_during_an_evaluation_saves(config):
    words = ["train", config, "eval.episodes=1e6", "env.id=Acrobot-v1", "--out", "run"]
    with subprocess.Popen([*MPIRUN, "-n", "2", KNURL, *words], stderr=subprocess.DEVNULL) as launcher:
        try:
            wait_until(lambda: Path("run/metrics.jsonl").exists() and len(metrics_of("run")) == 2)
            time.sleep(0.3)
            for pid in ranks_now():
                os.kill(pid, signal.SIGTERM)
            launcher.wait(15)
        finally:
            launcher.kill()
    assert step_of("run") == 250


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGUSR1])
@pytest.mark.parametrize("env", ["env={gym: CartPole-v1}", "env.isolate=true"])
def test_a_signal_to_every_process_saves(config, env, number):
    words = ["train", config, env, "train.steps=1e9", "--out", "run"]
    with subprocess.Popen([*MPIRUN, "-n", "2", KNURL, *words], stderr=subprocess.DEVNULL) as launcher:
        try:
            wait_until(lambda: Path("run/metrics.jsonl").exists() and metrics_of("run"))
            for pid in sorted(marked(), reverse=True):
                os.kill(pid, number)
            launcher.wait(30)
        finally:
            launcher.kill()
    assert step_of("run") > 0


def test_a_stored_run_of_two_ranks_resumes_with_its_edit():
    shutil.copytree(ROOT / "tests/runners/store/stored_runs/format_2_ranks", "run")
    assert "warning" not in on_ranks("train", "run/config.yaml", "train.steps=140", "--out", "run").stderr
    assert metrics_of("run")[-1]["learning_rate"] == 0.02
    for key, array in load_file("run/continued.safetensors").items():
        assert weights("run")[key] == pytest.approx(array, abs=1e-4)


@pytest.mark.parametrize("agent", ["{type: ppo, rollout_steps: 25, target_kl: 0.001}", "{type: sac, warmup_steps: 99}"])
def test_an_actor_and_critic_on_ranks_resume_exactly(agent):
    command = ["train", write(CONTROL), f"agent={agent}", "optimizer.learning_rate=0.001", "train.batch_size=15"]
    on_ranks(*command, "train.steps=800", "--out", "whole")
    on_ranks(*command, "train.steps=304", "--out", "run")
    halfway = weights_of("run")
    on_ranks(*command, "train.steps=800", "--out", "run")
    assert weights_of("run") == weights_of("whole") != halfway


def test_ppo_solves_cartpole_on_two_ranks():
    config = write({"env": {"id": "CartPole-v1", "copies": 4}, "agent": "ppo", "train": {"stop_at": 500}})
    on_ranks("train", config, "train.batch_size=256", "optimizer.learning_rate=0.002", "--out", "run")
    assert json.loads(Path("run/result.json").read_text())["metrics"]["mean_return"] >= 475
