"""Writing a file never costs the user another."""

import os
import subprocess
from pathlib import Path

import pytest
import yaml
from models import insects, train, write_table
from program import FAULTY_PLUGIN, KNURL, contents_of, knurl


@pytest.fixture
def run(in_empty_folder):
    train({"train": write_table("a.csv", insects()), "target": "kind"})
    write_table("new.csv", insects(20_000, 1))


@pytest.mark.usefixtures("run")
@pytest.mark.parametrize(
    "command",
    [["predict", "run", "new.csv", "--out"], ["export", "run", "--format=c", "--out"], ["compare", "run", "--svg"]],
)
def test_only_an_earlier_output_is_replaced_and_it_keeps_its_mode(command):
    Path("mine").write_text("int main() {}\n")
    Path("link").symlink_to("a.csv")
    before = contents_of(".")
    for out in ("a.csv", "link", "model.yaml", "mine", "run/result.json", "run/checkpoints/best/state.json"):
        knurl(*command, out, status=2)
    assert contents_of(".") == before
    knurl(*command, "out")
    Path("out").chmod(0o600)
    knurl(*command, "out")
    assert Path("out").stat().st_mode & 0o777 == 0o600


@pytest.mark.usefixtures("run")
def test_two_writers_of_one_file_do_not_mix():
    choices = ["prediction", "probabilities"]
    whole = [knurl("predict", "run", "new.csv", "--outputs", outputs).stdout for outputs in choices]
    writers = [
        subprocess.Popen([KNURL, "predict", "run", "new.csv", "--outputs", o, "--out", "p.csv"]) for o in choices
    ]
    assert 0 in [writer.wait() for writer in writers]
    assert Path("p.csv").read_text() in whole


def test_another_runs_export_is_not_replaced(config):
    exports = "exports=[{format: c, out: ~/policy.h}]"
    home = {"env": {**os.environ, "HOME": str(Path.cwd())}}
    knurl("train", config, exports, "--out", "first", **home)
    before = Path("policy.h").read_text()
    assert "policy.h" in knurl("train", config, exports, "seed=5", "--out", "second", status=2, **home).stderr
    assert Path("policy.h").read_text() == before
    knurl("train", config, exports, "train.steps=1500", "--out", "first", **home)


def test_a_saved_config_is_read_back_whatever_its_text(config):
    knurl("train", config, 'comment="a\\x01\\x7f\\x85\\u2028b"', "--out", "run")
    assert yaml.safe_load(Path("run/config.yaml").read_text())["comment"] == "a\x01\x7f\x85\u2028b"
    knurl("config", "check", "run/config.yaml")


def test_a_plugin_that_exits_fails_the_run(config):
    env = f"env={{plugin: {FAULTY_PLUGIN}, options: {{fault: exit, after: 5}}}}"
    assert "Faulty called exit" in knurl("train", config, env, status=1).stderr
