import json
import shutil
import socket
from pathlib import Path

import pytest
from processes import background
from program import knurl, metrics_of
from served import training


def test_reading_needs_the_token_a_change_the_origin_too_and_every_request_the_host(board, config):
    with training(config):
        wish = {"id": "live", "action": "pause"}
        for headers in (
            {"X-Knurl-Token": None},
            {"X-Knurl-Token": board.token[:-1]},
            {"Origin": None},
            {"Origin": "http://127.0.0.1:1"},
        ):
            for path in ("/api/steer", "/api/show"):
                board.request(path, wish, 403, **headers)
        for token in (None, board.token[:-1]):
            board.request("/api/runs", status=403, **{"X-Knurl-Token": token})
        for host in ("example.test", f"127.0.0.1.example.test:{board.port}", "localhost.example.test"):
            board.request("/api/steer", wish, 403, Host=host, Origin=f"http://{host}")
            for path in ("/", "/api/runs"):
                board.request(path, status=403, Host=host)
        assert board.request("/api/runs", Host="localhost:9")["runs"][0]["status"] == "training"


def test_it_listens_on_loopback_alone_and_shares_no_port(board):
    sockets = [line.split() for line in Path("/proc/net/tcp").read_text().splitlines()]
    assert {row[1] for row in sockets if row[1].endswith(f":{board.port:04X}")} == {f"0100007F:{board.port:04X}"}
    assert "cannot listen" in knurl("board", "runs", "--port", board.port, status=2).stderr
    assert "no folder" in knurl("board", "nothing", status=2).stderr
    with socket.create_connection(("127.0.0.1", board.port)) as rude:
        rude.sendall(b"GET /api/runs HTTP/1.1\r\nHost: localhost\r\n\r\n")
    assert board.get("runs")["runs"] == []


@pytest.mark.usefixtures("board")
@pytest.mark.parametrize("is_visited", [False, True])
def test_a_signal_ends_it_cleanly_at_once_or_with_a_connection_open(is_visited):
    with background("board", "runs", "--port=0", "--json") as server, socket.socket() as visitor:
        port = json.loads(server.stdout.readline())["port"]
        if is_visited:
            visitor.connect(("127.0.0.1", port))
            visitor.sendall(b"GET / HTTP/1.1\r\nHost: localhost\r\n\r\n")
            assert b" 200 " in visitor.recv(100)
        server.terminate()
        assert server.wait(30) == 143, server.stderr.read()


def test_nothing_outside_its_folder_is_served(board, config):
    knurl("train", config, "comment=secret", "--out", "outside")
    Path("runs/link").symlink_to("../outside")
    for name in ("metrics.jsonl", "config.yaml"):
        shutil.copytree("outside", f"runs/{name}")
        Path("runs", name, name).unlink()
        Path("runs", name, name).symlink_to(f"../../outside/{name}")
    shutil.copytree("outside", "runs/extending")
    Path("runs/extending/config.yaml").write_text("extends: ../../outside/config.yaml")

    assert [run["status"] for run in board.get("runs")["runs"]] == ["damaged"] * 3
    for name in ("../outside", Path("outside").absolute(), "link", "metrics.jsonl", "config.yaml", "extending"):
        board.get("run", 400, id=name)
        board.request("/api/show", {"id": str(name)}, 400)
    for path in ("/../mpi.so", "/%2e%2e/python/interpreter", "//etc/passwd", "/extending/config.yaml"):
        board.request(path, status=404)


@pytest.mark.parametrize("damage", ["config.yaml", "result.json", "metrics.jsonl", "knurl-edits.jsonl"])
def test_a_damaged_run_or_a_half_written_line_hides_nothing_else(board, config, damage):
    knurl("sweep", config, "matrix.seed=[0, 1]", "--out", "runs/sweep")
    expected = [[line["step"], line["epsilon"]] for line in metrics_of("runs/sweep/seed=1")]
    Path("runs/sweep/seed=0", damage).write_bytes(b'{"step":"\xff\n' + b"[" * 100_000 + b'\n{"step":5,"\\')
    log = Path("runs/sweep/seed=1/metrics.jsonl")
    whole = log.read_text()
    log.write_text(whole + '{"step":2000,"epsilon":0.1')
    assert board.get("runs")["runs"][1]["status"] == "finished"
    assert board.get("run", id="sweep/seed=1")["curves"]["epsilon"] == expected
    assert board.request("/api/compare", {"ids": ["sweep/seed=0", "sweep/seed=1"]})["charts"][0]["lines"]

    log.write_text(whole + '{"step":2000,"epsilon":0.125}\n')
    assert board.get("run", id="sweep/seed=1")["curves"]["epsilon"] == [*expected, [2000, 0.125]]
    log.write_text(whole[: whole.index("\n") + 1])
    assert board.get("run", id="sweep/seed=1")["curves"]["epsilon"] == expected[:1]


def test_a_long_curve_is_thinned_to_means(board, config):
    knurl("train", config, "--out", "runs/long")
    Path("runs/long/metrics.jsonl").write_text(
        "".join(json.dumps({"step": i, 'a"b': i % 2}) + "\n" for i in range(20_000))
    )
    points = board.get("run", id="long")["curves"]['a"b']
    assert 400 <= len(points) <= 800
    assert points[-1][0] == 19_999
    assert [value for _, value in points] == pytest.approx([0.5] * len(points))
