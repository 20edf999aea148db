"""Reading a model that Knurl or Stable-Baselines3 saved."""

import zipfile
import zlib
from typing import BinaryIO

from knurl import _model_file, _sb3_file
from knurl._model_file import Saved
from knurl._types import FilePath, Info

# What a damaged file leads to, wherever the damage is. Gymnasium's spaces assert.
DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    LookupError,
    TypeError,
    ValueError,
    AttributeError,
    EOFError,
    AssertionError,
    OverflowError,
)


def read_model(path: FilePath | BinaryIO, agent: str, defaults: Info) -> Saved:
    content = _model_file.read_file(path, ".zip")
    try:
        members = _model_file.members_of(content)
        is_own = "knurl.json" in members
        saved = _model_file.from_members(members) if is_own else _sb3_file.from_members(members, defaults)
    except DAMAGE as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise ValueError(f"{path} is no model that Knurl can load: {cause}") from error
    if saved.agent != agent:
        raise ValueError(f"{path} holds a model of {str(saved.agent).upper()}, not of {agent.upper()}")
    return saved
