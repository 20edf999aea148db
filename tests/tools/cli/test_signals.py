import json
import signal
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

import pytest
from program import FAULTY_PLUGIN, KNURL, knurl_json


@contextmanager
def training(config, *overrides, hangup=signal.SIG_DFL):
    """A long run that has made its first evaluation."""
    command = [KNURL, "train", config, "train.steps=1e8", *overrides, "--out", "run", "--json"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, preexec_fn=lambda: signal.signal(signal.SIGHUP, hangup), **pipes) as trainer:
        try:
            while trainer.poll() is None and not Path("run/checkpoints/best").exists():
                time.sleep(0.01)
            yield trainer
        finally:
            trainer.kill()


def assert_saved(trainer, number):
    assert trainer.wait(timeout=60) == 128 + number
    result = json.load(trainer.stdout)
    assert result["status"] == "interrupted"
    assert knurl_json("eval", "run", "--checkpoint", "last")["step"] == result["steps"]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_saves_and_exits(config, number):
    with training(config) as trainer:
        trainer.send_signal(number)
        assert_saved(trainer, number)


def test_a_closed_log_saves_and_exits(config):
    with training(config) as trainer:
        trainer.stderr.close()
        assert_saved(trainer, signal.SIGPIPE)


def test_a_hangup_stays_ignored_under_nohup(config):
    with training(config, hangup=signal.SIG_IGN) as trainer:
        trainer.send_signal(signal.SIGHUP)
        trainer.send_signal(signal.SIGTERM)
        assert_saved(trainer, signal.SIGTERM)


def test_a_quick_repeat_is_one_request_and_a_later_one_ends_a_stuck_run(config):
    stuck = (f"env.plugin={FAULTY_PLUGIN}", "env.options={fault: hang, after: 251}", "eval.max_episode_steps=4")
    with training(config, *stuck) as trainer:
        time.sleep(0.5)
        for _ in range(2):
            trainer.terminate()
            time.sleep(0.01)
        time.sleep(1.5)
        assert trainer.poll() is None
        trainer.terminate()
        assert trainer.wait(timeout=60) == -signal.SIGTERM
