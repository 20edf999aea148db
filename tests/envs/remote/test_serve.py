"""`knurl env serve` and `env.connect`."""

import signal
import socket
import stat
from pathlib import Path

import pytest
import yaml
from processes import background, has_trained, marked, serving, wait_until
from program import BUILD, GAMES, KNURL, knurl, knurl_json, require, run, weights_of


def connect(server):
    return f"env={{connect: '{server.address}'}}"


@pytest.mark.parametrize(
    ("served", "local"),
    [
        (["FrozenLake-v1", "env.options.is_slippery=false"], "env={gym: FrozenLake-v1, options: {is_slippery: false}}"),
        ([BUILD / "lib/knurl/envs/tic_tac_toe.so"], "env={id: TicTacToe-v0}"),
    ],
)
def test_a_run_through_a_server_is_the_same_run(config, served, local):
    knurl("train", config, local, "env.copies=3", "--out", "local")
    with serving(*served) as server:
        knurl("train", config, connect(server), "env.copies=3", "env.workers=2", "--out", "remote")
        assert knurl_json("env", "check", server.address, "--steps", "50")["passed"]
        assert knurl_json("env", "bench", server.address, "--seconds", "0.01")["transport"] == "shared memory"
        wait_until(lambda: marked() == [server.pid])
    assert weights_of("remote") == weights_of("local")


def test_another_user_is_not_let_in():
    require("setpriv", root=True)
    with serving("FrozenLake-v1") as server:
        bench = [KNURL, "env", "bench", server.address, "--seconds", "0.01", "env.timeout_seconds=2"]
        other = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]
        assert "only the user who started it" in run(*other, *bench, status=1).stderr
        run(*bench)


def test_it_listens_on_loopback_by_default():
    assert "tcp://127.0.0.1:5555" in knurl("env", "serve", "--help").stdout


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--bind", "tcp://*:5555"], "it needs CURVE"),
        (["--bind", "tcp://0.0.0.0:5555"], "it needs CURVE"),
        (["--bind", "tcp://*:5555", "--key", "server.key"], "--key and --allow must be given together"),
        (["--bind", "tcp://127.0.0.1:70000"], "expected tcp://HOST:PORT"),
        (["--bind", "127.0.0.1:5555"], "expected tcp://HOST:PORT"),
        (["--bind", "ipc://" + "x" * 108], "more than 107 characters"),
        (["--bind", "ipc://server.pub"], "a file that is no socket is there"),
        (["env.max_episode_steps=5"], "it is for each client to set"),
        (["--key", "server.pub", "--allow", "server.pub"], "server.pub:1: expected 'secret'"),
        (["--key", "server.key", "--allow", "server.key"], "server.key:1: expected 'public'"),
        (["--key", "server.key", "--allow", "/dev/null"], "holds no key"),
        (["--bind", "tcp://127.0.0.1:*", "env.options.speed=1"], "no such option"),
    ],
)
def test_a_server_that_would_be_unsafe_or_useless_does_not_start(words, cause):
    knurl("env", "keys", "server")
    message = knurl("env", "serve", "CartPole-v1", *words, status=2).stderr
    assert cause in message
    assert Path("server.key").read_text().split()[1] not in message
    assert Path("server.pub").is_file()


def test_a_second_server_does_not_take_an_ipc_path_and_the_first_removes_it():
    with socket.socket(socket.AF_UNIX) as stale:
        stale.bind("door")
    with serving("CartPole-v1", bind="ipc://door") as server:
        assert "another server" in knurl("env", "serve", "CartPole-v1", "--bind", "ipc://door", status=2).stderr
        knurl("env", "bench", "ipc://door", "--seconds", "0.01")
        server.terminate()
        assert server.wait(30) == 128 + signal.SIGTERM
    assert not Path("door").exists()


def test_keys_are_private_and_never_overwritten():
    knurl("env", "keys", "me")
    secret = Path("me.key").read_text()
    assert stat.S_IMODE(Path("me.key").stat().st_mode) == 0o600
    assert "File exists" in knurl("env", "keys", "me", status=2).stderr
    assert Path("me.key").read_text() == secret
    Path("me.key").unlink()
    knurl("env", "keys", "me", status=2)
    assert not Path("me.key").exists()


def test_curve_admits_only_the_listed_clients(config):
    for name in ("server", "friend", "other", "revoked"):
        knurl("env", "keys", name)
    listed = f"\ufeff# Clients\n{Path('other.pub').read_text()}\n#{Path('revoked.pub').read_text()}"
    Path("clients").write_text(listed + Path("friend.pub").read_text().rstrip() + "  the laptop\n", newline="\r\n")
    with serving(f"{GAMES}:Game", "--key", "server.key", "--allow", "clients") as server:

        def train(*keys, status):
            return knurl("train", config, connect(server), *keys, "--out", "run", status=status).stderr

        assert "does not allow this key" in train("env.server_key=server.pub", "env.client_key=revoked.key", status=2)
        assert "env.server_key must be" in train("env.server_key=other.pub", "env.client_key=friend.key", status=2)
        assert "env.server_key must be" in train(status=2)
        assert "CURVE needs both" in train("env.server_key=server.pub", status=2)
        assert marked() == [server.pid]
        train("env.server_key=server.pub", "env.client_key=friend.key", status=0)
    assert yaml.safe_load(Path("run/config.yaml").read_text())["env"]["client_key"].endswith("friend.key")


def test_a_client_cannot_give_options(config):
    with serving(f"{GAMES}:Game") as server:
        message = knurl("train", config, connect(server), "env.options.diary=written", status=2).stderr
    assert "give them to `knurl env serve`" in message
    assert not Path("written").exists()


@pytest.mark.parametrize(
    ("fault", "cause"), [("raise", "in misbehave"), ("sleep", "time.sleep(600)"), ("exit", "exited with status 3")]
)
def test_a_failure_reaches_the_client_and_the_server_goes_on(config, fault, cause):
    with serving(f"{GAMES}:Faulty", f"env.options={{fault: {fault}, after: 150}}") as server:
        brief = (connect(server), "env.timeout_seconds=3", "eval={every_steps: 0, episodes: 1}")
        assert cause in knurl("train", config, *brief, "--out", "failed", status=1).stderr
        wait_until(lambda: marked() == [server.pid])
        knurl("train", config, *brief, "train.steps=100")


def test_a_full_server_says_so(config):
    with serving(f"{GAMES}:Game", "--max-sessions", "1") as server:
        assert "the server is full" in knurl("train", config, connect(server), status=1).stderr
        knurl("train", config, connect(server), "eval.every_steps=0", "--restart")


def test_a_client_notices_at_once_that_its_server_has_gone(config):
    with serving(f"{GAMES}:Game") as server:
        settings = (connect(server), "train.steps=1e9", "env.timeout_seconds=0")
        with background("train", config, *settings, "--out", "run") as trainer:
            wait_until(lambda: has_trained("run"))
            server.kill()
            assert trainer.wait(30) == 1
            assert "the server closed the connection" in trainer.stderr.read()
    assert weights_of("run")


def test_no_server_is_reported_within_the_timeout(config):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"env.connect=tcp://127.0.0.1:{unused.getsockname()[1]}"
        message = knurl("train", config, address, "env.timeout_seconds=0.3", status=1).stderr
    assert "no server answered there within 0.3 s" in message
