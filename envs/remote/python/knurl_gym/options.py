"""The options that JSON cannot hold, as runners/config/python_values.hpp writes them."""

import inspect
import json
import math
from collections.abc import Callable
from typing import Any

WORDS = {"null": None, ".inf": math.inf, "-.inf": -math.inf, ".nan": math.nan}


def decode_option(text: str) -> object:
    def from_map(entries: dict[str, Any]) -> object:
        if entries.keys() == {"!yaml"}:
            return WORDS[entries["!yaml"]]
        if entries.keys() == {"!tuple"}:
            return tuple(entries["!tuple"])
        return dict(entries["!pairs"]) if entries.keys() == {"!pairs"} else entries

    return json.loads(text, object_hook=from_map)


def with_tuples(options: dict[str, Any], function: Callable[..., object]) -> dict[str, Any]:
    """A list that takes the place of a tuple is meant as one."""
    try:
        parameters = inspect.signature(function).parameters
    except ValueError:  # One written in C has none.
        return options
    tuples = {name for name, parameter in parameters.items() if isinstance(parameter.default, tuple)}
    return {
        name: tuple(value) if name in tuples and isinstance(value, list) else value for name, value in options.items()
    }
