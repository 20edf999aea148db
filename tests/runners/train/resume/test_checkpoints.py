import json
import resource
import shutil
import signal
from pathlib import Path

import pytest
from program import GAMES, contents_of, knurl, knurl_json, weights_of
from runs import AGENT, outcome_of, started, step_of, wait_for, write

TRAIN = ["train", "config.yaml", "train.checkpoint_every_steps=400"]


def cut(data):
    return data[: len(data) // 2]


def flipped(data):
    return data[:-9] + bytes([data[-9] ^ 1]) + data[-8:]


def with_key(key, value):
    return lambda data: json.dumps({**json.loads(data), key: value}).encode()


@pytest.mark.parametrize(
    ("pattern", "damage", "cause"),
    [
        ("last/model.safetensors", cut, "cut off"),
        ("last/model.safetensors", flipped, "altered"),
        ("last/state.safetensors", cut, "cut off"),
        ("last/state.safetensors", flipped, "altered"),
        ("last/state.safetensors", None, "cannot read"),
        ("last/state.json", cut, "damaged"),
        ("last/state.json", with_key("step", 5), "altered"),
        ("last/state.json", with_key("format_version", 1), "altered"),
        ("last/state.json", with_key("format_version", 4), "use a newer Knurl"),
        ("replay/*-29??.safetensors", flipped, "altered"),
    ],
)
def test_a_bad_checkpoint_is_named_and_the_previous_one_is_used(pattern, damage, cause):
    write(AGENT)
    knurl(*TRAIN, "--out", "run")
    expected = outcome_of("run")
    [file] = Path("run/checkpoints").glob(pattern)
    file.write_bytes(damage(file.read_bytes())) if damage else file.unlink()
    shutil.copytree("run", "alone", ignore=shutil.ignore_patterns("last.previous"))

    log = knurl(*TRAIN, "--out", "run", "--quiet").stderr
    assert f"{file}: " in log
    assert cause in log
    assert "Using the previous checkpoint, from step 2800" in log
    assert cause in json.loads(Path("run/result.json").read_text())["warnings"][0]
    assert outcome_of("run") == expected
    assert Path("run/checkpoints/last.unused/state.json").exists()

    before = contents_of("alone")
    log = knurl(*TRAIN, "--out", "alone", status=2).stderr
    assert file.name in log
    assert cause in log
    assert contents_of("alone") == before


@pytest.mark.parametrize("command", [["eval", "run"], ["export", "run", "--out", "a.h"]])
def test_other_commands_use_the_previous_one_too(command):
    knurl("train", write(AGENT), "--out", "run")
    file = Path("run/checkpoints/best/model.safetensors")
    file.write_bytes(flipped(file.read_bytes()))
    done = knurl(*command, "--json")
    assert f"{file}: it has been altered" in done.stderr
    assert json.loads(done.stdout)["step"] == step_of("run", "best.previous")


def test_resuming_names_a_bad_best_and_keeps_the_sound_one_before_it():
    knurl("train", write(AGENT), "--out", "run")
    expected = outcome_of("run")
    file = Path("run/checkpoints/best/model.safetensors")
    file.write_bytes(flipped(file.read_bytes()))
    previous = contents_of("run/checkpoints/best.previous")
    assert f"{file}: it has been altered" in knurl("train", "config.yaml", "--out", "run", "--quiet").stderr
    assert outcome_of("run") == expected
    assert contents_of("run/checkpoints/best.previous") == previous


@pytest.mark.parametrize("words", [["--restart"], []])
def test_what_a_linked_checkpoint_leads_to_is_left_alone(words):
    write(AGENT)
    knurl(*TRAIN, "train.steps=100", "--out", "run")
    Path("run/checkpoints/last").rename("kept")
    Path("run/checkpoints/last").symlink_to(Path("kept").absolute())
    Path("kept/notes").write_text("mine")
    before = contents_of("kept")
    knurl(*TRAIN, *words, "--out", "run")
    assert contents_of("kept") == before


def test_another_tools_checkpoints_are_never_removed():
    Path("run/checkpoints/last").mkdir(parents=True)
    Path("run/checkpoints/last/state.json").write_text('{"epoch": 3}')
    assert "Knurl did not write it" in knurl("train", write(AGENT), "--out", "run", "--restart", status=2).stderr
    assert Path("run/checkpoints/last/state.json").read_text() == '{"epoch": 3}'


def test_a_crash_between_two_renames_loses_one_save():
    write(AGENT)
    knurl(*TRAIN, "--out", "run")
    expected = outcome_of("run")
    Path("run/checkpoints/last").rename("run/checkpoints/last.partial")
    assert "Resuming run from step 2800" in knurl(*TRAIN, "--out", "run").stderr
    assert outcome_of("run") == expected


@pytest.mark.parametrize("most_bytes", [15_000, 70_000])
def test_a_full_disk_leaves_the_checkpoint_before_whole(most_bytes):
    def fill_disk():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (most_bytes, most_bytes))

    write({**AGENT, "eval": {"every_steps": 0}})
    knurl(*TRAIN, "--out", "whole")
    knurl(*TRAIN, "train.steps=800", "train.tensorboard=false", "--out", "run")
    before = contents_of("run/checkpoints/last")
    log = knurl(*TRAIN, "train.tensorboard=false", "--out", "run", status=1, preexec_fn=fill_disk).stderr
    assert "safetensors: cannot write it" in log
    assert contents_of("run/checkpoints/last") == before
    assert list(Path("run").rglob("*.partial")) == []
    assert "warning" not in knurl(*TRAIN, "--out", "run").stderr
    assert weights_of("run") == weights_of("whole")


