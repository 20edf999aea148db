"""Reinforcement learning and supervised learning, with the interfaces of Stable-Baselines3 and scikit-learn."""

import importlib
import importlib.util
import os
import sys
from typing import TYPE_CHECKING

# The library starts Gymnasium's processes with this Python, and runs the layers that need LibTorch on its PyTorch.
os.environ["KNURL_PYTHON"] = sys.executable
_torch = importlib.util.find_spec("torch") if sys.modules.get("torch", True) else None
os.environ["KNURL_PYTORCH"] = next(iter(_torch.submodule_search_locations or []), "") if _torch else ""

if TYPE_CHECKING:
    from knurl._core import __version__ as __version__
    from knurl.common.env_util import make_vec_env as make_vec_env
    from knurl.common.evaluation import evaluate_policy as evaluate_policy
    from knurl.dqn import DQN as DQN
    from knurl.estimators import Classifier as Classifier
    from knurl.estimators import Regressor as Regressor
    from knurl.plugins import PluginEnv as PluginEnv
    from knurl.plugins import PluginVectorEnv as PluginVectorEnv
    from knurl.ppo import PPO as PPO
    from knurl.ppo import MaskablePPO as MaskablePPO
    from knurl.ppo import RecurrentPPO as RecurrentPPO
    from knurl.runs import evaluate as evaluate
    from knurl.runs import export as export
    from knurl.runs import train as train
    from knurl.sac import SAC as SAC
    from knurl.td3 import TD3 as TD3

# Each is imported when it is first used, so that the `knurl` command starts without NumPy.
_MODULES = {
    "_core": ["__version__"],
    "common.env_util": ["make_vec_env"],
    "common.evaluation": ["evaluate_policy"],
    "dqn": ["DQN"],
    "estimators": ["Classifier", "Regressor"],
    "plugins": ["PluginEnv", "PluginVectorEnv"],
    "ppo": ["PPO", "MaskablePPO", "RecurrentPPO"],
    "runs": ["evaluate", "export", "train"],
    "sac": ["SAC"],
    "td3": ["TD3"],
}
__all__ = [name for names in _MODULES.values() for name in names]


def __dir__() -> list[str]:
    return __all__


def __getattr__(name: str) -> object:
    for module, names in _MODULES.items():
        if name in names:
            return getattr(importlib.import_module(f"knurl.{module}"), name)
    raise AttributeError(f"knurl has no {name!r}; it has {', '.join(__all__[1:])}")
