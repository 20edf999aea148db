"""docs/protocol.md, from the outside: a client and a server that share no code with Knurl."""

import random
import re
import struct
import sys
import threading
from contextlib import contextmanager
from pathlib import Path

import msgpack
import pytest
import zmq
from processes import serving
from program import BUILD, GAMES, ROOT, knurl, knurl_json

SERVED = [f"{GAMES}:Game", BUILD / "tests/structured.so"]


@contextmanager
def client(address):
    with zmq.Context() as context, context.socket(zmq.REQ) as socket:
        socket.linger, socket.rcvtimeo = 0, 30_000
        socket.connect(address)

        def ask(request):
            socket.send(request if isinstance(request, bytes) else msgpack.packb({"version": 1, **request}))
            return msgpack.unpackb(socket.recv(), unicode_errors="replace")

        yield ask


def good_requests():
    return [
        {"number": 1, "call": "open"},
        {"number": 2, "call": "start", "copies": 2},
        {"number": 3, "call": "reset", "copies": struct.pack("<2I", 0, 1), "seeds": struct.pack("<2Q", 5, 2**64 - 2)},
        {"number": 4, "call": "step", "actions": struct.pack("<2i", 0, 1)},
    ]


@pytest.mark.parametrize("served", SERVED)
def test_a_request_that_is_repeated_or_wrong_is_refused_and_not_run(served):
    with serving(served) as server, client(server.address) as ask:
        assert "expected 1" in ask({"version": 2, "number": 1, "call": "open"})["error"]["message"]
        for request in good_requests():
            reply = ask({**request, "gym": "os:system", "id": "other", "next_seeds": None})
            assert reply["number"] == request["number"]
        assert len(reply["rewards"]) == 8
        assert "is 4; expected 5" in ask(request)["error"]["message"]
        wrong = [
            ({"call": "step", "actions": struct.pack("<2i", 0, 7)}, "action"),
            ({"call": "step", "actions": b"x"}, "has 1 bytes; expected 8"),
            ({"call": "reset", "copies": struct.pack("<I", 2), "seeds": bytes(8)}, "below 2"),
            ({"call": "step", "actions": bytes(8), "shared": True}, "no memory was offered"),
            ({"call": "start", "copies": 1}, "out of order"),
            ({"call": "eval"}, "unknown"),
        ]
        for number, (request, cause) in enumerate(wrong, 5):
            assert cause in ask({"number": number, **request})["error"]["message"]


def test_a_request_past_the_limit_ends_its_connection_and_no_other():
    with serving(SERVED[1]) as server, client(server.address) as ask, zmq.Context() as context:
        ask(good_requests()[0])
        with context.socket(zmq.DEALER) as flood, flood.get_monitor_socket(zmq.EVENT_DISCONNECTED) as events:
            flood.linger = 0
            flood.connect(server.address)
            flood.send_multipart([b"", bytes((16 << 20) + 1)])
            assert events.poll(30_000)
            flood.disable_monitor()
        assert "error" not in ask(good_requests()[1])


def test_the_python_server_answers_any_mutated_request_without_a_traceback(monkeypatch):
    monkeypatch.syspath_prepend(BUILD / "lib/knurl/python")
    monkeypatch.setattr(sys, "path", list(sys.path))
    from knurl_gym.loader import Source
    from knurl_gym.session import Session

    chance, source, refused = random.Random(0), Source(f"{GAMES}:Game", {}), 0
    good = [msgpack.packb({"version": 1, **request}) for request in good_requests()]
    for _ in range(3000):
        session, place = Session(source), chance.randrange(len(good))
        for request in good[:place]:
            assert "error" not in session.answer(request)
        data = bytearray(good[place])
        for _ in range(chance.randint(1, 3)):
            at = chance.randrange(len(data))
            data[at : at + chance.choice([0, 1, 1, 1])] = [
                chance.choice([chance.randrange(256), chance.randrange(0xC0, 0xE0)])
            ]
        reply = session.answer(bytes(data))
        msgpack.packb(reply)
        assert "traceback" not in reply.get("error", {}), data
        refused += "error" in reply
    assert 1000 < refused < 3000


@contextmanager
def engine(spoil=lambda request, reply: reply):
    """The server that the page lists, with its replies passed through `spoil`."""
    [code] = re.findall(r"```python\n(.*?)```", (ROOT / "docs/protocol.md").read_text(), re.DOTALL)
    listing = {"__name__": "listing"}
    exec(code, listing)
    stop = threading.Event()
    with zmq.Context() as context, context.socket(zmq.REP) as socket:
        socket.linger = 0
        port = socket.bind_to_random_port("tcp://127.0.0.1")

        def serve():
            while not stop.is_set():
                if socket.poll(20):
                    request = msgpack.unpackb(socket.recv())
                    reply = spoil(request, listing["answer"](request))
                    socket.send(reply if isinstance(reply, bytes) else msgpack.packb(reply))

        thread = threading.Thread(target=serve)
        thread.start()
        try:
            yield f"env.connect=tcp://127.0.0.1:{port}"
        finally:
            stop.set()
            thread.join()


def test_the_server_in_the_docs_trains(config):
    with engine() as address:
        result = knurl_json("train", config, address, "env.copies=2", "eval={every_steps: 0, episodes: 50}")
    assert result["metrics"]["mean_return"] == 1


@pytest.mark.parametrize(
    ("call", "change", "status", "cause"),
    [
        ("open", {"version": 2}, 1, "'version' is 2; expected 1"),
        ("open", {"action_space": {"kind": "graph"}}, 1, "'kind' is 'graph'"),
        ("open", {"observation_space": {"kind": "box", "type": "uint8", "shape": [2**40]}}, 2, "elements; expected"),
        ("step", {"number": 1}, 1, "'number' is 1; expected 4"),
        ("step", {"rewards": b"abc"}, 1, "'rewards' has 3 bytes; expected 4"),
        ("step", {"masks": b"ab"}, 1, "'masks' has 2 bytes; expected 0"),
        ("step", {"observations": struct.pack("<i", 9)}, 1, "an observation of 9"),
        ("step", {"error": {"message": "lost \x1b[2Jpower"}}, 1, "failed in step: lost  [2Jpower"),
        ("step", b"\xdd\xff\xff\xff\xff", 1, "broke the protocol in its reply to step"),
    ],
)
def test_a_server_that_breaks_the_protocol_is_named(config, call, change, status, cause):
    def spoil(request, reply):
        if request["call"] != call:
            return reply
        return change if isinstance(change, bytes) else reply | change

    with engine(spoil) as address:
        assert cause in knurl("train", config, address, "eval.every_steps=0", status=status).stderr


def test_an_offer_of_memory_that_leads_to_some_other_file_is_declined():
    with Path("other").open("wb+") as other:
        other.write(bytes(4096))
        other.flush()
        Path("other").unlink()
        offer = {"shared": {"pid": int(Path("/proc/self").resolve().name), "fd": other.fileno(), "token": "x" * 32}}
        with engine(lambda request, reply: reply | offer) as address:
            timing = knurl_json("env", "bench", address.partition("=")[2], "--seconds", "0.01")
    assert timing["transport"] == "socket"
