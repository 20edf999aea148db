"""A monitor's file, TensorBoard, and a callback that logs a number of its own."""

from pathlib import Path

import gymnasium as gym

from knurl import PPO
from knurl.common.callbacks import BaseCallback
from knurl.common.monitor import Monitor
from knurl.common.results_plotter import load_results, ts2xy


class Tilt(BaseCallback):
    def _on_step(self) -> bool:
        self.logger.record_mean("pole/tilt", abs(float(self.locals["new_obs"][0, 2])))
        return True


Path("logs").mkdir(exist_ok=True)
env = Monitor(gym.make("CartPole-v1"), "logs")
model = PPO("MlpPolicy", env, verbose=1, tensorboard_log="tensorboard", seed=0)
model.learn(20_000, callback=Tilt(), tb_log_name="pole")
model.learn(10_000, callback=Tilt(), tb_log_name="pole", reset_num_timesteps=False)

steps, returns = ts2xy(load_results("logs"), "timesteps")
print(f"Mean return: {returns[-10:].mean()}")
