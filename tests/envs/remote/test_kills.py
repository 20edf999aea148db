"""Killing either side at random moments. KNURL_KILLS sets how many times."""

import os
import random
import signal
import tempfile
import time
from contextlib import nullcontext, suppress
from pathlib import Path

import pytest
from processes import background, has_trained, marked, serving, wait_until
from program import FAULTY_PLUGIN, GAMES, weights_of

ENVS = [f"env={{gym: '{GAMES}:WithSimulator'}}", "env={id: CartPole-v1}", None]


def leftovers():
    sockets = {line.split()[-1] for line in Path("/proc/net/unix").read_text().splitlines() if "knurl" in line}
    return sockets | set(Path("/dev/shm").iterdir()) | set(Path(tempfile.gettempdir()).iterdir())


def is_worker(process):
    with suppress(OSError):
        words = Path(f"/proc/{process}/cmdline").read_text().split("\0")
        return any(word.endswith(("knurl/python", "knurl-worker")) for word in words)


def kill_once(config, chance, number):
    env, side = ENVS[number % 3], ["trainer", "worker", "server"][number // 3 % 3]
    with nullcontext() if env else serving(f"{GAMES}:WithSimulator") as server:
        settings = (env or f"env.connect={server.address}", "env.copies=4", "env.workers=2", "train.steps=1e9")
        with background("train", config, *settings, "--out", f"run{number}") as trainer:
            if chance.random() < 0.5:
                wait_until(lambda: has_trained(f"run{number}"))
            time.sleep(chance.choice([0.01, 0.1, 1.5]) * chance.random())
            if side == "trainer":
                trainer.kill()
            elif side == "server" and server:
                server.kill()
            else:
                os.kill(chance.choice(wait_until(lambda: list(filter(is_worker, marked())))), signal.SIGKILL)
            assert trainer.wait(40) == (-signal.SIGKILL if side == "trainer" else 1)
            wait_until(lambda: marked() == ([server.pid] if server and side != "server" else []))


def test_no_process_segment_or_socket_is_left(config, monkeypatch):
    Path("tmp").mkdir()
    monkeypatch.setenv("TMPDIR", str(Path("tmp").resolve()))
    monkeypatch.setattr(tempfile, "tempdir", None)
    before, chance = leftovers(), random.Random(0)
    for number in range(int(os.environ.get("KNURL_KILLS", "9"))):
        kill_once(config, chance, number)
    # Other tests may be running, and have sockets of their own for a moment.
    new = leftovers() - before
    wait_until(lambda: not new & leftovers(), seconds=60)
    assert [file for file in Path().rglob("*") if file.is_socket()] == []


@pytest.mark.parametrize(
    "env",
    [
        f"env={{gym: '{GAMES}:Faulty', options: {{fault: hold_gil, after: 101}}}}",
        f"env={{plugin: '{FAULTY_PLUGIN}', isolate: true, options: {{fault: hang, after: 101}}}}",
    ],
)
def test_a_worker_that_is_stuck_ends_with_its_trainer(config, env):
    with background("train", config, env, "eval.every_steps=0", "--out", "run") as trainer:
        wait_until(lambda: has_trained("run"))
        time.sleep(0.2)
        assert len(marked()) == 2
        trainer.kill()
        wait_until(lambda: not marked())


@pytest.mark.parametrize("workers_too", [False, True])
def test_sigterm_saves_even_if_a_scheduler_sends_it_to_every_process(config, workers_too):
    with background("train", config, "env={gym: CartPole-v1}", "train.steps=1e9", "--out", "run") as trainer:
        wait_until(lambda: has_trained("run"))
        workers = list(filter(is_worker, marked())) if workers_too else []
        trainer.terminate()
        for worker in workers:
            with suppress(ProcessLookupError):
                os.kill(worker, signal.SIGTERM)
        assert trainer.wait(30) == 128 + signal.SIGTERM
    assert weights_of("run")


def test_ctrl_c_saves_though_the_environment_hangs(config):
    env = f"env={{gym: '{GAMES}:Faulty', options: {{fault: sleep, after: 101}}, timeout_seconds: 0}}"
    with background("train", config, env, "eval.every_steps=0", "--out", "run") as trainer:
        wait_until(lambda: has_trained("run"))
        time.sleep(0.2)
        trainer.send_signal(signal.SIGINT)
        assert trainer.wait(30) == 128 + signal.SIGINT
        assert "had not replied when the run was told to stop" in trainer.stderr.read()
    assert weights_of("run")


def test_time_spent_suspended_is_no_timeout(config):
    settings = ("env={gym: CartPole-v1, copies: 64, timeout_seconds: 2}", "train.steps=1e9", "agent.warmup_steps=1e9")
    with background("train", config, *settings, "eval.every_steps=0", "--out", "run") as trainer:
        wait_until(lambda: has_trained("run"))
        [worker] = filter(is_worker, marked())
        for process, number, pause in [
            (worker, signal.SIGSTOP, 0.1),
            (trainer.pid, signal.SIGSTOP, 3),
            (trainer.pid, signal.SIGCONT, 0.1),
            (worker, signal.SIGCONT, 0.5),
        ]:
            os.kill(process, number)
            time.sleep(pause)
        assert trainer.poll() is None