def test_a_save_writes_only_the_replays_new_rows():
    def files():
        return {file: file.stat() for file in Path("run/checkpoints/replay").iterdir()}

    write(
        {
            "env": {"gym": f"{GAMES}:Spaced", "options": {"kind": "picture"}},
            "agent": {"warmup_steps": 10_000},
            "memory": {"capacity": 400},
            "net": {"layers": []},
            "eval": {"every_steps": 0, "episodes": 1},
        }
    )
    knurl("train", "config.yaml", "train.steps=500", "--out", "run")
    before = files()
    assert sum(one.st_size for one in before.values()) > 80e6
    knurl("train", "config.yaml", "train.steps=510", "--out", "run")
    new = [one for file, one in files().items() if file not in before or before[file].st_mtime_ns != one.st_mtime_ns]
    assert 0 < sum(one.st_size for one in new) < 11e6
    knurl("train", "config.yaml", "train.steps=1500", "train.checkpoint_every_steps=40", "--out", "run")
    assert sum(one.st_size for one in files().values()) < 110e6


def test_a_replay_in_many_files_is_restored_exactly():
    wide = {"id": "CartPole-v1", "copies": 3, "wrappers": [{"stack_frames": {"frames": 1000}}]}
    write({**AGENT, "env": wide, "net": {"layers": []}, "eval": {"every_steps": 0, "episodes": 1}})
    knurl(*TRAIN, "train.steps=1500", "--out", "whole")
    for steps in (200, 690, 1001, 1500):
        knurl(*TRAIN, f"train.steps={steps}", "--out", "run")
    assert len(list(Path("run/checkpoints/replay").iterdir())) > 3
    assert weights_of("run") == weights_of("whole")


def test_checkpoints_come_by_seconds_and_a_second_trainer_is_refused():
    command = ["train", write(AGENT), "train={steps: 1e9, checkpoint_every_seconds: 0.05}", "--out", "run"]
    with started(*command) as trainer:
        wait_for(Path("run/checkpoints/last.previous").exists, trainer)
        assert "another process is training" in knurl(*command, status=2).stderr
        assert trainer.poll() is None
    assert knurl_json("eval", "run", "--checkpoint", "last")["step"] > 0
