import os
import shutil
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest
from devices import ON_CARD, ONLY_HERE, ONLY_ON_CARD, gap, on, plugin
from program import KNURL, ROOT, SANITIZER_FLAGS, knurl, knurl_json, lack, metrics_of, require, run, weights_of
from runs import step_of, wait_for, write


def dense(*widths, activation="relu"):
    return {"layers": [{"dense": {"units": units, "activation": activation}} for units in widths]}


CARTPOLE = {"plugin": plugin("cartpole"), "name": "CartPole-v1"}
BRIEF = {"eval": {"every_steps": 0, "episodes": 1}, "matrix": {"seed": [1, 2]}}
DQN = {
    **BRIEF,
    "env": {**CARTPOLE, "copies": 3},
    "agent": {"type": "dqn", "warmup_steps": 90, "learn_every_steps": 5, "target_sync_steps": 11, "n_step": 1},
    "memory": {"capacity": 77},
    "net": dense(37, 5),
    "train": {"steps": 120, "batch_size": 35},
}
PPO = {
    **BRIEF,
    "env": {**CARTPOLE, "copies": 3},
    "agent": {"type": "ppo", "rollout_steps": 23, "passes": 1},
    "net": dense(33, 7, activation="tanh"),
    "train": {"steps": 138, "batch_size": 35},
}
CASES = {
    "dqn": (DQN, []),
    "ddqn": (
        DQN,
        ["agent.type=ddqn", "agent.n_step=3", "env.wrappers=[normalize_observations]", "loss=mean_squared_error"],
    ),
    "sgd": (DQN, ["optimizer={type: sgd, momentum: 0.9, clip_norm: 0.1}", "env.copies=33", "train.steps=132"]),
    "rmsprop": (DQN, ["optimizer.type=rmsprop", "matrix={agent.gamma: [0.9, 0.5]}", "net.layers=[]"]),
    "wide": (
        DQN,
        [
            "net.layers=[{dense: {units: 150, activation: relu}}, {dense: {units: 70}}]",
            "train.batch_size=77",
            "optimizer.type=sgd",
        ],
    ),
    "ppo": (PPO, []),
    "ppo, continuous": (PPO, [f"env.plugin={plugin('pendulum')}", "env.name=null", "env.max_episode_steps=10"]),
}


def sweep(config, *words, env, out="gpu", status=0):
    return knurl("sweep", write(config), "run.device=cuda", "--out", out, *words, env=env, status=status).stderr


def members(folder):
    return sorted(file.parent for file in Path(folder).glob("*/config.yaml"))


@pytest.mark.parametrize("case", CASES)
def test_updates_match_the_cpus_in_both_orders_of_threads(case):
    config, words = CASES[case]
    results = knurl_json("sweep", write(config), *words, "--out", "cpu")["runs"]
    assert min(result["updates"] for result in results) >= 4
    for order in (0, 1):
        assert "as one population" in sweep(config, *words, env=on("checked", shim_reversed=order), out=f"gpu{order}")
        for ours, theirs in zip(members(f"gpu{order}"), members("cpu"), strict=True):
            assert max(gap(ours, theirs), gap(ours, theirs, "state")) < 1e-4
            assert metrics_of(ours)[-1] == pytest.approx(metrics_of(theirs)[-1], rel=1e-3, abs=1e-4)


@ONLY_ON_CARD
@pytest.mark.parametrize("tool", ["memcheck", "racecheck", "synccheck", "initcheck"])
@pytest.mark.parametrize("case", ["ddqn", "sgd", "wide", "ppo", "ppo, continuous"])
def test_nvidias_sanitizer_finds_nothing(case, tool):
    require("compute-sanitizer")
    config, words = CASES[case]
    command = [KNURL, "sweep", write(config), "run.device=cuda", *words]
    assert "as one population" in run("compute-sanitizer", "--tool", tool, "--error-exitcode=9", *command).stderr


@ONLY_ON_CARD
@pytest.mark.parametrize(("name", "steps"), [("small", 10_000), ("ppo", 102_400)])
def test_a_populations_scores_are_those_of_the_cpus_runs(name, steps):
    """Rounding soon gives a seed another run, so it compares the means over seeds."""
    words = ["sweep", ROOT / f"benchmarks/{name}.yaml", f"train.steps={steps}", "matrix={seed: {range: 128}}"]
    ours, theirs = (
        [one["metrics"]["mean_return"] for one in knurl_json(*words, f"run.device={device}", "--out", device)["runs"]]
        for device in ("cuda", "cpu")
    )
    error = np.sqrt((np.var(ours) + np.var(theirs)) / len(ours))
    print(f"{name}: {np.mean(ours):.1f} on the GPU, {np.mean(theirs):.1f} on the CPU, standard error {error:.1f}")
    assert abs(np.mean(ours) - np.mean(theirs)) < 3 * error


@ONLY_HERE
def test_a_missing_barrier_stops_the_sweep_before_it_trains():
    lines = (ROOT / "agents/cuda/net.cuh").read_text().splitlines()
    [line] = [number for number, text in enumerate(lines, 1) if "Every row has this layer's gradient" in text]
    message = sweep(DQN, env=on("checked", shim_skipped=line), status=1)
    assert "not finite" in message or "disagree" in message
    assert not members("gpu")


