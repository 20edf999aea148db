"""The process: it reads its assignment from stdin, and answers until it is closed or killed."""

import faulthandler
import os
import select
import signal
import socket
import sys
import threading
import time
import traceback
from functools import partial
from pathlib import Path

import msgpack

from knurl_gym.helpers import MinariSession, RuleSession
from knurl_gym.loader import Source, seed_globals
from knurl_gym.options import decode_option
from knurl_gym.protocol import Message, error_reply
from knurl_gym.session import Session

TICK_SECONDS = 0.1
# Each message follows its length.
LENGTH_BYTES = 8
SESSIONS = {"env": Session, "rule": RuleSession, "minari": MinariSession}


class Spinner:
    """Waits for a quick request without sleeping, as spinner.hpp does for a reply."""

    def __init__(self, channel: socket.socket) -> None:
        self.arrivals = select.poll()
        self.arrivals.register(channel, select.POLLIN)
        self.successes, self.rest, self.rest_left = 0, 1, 0

    def wait(self) -> None:
        if self.rest_left:
            self.rest_left -= 1
            return
        end = time.perf_counter() + 400e-6
        while time.perf_counter() < end:
            if self.arrivals.poll(0):
                self.successes += 1
                self.rest = 1 if self.successes >= 100 else self.rest
                return
        self.successes = 0
        self.rest_left = self.rest = min(2 * self.rest, 4096)


class Worker:
    def __init__(self, session: Session, channel: socket.socket) -> None:
        self.session = session
        self.channel = channel
        self.packer = msgpack.Packer(unicode_errors="replace")
        self.lock = threading.Lock()
        self.is_busy = False
        self.busy_ticks = 0

    def run(self) -> None:
        threading.Thread(target=self.watch, daemon=True).start()
        spinner = Spinner(self.channel)
        with os.fdopen(self.channel.fileno(), "rb", closefd=False) as requests:
            while not self.session.is_closed and (length := requests.read(LENGTH_BYTES)):
                request = requests.read(int.from_bytes(length, sys.byteorder))
                self.busy_ticks, self.is_busy = 0, True
                if not self.reply(self.session.answer(request)):
                    return
                spinner.wait()

    def reply(self, message: Message) -> bool:
        """Only the first reply to a request is sent."""
        with self.lock:
            if not self.is_busy:
                return False
            self.is_busy = False
            body = self.packer.pack(message)
            self.channel.sendall(len(body).to_bytes(LENGTH_BYTES, sys.byteorder) + body)
            return True

    def watch(self) -> None:
        """The client would notice a hang too, but could not say where it is."""
        while True:
            time.sleep(TICK_SECONDS)  # Counting ticks leaves out the time for which the process is suspended.
            self.busy_ticks += 1
            seconds = self.session.timeout_seconds
            if self.is_busy and 0 < seconds <= (self.busy_ticks - 1) * TICK_SECONDS:
                stack = traceback.format_stack(sys._current_frames()[threading.main_thread().ident or 0])
                where = "Traceback (most recent call last):\n" + "".join(stack)
                message = f"it gave no reply within {seconds:g} s; if it is only slow, raise env.timeout_seconds"
                self.reply(error_reply(message, traceback=where, ends_session=True))


def outlast_signals() -> None:
    """A scheduler signals every process, and the trainer needs its workers until it has saved. It kills them itself."""
    for number in (signal.SIGTERM, signal.SIGUSR1):
        signal.signal(number, lambda *_: None)
        os.register_at_fork(after_in_child=partial(signal.signal, number, signal.SIG_DFL))


def main() -> None:
    outlast_signals()
    faulthandler.enable()  # A crash in a C extension prints its Python traceback.
    assignment = msgpack.unpackb(sys.stdin.buffer.read(), unicode_errors="surrogateescape")
    options = assignment["options"] | {name: decode_option(text) for name, text in assignment["json_options"].items()}
    if assignment["folder"] and Path(assignment["folder"]).is_dir():
        os.chdir(assignment["folder"])
    sys.path.append(str(Path.cwd()))  # Last, so that a stray file hides no package.
    seed_globals(0)  # What a constructor draws is then the same in training as in every evaluation.
    source = Source(assignment["name"], options, assignment.get("max_episode_steps"), assignment["guarded"])
    source.key, source.leave_out = assignment["key"], assignment["leave_out"]
    with socket.socket(socket.AF_UNIX) as channel:
        channel.connect("\0" + assignment["address"])
        Worker(SESSIONS[assignment["role"]](source), channel).run()
