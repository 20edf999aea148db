"""`knurl env new`, and the commands that it prints."""

import os
from pathlib import Path

import pytest
from program import KNURL, contents_of, knurl, knurl_json, metrics_of, run

SHELL = {**os.environ, "PATH": f"{KNURL.parent}:{os.environ['PATH']}"}


@pytest.mark.parametrize("actions", ["discrete", "continuous"])
@pytest.mark.parametrize("language", ["c", "cpp", "rust"])
def test_new_build_check_train_and_the_return_rises(language, actions):
    made = knurl_json("env", "new", "Jo's games/my-game", "--lang", language, "--actions", actions)
    assert [file for file, text in contents_of(made["folder"]).items() if b"@" in text] == []
    for command in made["commands"]:
        output = run("sh", "-c", command, env=SHELL)
        assert "warning" not in output.stdout + output.stderr
    returns = [line["return"] for line in metrics_of("runs/my-game")]
    assert returns[0] < 0.3 < 0.85 < returns[-1]

    config = "Jo's games/my-game/train.yaml"
    assert ("from [-1] to [1]" in knurl_json("env", "check", config)["spaces"]) == (actions == "continuous")
    assert "cells must be 2 to 1000" in knurl("train", config, "env.options.cells=1", status=2).stderr
    assert "did you mean 'cells'?" in knurl("train", config, "env.options.cell=9", status=2).stderr


def test_a_panic_in_rust_is_a_failure_with_its_message():
    build, *_ = knurl_json("env", "new", "game", "--lang", "rust")["commands"]
    source = Path("game/src/lib.rs")
    source.write_text(source.read_text().replace("let arrived", 'assert!(self.walker != 3.0, "a hole");\nlet arrived'))
    run("sh", "-c", build)
    assert "game failed in step: it panicked: a hole" in knurl("train", "game/train.yaml", status=1).stderr


@pytest.mark.parametrize("name", ["9lives", "a b", 'x"; rm', "é", ".", "x" * 65])
def test_a_name_that_could_not_be_a_librarys_is_refused(name):
    assert "cannot be a library's" in knurl("env", "new", name, status=2).stderr
    assert list(Path().iterdir()) == []


def test_a_folder_that_holds_anything_is_left_alone():
    knurl("env", "new", "game/", "--lang", "c")
    before = contents_of("game")
    assert "already exists" in knurl("env", "new", "game", status=2).stderr
    assert contents_of("game") == before