LEARNS = {
    "dqn": {"agent": {"type": "dqn", "n_step": 10, "warmup_steps": 500, "learn_every_steps": 4}},
    "ddqn": {"agent": {"type": "ddqn", "n_step": 10, "warmup_steps": 500, "learn_every_steps": 4}},
    "ppo": {"agent": {"type": "ppo", "rollout_steps": 64, "passes": 4}},
}


@pytest.fixture(scope="module")
def scaffolded(tmp_path_factory):
    """A new plugin, built by its own CMake option where nvcc is, and for the shim."""
    folder = tmp_path_factory.mktemp("plugin")
    knurl("env", "new", "walker", cwd=folder)
    flags = [*SANITIZER_FLAGS, "-std=c++20", "-O1", "-shared", "-fPIC", "-DKNURL_CUDA", f"-I{ROOT}/tests/cuda/shim"]
    run(os.environ.get("CXX", "c++"), *flags, "-Iinclude", "game.cpp", "-o", "shim.so", cwd=folder / "walker")
    return folder / "walker"


def build_with_nvcc(folder):
    nvcc = shutil.which("nvcc") or shutil.which("nvcc", path=ROOT / ".env/cuda/nvidia/cu13/bin") or lack("nvcc")
    libraries = Path(nvcc).parent.parent / "lib"
    variables = {**os.environ, "CUDACXX": nvcc, "CUDAFLAGS": f"-L{libraries}"}
    run("cmake", "-B", "cuda", "-DKNURL_CUDA=ON", cwd=folder, env=variables)
    run("cmake", "--build", "cuda", cwd=folder, env=variables)
    return next(folder.glob("cuda/*.so"))


@pytest.mark.parametrize("agent", LEARNS)
@pytest.mark.parametrize("game", ["cartpole", "walker"])
def test_a_population_learns(agent, game, scaffolded):
    own = build_with_nvcc(scaffolded) if ON_CARD else scaffolded / "shim.so"
    env, goal = (CARTPOLE, 200) if game == "cartpole" else ({"plugin": str(own)}, 0.8)
    config = {
        **LEARNS[agent],
        "env": {**env, "copies": 4},
        "net": dense(32, activation="tanh"),
        "optimizer": {"learning_rate": 0.01},
        "train": {"steps": 40_000, "batch_size": 32, "stop_at": goal},
        "eval": {"every_steps": 1000, "episodes": 20},
        "matrix": {"seed": [1, 2]},
    }
    assert "as one population" in sweep(config, env=on("quick"))
    for member in members("gpu"):
        assert max(line.get("eval/mean_return", -1) for line in metrics_of(member)) >= goal
        assert knurl_json("eval", member, "--episodes", 50)["metrics"]["mean_return"] > goal / 2


def test_a_new_plugin_builds_with_nvcc_and_still_trains_on_the_cpu(scaffolded):
    built = build_with_nvcc(scaffolded)
    assert b"knurl.cuda" in built.read_bytes()
    assert knurl_json("train", write({"env": {"plugin": str(built)}}), "train.steps=200")["status"] == "finished"


@pytest.mark.parametrize("config", [DQN, PPO])
def test_an_interrupted_sweep_goes_on_and_a_member_is_an_ordinary_run(config):
    config = {**config, "net": dense(8), "train": {"steps": 3000, "batch_size": 16, "checkpoint_every_steps": 300}}
    sweep(config, env=on("quick"), out="whole")
    command = [KNURL, "sweep", "config.yaml", "run.device=cuda", "--out", "gpu"]
    with subprocess.Popen(command, env=on("quick")) as process:
        wait_for(lambda: list(Path("gpu").glob("*/checkpoints/last")), process)
        process.send_signal(signal.SIGTERM)
    assert ON_CARD or 0 < step_of(members("gpu")[0]) < 3000
    sweep(config, env=on("quick"))
    assert [weights_of(member) for member in members("gpu")] == [weights_of(member) for member in members("whole")]
    assert knurl_json("train", members("gpu")[0], "run.device=cpu", "train.steps=3300")["steps"] == 3300


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["agent.dueling=true"], "the variants of DQN"),
        (["net.layers=[{dense: {units: 5000}}]"], "shared memory"),
        (["env={gym: CartPole-v1}", "matrix={seed: [1]}"], "no plugin built with CUDA"),
    ],
)
def test_what_the_kernels_cannot_run_trains_member_by_member(words, cause):
    message = sweep(DQN, *words, env=on("torch_device"))
    assert "member by member" in message
    assert cause in message
    assert step_of(members("gpu")[0]) == 120


@ONLY_HERE
def test_what_does_not_fit_is_refused():
    message = sweep(DQN, "memory.capacity=1_000_000", env=on("quick", shim_bytes=50_000_000), status=2)
    assert "memory.capacity: a population of 2 runs would take" in message
    assert not members("gpu")


@ONLY_HERE
def test_it_says_what_is_missing(config):
    def refusal(device, env):
        return knurl("train", config, f"run.device={device}", env=env, status=2).stderr

    assert "shows no GPU" in refusal("cuda", on("quick", shim_gpus=0))
    assert "there is no GPU 2" in refusal("cuda:2", on("quick", shim_gpus=2))
    if not Path("/dev/nvidiactl").exists() and not SANITIZER_FLAGS:
        assert "no NVIDIA driver" in refusal("cuda", on("nvcc/cuda"))
    assert not Path("runs").exists()
