import json
import os
import signal
from pathlib import Path

import pytest
import yaml
from models import insects, write_config, write_table
from processes import background, marked, wait_until
from program import GAMES, contents_of, knurl, knurl_json, metrics_of, weights_of

GRID = """
extends: brief.yaml
matrix:
  optimizer.learning_rate: {logspace: {from: 0.0003, to: 0.003, count: 2}}
  width: [8, 16]
  seed: {range: 2}
net: {layers: [{dense: {units: "{{ width }}", activation: relu}}]}
comment: "{{width}} wide, on seed {{ seed }}"
"""


@pytest.fixture
def grid(config):
    Path("grid.yaml").write_text(GRID)
    return "grid.yaml"


def folders_of(result):
    return [Path(run["run_dir"]) for run in result["runs"]]


def settings_of(folder):
    return yaml.safe_load(Path(folder, "config.yaml").read_text())


def names_for(*words):
    return knurl_json("sweep", *words, "--dry-run")["names"]


def test_a_grid_gives_ordinary_runs_whatever_the_jobs(grid, config):
    one, two = (folders_of(knurl_json("sweep", grid, "--jobs", jobs, "--out", jobs)) for jobs in (1, 2))
    assert [folder.name for folder in one] == [
        f"optimizer.learning_rate={rate}-width={width}-seed={seed}"
        for rate in (0.0003, 0.003)
        for width in (8, 16)
        for seed in (0, 1)
    ]
    assert list(map(weights_of, one)) == list(map(weights_of, two))
    assert len(set(map(weights_of, one))) == 8
    assert settings_of(one[-1])["comment"] == "16 wide, on seed 1"

    layers = "net.layers=[{dense: {units: 16, activation: relu}}]"
    knurl("train", config, "seed=1", "optimizer.learning_rate=0.003", layers, "--out", "alone")
    [indexed] = folders_of(knurl_json("sweep", grid, "--index", 7, "--out", "indexed"))
    assert indexed.name == one[-1].name
    assert weights_of("alone") == weights_of(indexed) == weights_of(one[-1])


