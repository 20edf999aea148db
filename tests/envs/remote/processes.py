"""Starting Knurl in the background, and finding all that it has started."""

import json
import os
import secrets
import subprocess
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest
from program import KNURL

MARK = "KNURL_TEST_MARK"


def marked():
    """The live processes that this test started, at any depth. They have inherited its mark."""
    found = []
    for file in Path("/proc").glob("[0-9]*/environ"):
        with suppress(OSError):
            if f"{MARK}={os.environ[MARK]}".encode() in file.read_bytes():
                found.append(int(file.parent.name))
    return found


def wait_until(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.01)
    return result


@contextmanager
def background(*words):
    with subprocess.Popen([KNURL, *words], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.kill()


@contextmanager
def serving(*words, bind="tcp://127.0.0.1:*"):
    with background("env", "serve", *words, "--bind", bind, "--json") as server:
        line = server.stdout.readline()
        assert line, server.stderr.read()
        server.address = json.loads(line)["address"]
        yield server


def has_trained(folder):
    metrics = Path(folder, "metrics.jsonl")
    return metrics.exists() and metrics.stat().st_size > 0


@pytest.fixture(autouse=True)
def leaves_no_process(monkeypatch):
    monkeypatch.setenv(MARK, secrets.token_hex())
    yield
    wait_until(lambda: not marked(), seconds=10)
