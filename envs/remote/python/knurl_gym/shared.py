"""Memory that the client maps too."""

import mmap
import os
import secrets
from dataclasses import dataclass

from knurl_gym.protocol import Message

HEADER_BYTES = 64


@dataclass(frozen=True)
class Segment:
    rows: memoryview
    offer: Message


def create(size: int) -> Segment | None:
    """It has no name, so no kill leaves it behind. Its space is reserved, so no write raises SIGBUS."""
    try:
        file = os.open("/dev/shm", os.O_TMPFILE | os.O_RDWR, 0o600)
        os.posix_fallocate(file, 0, HEADER_BYTES + size)
        memory = mmap.mmap(file, HEADER_BYTES + size)
    except OSError:
        return None
    token = secrets.token_hex(16)
    memory.write(token.encode())
    return Segment(memoryview(memory)[HEADER_BYTES:], {"pid": os.getpid(), "fd": file, "token": token})