def test_again_it_does_only_what_is_left(grid):
    knurl("sweep", grid)
    before = {file: data for file, data in contents_of("runs/grid-sweep").items() if "members" not in file.name}
    assert "8 of 12 are already done" in knurl("sweep", grid, "matrix.seed={range: 3}").stderr
    assert before.items() <= contents_of("runs/grid-sweep").items()
    assert {run["steps"] for run in knurl_json("sweep", grid, "train.steps=1200")["runs"]} == {1200}
    assert "agent.gamma" in knurl("sweep", grid, "agent.gamma=0.5", "--out", "runs/grid-sweep", status=2).stderr
    restarted = knurl_json("sweep", grid, "agent.gamma=0.5", "--out", "runs/grid-sweep", "--restart")
    assert {run["steps"] for run in restarted["runs"]} == {1000}


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGINT])
def test_killed_halfway_it_loses_and_repeats_nothing(config, number):
    """KNURL_RUNS sets how many."""
    count = int(os.environ.get("KNURL_RUNS", "40"))
    command = ["sweep", config, f"matrix.seed={{range: {count}}}", "--jobs=2"]
    with background(*command, "--out", "runs") as sweep:
        wait_until(lambda: len(list(Path("runs").glob("*/result.json"))) >= count // 2, 300)
        sweep.send_signal(number)
        assert sweep.wait() in (-number, 128 + number)
    wait_until(lambda: not marked())
    done = {
        file: file.stat().st_mtime_ns for file in Path("runs").glob("*/result.json") if "finished" in file.read_text()
    }
    assert count // 2 <= len(done) < count

    result = knurl_json(*command, "--out", "runs")
    assert [run["status"] for run in result["runs"]] == ["finished"] * count
    assert done == {file: file.stat().st_mtime_ns for file in done}
    whole = folders_of(knurl_json(*command, "--out", "whole"))
    for read in (weights_of, metrics_of):
        assert list(map(read, folders_of(result))) == list(map(read, whole))


def test_a_failed_run_is_reported_while_the_others_go_on(config):
    done = knurl("sweep", config, "optimizer=sgd", "matrix.optimizer.learning_rate=[1e30, 0.01]", "--json", status=1)
    failed, sound = json.loads(done.stdout)["runs"]
    assert (failed["status"], sound["status"]) == ("failed", "finished")
    assert "at step" in failed["error"]
    assert "optimizer.learning_rate=1e30 failed: at step" in done.stderr
    assert [group["failed"] for group in knurl_json("compare", "runs")["groups"]] == [0, 1]


def test_halving_keeps_the_best_settings_whatever_the_jobs():
    config = write_config({"train": write_table("a.csv", insects()), "target": "kind", "transforms": ["standardize"]})
    matrix = "matrix={optimizer.learning_rate: [1e-6, 0.01, 1e-5, 1e-3], seed: [0, 1]}"
    command = ["sweep", config, matrix, "train.epochs=8", "run.threads=null"]
    one, two = (knurl_json(*command, "sweep.halvings=2", "--jobs", jobs, "--out", jobs) for jobs in (1, 2))
    outcomes = [(run["status"], run["steps"] * 8 // one["runs"][2]["steps"]) for run in one["runs"]]
    assert outcomes[::2] == outcomes[1::2] == [("pruned", 2), ("finished", 8), ("pruned", 2), ("pruned", 4)]
    assert list(map(weights_of, folders_of(one))) == list(map(weights_of, folders_of(two)))
    assert {settings_of(folder)["run"]["threads"] for folder in folders_of(one)} == {1}
    assert knurl_json(*command, "sweep.halvings=2", "--out", "1") == one

    whole = knurl_json(*command, "--out", "whole")
    assert weights_of(folders_of(whole)[2]) == weights_of(folders_of(one)[2])
    assert {run["status"] for run in knurl_json(*command, "--out", "1")["runs"]} == {"finished"}


def test_a_sample_is_seeded_keeps_every_seed_and_can_grow(config):
    gammas, lengths = "{linspace: {from: 0, to: 1, count: 1001}}", "{range: {from: 1, to: 999}}"
    matrix = f"matrix={{agent.gamma: {gammas}, agent.n_step: {lengths}, seed: [3, 4]}}"
    few, more = (names_for(config, matrix, f"sweep.sample={count}") for count in (3, 5))
    assert len(set(few)) == 6
    assert few == more[:6] != names_for(config, matrix, "sweep={sample: 3, seed: 1}")
    assert [name[:-1] for name in few[::2]] == [name[:-1] for name in few[1::2]]


def test_overrides_and_extends_change_the_matrix(grid):
    assert names_for(grid, "width=4", "seed=9", "matrix.optimizer.learning_rate=null") == ["width=4-seed=9"]
    Path("more.yaml").write_text("extends: grid.yaml\nmatrix: {optimizer.learning_rate: {range: 1}, seed: null}")
    assert names_for("more.yaml", "comment=x") == [f"optimizer.learning_rate=0-width={width}" for width in (8, 16)]
    assert "The first of 8 runs" in knurl("config", "check", grid).stdout
    assert "knurl sweep" in knurl("train", grid, status=2).stderr


def test_a_name_may_be_a_sections_and_a_value_a_map(config):
    matrix = "matrix={env: [CartPole-v0, Acrobot-v1], optimizer: [{sgd: {momentum: 0.5}}]}"
    result = knurl_json("sweep", config, matrix, "env={id: '{{ env }}'}", "optimizer.learning_rate=0.125")
    settings = list(map(settings_of, folders_of(result)))
    assert [one["env"]["id"] for one in settings] == ["CartPole-v0", "Acrobot-v1"]
    assert settings[1]["optimizer"].items() >= {"type": "sgd", "momentum": 0.5, "learning_rate": 0.125}.items()


def test_values_stay_text_and_stay_in_the_folder(config):
    texts = ["../../up", "a/b", "a_b", 'it\'s "so" $(touch x) {{ seed }}', "long" * 100, "\u00e9\n"]
    folders = folders_of(knurl_json("sweep", config, f"matrix.comment={json.dumps(texts)}", "--out", "deep/in"))
    assert [settings_of(folder)["comment"] for folder in folders] == texts
    assert {folder.parent for folder in folders} == {Path("deep/in").absolute()}
    assert sorted(Path().iterdir()) == [config, Path("deep")]


def test_a_gymnasium_worker_is_given_one_thread(config, monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    Path("threads.py").write_text(
        f"import os, runpy\nprint('threads:', os.environ['OMP_NUM_THREADS'])\nmake = runpy.run_path('{GAMES}')['Game']"
    )
    done = knurl("sweep", config, "env={gym: 'threads.py:make'}", "matrix.comment=[a]", "--index=0", "train.steps=9")
    assert "threads: 1" in done.stderr


@pytest.mark.parametrize(
    ("words", "causes"),
    [
        ([], ["matrix", "there is none"]),
        (["matrix.width=[1, 2]"], ["matrix.width", "nothing outside the matrix holds"]),
        (["matrix.seed=[1]", "comment='{{ sed }}'"], ["'sed'", "did you mean 'seed'"]),
        (["matrix.agent.gama=[0.5]"], ["agent.gama", "did you mean"]),
        (["matrix.seed=[]"], ["matrix.seed", "empty"]),
        (["matrix.seed={range: 0}"], ["matrix.seed", "empty"]),
        (["matrix.seed=3"], ["matrix.seed", "expected a list"]),
        (["matrix={agent: {gamma: [0.5]}}"], ["matrix.agent", "with dots"]),
        (["matrix.seed={range: 1e15}"], ["matrix.seed", "limit of 10000"]),
        (["matrix={seed: {range: 101}, train.steps: {range: 100}}"], ["10100 runs", "limit of 10000"]),
        (["matrix.agent.gamma={logspace: {from: 0, to: 1, count: 2}}"], ["logspace.from"]),
        (["matrix.agent.gamma={linspace: {from: 0, to: 1}}"], ["count"]),
        (["matrix.agent.gamma=[0.5, 1.5]"], ["agent.gamma", "1.5", "in the run agent.gamma=1.5"]),
        (["matrix.agent.gamma=[0.5, 0.50]"], ["the same run"]),
        (["matrix.env.id=[CartPole-v1, Nothing-v0]"], ["Nothing-v0"]),
        (["matrix.seed=[1]", "sweep.samples=1"], ["sweep.samples", "did you mean"]),
        (["matrix.seed=[1]", "comment={{ seed }}"], ["needs quotes"]),
        (["matrix.seed=[1]", "--index=1"], ["--index", "0 to 0"]),
        (["matrix.seed=[1]", "--jobs=0"], ["--jobs"]),
        (["matrix.seed=[1]", "--ranks=65"], ["train.batch_size", "65 ranks"]),
        (["matrix.seed=[1]", "sweep.halvings=1", "eval.every_steps=0"], ["needs evaluations"]),
        (["matrix.seed=[1]", "exports=[{out: a.onnx}]"], ["exports", "its own folder"]),
    ],
)
def test_a_mistake_in_any_member_is_refused_before_the_first_starts(config, words, causes):
    message = knurl("sweep", config, *words, status=2).stderr
    assert [cause for cause in causes if cause not in message] == []
    assert list(Path().iterdir()) == [config]


def test_a_restart_that_is_refused_empties_nothing(config):
    command = ["sweep", config, "matrix.train.steps=[100, 1e9]", "--jobs=1", "--out", "runs"]
    with background(*command):
        wait_until(Path("runs/train.steps=1e9/metrics.jsonl").exists)
        before = contents_of("runs/train.steps=100")
        assert "another process" in knurl(*command, "--restart", status=2).stderr
    wait_until(lambda: not marked())
    knurl(*command, "--restart", "--on=slurm", status=2, env={"PATH": "/nonexistent"})
    assert contents_of("runs/train.steps=100") == before


def test_what_follows_the_seed_and_changes_to_ended_runs_are_checked_too():
    config = write_config({"train": write_table("0.csv", insects()), "target": "kind"})
    matrix = "matrix={train.epochs: [1, 2], seed: [0, 1]}"
    assert "1.csv" in knurl("sweep", config, matrix, "data.train='{{ seed }}.csv'", "--dry-run", status=2).stderr
    knurl("sweep", config, matrix, "--out", "runs")
    assert "has ended" in knurl("sweep", config, matrix, "optimizer.learning_rate=1", "--out", "runs", status=2).stderr


def test_linspace_passes_through_zero(config):
    names = names_for(config, "matrix.train.stop_at={linspace: {from: -0.3, to: 0.6, count: 4}}")
    assert [name.split("=")[1] for name in names] == ["-0.3", "0", "0.3", "0.6"]
