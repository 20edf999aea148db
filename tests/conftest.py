from pathlib import Path

import pytest
from program import require


def pytest_runtest_setup(item):
    for mark in item.iter_markers("parts"):
        require(parts=mark.args)


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def config(in_empty_folder):
    """A run that takes a few hundredths of a second."""
    file = Path("brief.yaml")
    file.write_text(
        "env: {id: CartPole-v1}\n"
        "agent: {warmup_steps: 100, learn_every_steps: 4}\n"
        "train: {steps: 1000, summary_every_steps: 100}\n"
        "eval: {every_steps: 250, episodes: 5}\n"
    )
    return file
