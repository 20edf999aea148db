"""Vector environments as Stable-Baselines3 has them: a step returns observations, rewards, dones and infos."""

from knurl.common.vec_env.base import VecEnv, VecEnvWrapper, unwrap_vec_wrapper
from knurl.common.vec_env.dummy import DummyVecEnv
from knurl.common.vec_env.from_gymnasium import GymnasiumVecEnv, SubprocVecEnv
from knurl.common.vec_env.normalize import VecNormalize, sync_envs_normalization
from knurl.common.vec_env.wrappers import VecFrameStack, VecMonitor, VecTransposeImage

__all__ = [
    "DummyVecEnv",
    "GymnasiumVecEnv",
    "SubprocVecEnv",
    "VecEnv",
    "VecEnvWrapper",
    "VecFrameStack",
    "VecMonitor",
    "VecNormalize",
    "VecTransposeImage",
    "sync_envs_normalization",
    "unwrap_vec_wrapper",
]
