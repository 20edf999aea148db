"""What sb3-contrib has for action masks."""

from collections.abc import Callable
from typing import Any

import gymnasium

from knurl._types import Env, Value


class ActionMasker(gymnasium.Wrapper[Any, Any, Any, Any]):
    """Gives an environment `action_masks`: a function of the environment, or the name of one of its methods."""

    def __init__(self, env: Env, action_mask_fn: str | Callable[[Env], Value]) -> None:
        super().__init__(env)
        self._action_mask_fn = action_mask_fn

    def action_masks(self) -> Value:
        given = self._action_mask_fn
        return self.env.get_wrapper_attr(given)() if isinstance(given, str) else given(self.env)
