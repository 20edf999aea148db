"""Reading requests, and the errors that become replies."""

from typing import Any, TypeVar

import gymnasium
import msgpack

VERSION = 1
MOST_COPIES = 65_536
MOST_BYTES = 1 << 30

Env = gymnasium.Env[Any, Any]
Message = dict[str, Any]
T = TypeVar("T")


class RefusalError(Exception):
    """A failure that needs no traceback. With `setting`, it is a mistake in that key of the user's config."""

    def __init__(self, message: str, setting: str | None = None) -> None:
        super().__init__(message)
        self.setting = setting


def decode(data: bytes) -> Message:
    try:
        # By default, only the message's own length limits what a declared count allocates.
        message = msgpack.unpackb(data, max_array_len=256, max_map_len=4096, max_ext_len=0)
    except (ValueError, msgpack.UnpackException) as error:
        raise RefusalError("bad request: it is not one msgpack map within the limits") from error
    if not isinstance(message, dict):
        raise RefusalError("bad request: it is not one msgpack map")
    return message


def field(message: Message, key: str, kind: type[T], default: T | None = None) -> T:
    value = message.get(key)
    if value is None:
        value = default
    if type(value) is not kind:
        raise RefusalError(f"bad request: '{key}' is missing, or is no {kind.__name__}")
    return value


def whole(message: Message, key: str, low: int, high: int) -> int:
    value = field(message, key, int)
    if not low <= value <= high:
        raise RefusalError(f"bad request: '{key}' is {value}; expected {low}" + (f" to {high}" if high > low else ""))
    return value


def raw(message: Message, key: str, size: int) -> bytes:
    value = field(message, key, bytes)
    if len(value) != size:
        raise RefusalError(f"bad request: '{key}' has {len(value)} bytes; expected {size}")
    return value


def error_reply(message: str, **details: str | bool | None) -> Message:
    return {"version": VERSION, "error": {"message": message, **details}}
