"""Code that runs during `learn`. A step of a callback is a step of all copies."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from knurl._progress import Progress
from knurl._types import FilePath, Info, Value
from knurl.common.env_util import as_vec_env
from knurl.common.evaluation import evaluate_policy
from knurl.common.logger import Logger
from knurl.common.vec_env import VecEnv, sync_envs_normalization

if TYPE_CHECKING:
    from knurl.common.base_class import BaseAlgorithm


class BaseCallback(ABC):
    """A subclass defines `_on_step`, which returns False to stop training, and any other method that begins `_on_`.

    `locals` has the last step's `actions`, `new_obs`, `rewards`, `dones` and `infos`.
    """

    model: "BaseAlgorithm"

    def __init__(self, verbose: int = 0) -> None:
        self.verbose = verbose
        self.n_calls = self.num_timesteps = 0
        self.locals: Info = {}
        self.globals: Info = {}
        self.parent: Value = None

    @property
    def training_env(self) -> VecEnv | None:
        return self.model.get_env()

    @property
    def logger(self) -> Logger:
        return self.model.logger

    def _children(self) -> Sequence["BaseCallback"]:
        return ()

    def init_callback(self, model: "BaseAlgorithm") -> None:
        self.model = model
        self._init_callback()
        for child in self._children():
            child.init_callback(model)

    def on_training_start(self, locals_: Info, globals_: Info) -> None:
        # All callbacks share `locals_`, which the model updates at each step.
        self.locals, self.globals, self.num_timesteps = locals_, globals_, self.model.num_timesteps
        self._on_training_start()
        for child in self._children():
            child.on_training_start(locals_, globals_)

    def on_rollout_start(self) -> None:
        self._on_rollout_start()

    def on_step(self) -> bool:
        self.n_calls += 1
        self.num_timesteps = self.model.num_timesteps
        return self._on_step()

    def on_rollout_end(self) -> None:
        self._on_rollout_end()

    def on_training_end(self) -> None:
        self._on_training_end()

    @abstractmethod
    def _on_step(self) -> bool: ...

    def _init_callback(self) -> None: ...  # noqa: B027
    def _on_training_start(self) -> None: ...  # noqa: B027
    def _on_rollout_start(self) -> None: ...  # noqa: B027
    def _on_rollout_end(self) -> None: ...  # noqa: B027
    def _on_training_end(self) -> None: ...  # noqa: B027


class CallbackList(BaseCallback):
    """Calls each of them. Training stops if any says so."""

    def __init__(self, callbacks: Sequence[BaseCallback]) -> None:
        super().__init__()
        self.callbacks = list(callbacks)

    def _children(self) -> Sequence[BaseCallback]:
        return self.callbacks

    def _init_callback(self) -> None:
        for callback in self.callbacks:
            callback.parent = self.parent

    def _on_step(self) -> bool:
        answers = [callback.on_step() for callback in self.callbacks]
        return all(answers)

    def _on_rollout_start(self) -> None:
        for callback in self.callbacks:
            callback.on_rollout_start()

    def _on_rollout_end(self) -> None:
        for callback in self.callbacks:
            callback.on_rollout_end()

    def _on_training_end(self) -> None:
        for callback in self.callbacks:
            callback.on_training_end()


class ConvertCallback(BaseCallback):
    """Calls a function with `locals` and `globals` at each step."""

    def __init__(self, callback: Callable[[Info, Info], bool], verbose: int = 0) -> None:
        super().__init__(verbose)
        self.callback = callback

    def _on_step(self) -> bool:
        return self.callback(self.locals, self.globals)


class EventCallback(BaseCallback):
    """A subclass calls `_on_event` to take a step of `callback`."""

    def __init__(self, callback: BaseCallback | None = None, verbose: int = 0) -> None:
        super().__init__(verbose)
        self.callback = callback
        if callback is not None:
            callback.parent = self

    def _children(self) -> Sequence[BaseCallback]:
        return [self.callback] if self.callback else []

    def _on_event(self) -> bool:
        return self.callback is None or self.callback.on_step()

    def _on_step(self) -> bool:
        return True


class EveryNTimesteps(EventCallback):
    """Takes a step of `callback` every `n_steps` timesteps, counted over all copies."""

    def __init__(self, n_steps: int, callback: BaseCallback) -> None:
        super().__init__(callback)
        self.n_steps, self.last_time_trigger = n_steps, 0

    def _on_step(self) -> bool:
        if self.num_timesteps < self.last_time_trigger + self.n_steps:
            return True
        self.last_time_trigger = self.num_timesteps
        return self._on_event()


class CheckpointCallback(BaseCallback):
    """Saves the model every `save_freq` steps, as `{name_prefix}_{timesteps}_steps.zip`."""

    def __init__(
        self,
        save_freq: int,
        save_path: FilePath,
        name_prefix: str = "rl_model",
        save_replay_buffer: bool = False,
        save_vecnormalize: bool = False,
        verbose: int = 0,
    ) -> None:
        super().__init__(verbose)
        self.save_freq, self.save_path, self.name_prefix = save_freq, save_path, name_prefix
        self.save_replay_buffer, self.save_vecnormalize = save_replay_buffer, save_vecnormalize

    def _file(self, kind: str, ending: str) -> Path:
        return Path(self.save_path) / f"{self.name_prefix}_{kind}{self.num_timesteps}_steps.{ending}"

    def _on_step(self) -> bool:
        if self.n_calls % self.save_freq == 0:
            self.model.save(self._file("", "zip"))
            if self.verbose >= 2:
                print(f"Saved {self._file('', 'zip')}")
            if self.save_replay_buffer and hasattr(self.model, "save_replay_buffer"):
                self.model.save_replay_buffer(self._file("replay_buffer_", "pkl"))
            if self.save_vecnormalize and (normalizer := self.model.get_vec_normalize_env()):
                normalizer.save(self._file("vecnormalize_", "pkl"))
        return True


class EvalCallback(EventCallback):
    """Scores the model every `eval_freq` steps. It can keep `best_model.zip`, and all scores in `evaluations.npz`."""

    def __init__(
        self,
        eval_env: Value,
        callback_on_new_best: BaseCallback | None = None,
        callback_after_eval: BaseCallback | None = None,
        n_eval_episodes: int = 5,
        eval_freq: int = 10000,
        log_path: FilePath | None = None,
        best_model_save_path: FilePath | None = None,
        deterministic: bool = True,
        render: bool = False,
        verbose: int = 1,
        warn: bool = True,
        use_masking: bool = True,
    ) -> None:
        super().__init__(callback_after_eval, verbose)
        self.eval_env = as_vec_env(eval_env)
        self.callback_on_new_best = callback_on_new_best
        if callback_on_new_best is not None:
            callback_on_new_best.parent = self
        self.n_eval_episodes, self.eval_freq = n_eval_episodes, eval_freq
        self.log_path, self.best_model_save_path = log_path, best_model_save_path
        self.deterministic, self.render, self.use_masking = deterministic, render, use_masking
        self.best_mean_reward = self.last_mean_reward = -np.inf
        self.evaluations_timesteps: list[int] = []
        self.evaluations_results: list[list[float]] = []
        self.evaluations_length: list[list[int]] = []
        self.evaluations_successes: list[list[bool]] = []

    def _children(self) -> Sequence[BaseCallback]:
        return [child for child in (self.callback, self.callback_on_new_best) if child]

    def _evaluate(self) -> None:
        def note_success(step: Info, _: Info) -> None:
            if step["done"] and "is_success" in step["info"]:
                successes.append(step["info"]["is_success"])

        successes: list[bool] = []
        if self.training_env is not None:
            sync_envs_normalization(self.training_env, self.eval_env)
        returns, lengths = evaluate_policy(
            *(self.model, self.eval_env, self.n_eval_episodes, self.deterministic, self.render, note_success),
            return_episode_rewards=True,
            use_masking=self.use_masking,
        )
        if self.eval_env is self.training_env:
            self.model.restart_episodes()
        self.last_mean_reward = float(np.mean(returns))
        self.evaluations_timesteps.append(self.num_timesteps)
        self.evaluations_results.append(returns)
        self.evaluations_length.append(lengths)
        self.logger.record("eval/mean_reward", self.last_mean_reward)
        self.logger.record("eval/mean_ep_length", float(np.mean(lengths)))
        if successes:
            self.evaluations_successes.append(successes)
            self.logger.record("eval/success_rate", float(np.mean(successes)))
        if self.verbose:
            print(f"At {self.num_timesteps} timesteps: return {self.last_mean_reward:.2f} +/- {np.std(returns):.2f}")

    def _write_log(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        arrays: Info = {"timesteps": self.evaluations_timesteps, "results": self.evaluations_results}
        arrays |= {"successes": self.evaluations_successes} if self.evaluations_successes else {}
        np.savez(folder / "evaluations.npz", ep_lengths=self.evaluations_length, **arrays)

    def _on_step(self) -> bool:
        if self.eval_freq <= 0 or self.n_calls % self.eval_freq != 0:
            return True
        self._evaluate()
        self.logger.record("time/total_timesteps", self.num_timesteps, exclude="tensorboard")
        self.logger.dump(self.num_timesteps)
        if self.log_path is not None:
            self._write_log(Path(self.log_path))
        goes_on = True
        if self.last_mean_reward > self.best_mean_reward:
            self.best_mean_reward = self.last_mean_reward
            if self.best_model_save_path is not None:
                self.model.save(Path(self.best_model_save_path) / "best_model.zip")
            goes_on = self.callback_on_new_best is None or self.callback_on_new_best.on_step()
        return goes_on and self._on_event()


class Stopper(BaseCallback):
    def _stop_if(self, is_due: bool, reason: str) -> bool:
        if is_due and self.verbose:
            print(f"Stopping, as {reason}")
        return not is_due

    def _best(self) -> float:
        if self.parent is None:
            raise ValueError(f"{type(self).__name__} must be given to an EvalCallback")
        return float(self.parent.best_mean_reward)


class StopTrainingOnRewardThreshold(Stopper):
    """For an `EvalCallback`'s `callback_on_new_best`."""

    def __init__(self, reward_threshold: float, verbose: int = 0) -> None:
        super().__init__(verbose)
        self.reward_threshold = reward_threshold

    def _on_step(self) -> bool:
        return self._stop_if(self._best() >= self.reward_threshold, f"the mean return reached {self._best():.2f}")


class StopTrainingOnNoModelImprovement(Stopper):
    """For an `EvalCallback`'s `callback_after_eval`. It counts evaluations once `min_evals` have passed."""

    def __init__(self, max_no_improvement_evals: int, min_evals: int = 0, verbose: int = 0) -> None:
        super().__init__(verbose)
        self.max_no_improvement_evals, self.min_evals = max_no_improvement_evals, min_evals
        self.last_best_mean_reward, self.no_improvement_evals = -np.inf, 0

    def _on_step(self) -> bool:
        counts = self.n_calls > self.min_evals and self._best() <= self.last_best_mean_reward
        self.no_improvement_evals = self.no_improvement_evals + 1 if counts else 0
        self.last_best_mean_reward = self._best()
        is_due = self.no_improvement_evals > self.max_no_improvement_evals
        return self._stop_if(is_due, f"{self.no_improvement_evals} evaluations brought no new best")


class StopTrainingOnMaxEpisodes(Stopper):
    """Stops once the copies have played `max_episodes` each, on average."""

    def __init__(self, max_episodes: int, verbose: int = 0) -> None:
        super().__init__(verbose)
        self.max_episodes, self.n_episodes = max_episodes, 0

    def _on_step(self) -> bool:
        self.n_episodes += int(np.count_nonzero(self.locals["dones"]))
        is_due = self.n_episodes >= self.max_episodes * self.model.n_envs
        return self._stop_if(bool(is_due), f"{self.n_episodes} episodes have ended")


class ProgressBarCallback(BaseCallback):
    """What `learn(progress_bar=True)` adds."""

    def _on_training_start(self) -> None:
        self.progress = Progress(self.num_timesteps, self.locals["total_timesteps"])

    def _on_step(self) -> bool:
        self.progress.move_to(self.num_timesteps)
        episodes = self.model.ep_info_buffer
        if episodes and self.n_calls % 100 == 0:
            self.progress.add("return", self.num_timesteps, sum(one["r"] for one in episodes) / len(episodes))
        return True

    def _on_training_end(self) -> None:
        self.progress.close()


def as_callback(given: Value, progress_bar: bool) -> BaseCallback | None:
    """Of a callback, a list of them, a function or None."""
    listed = [] if given is None else list(given) if isinstance(given, list | tuple) else [given]
    for one in listed:
        if not isinstance(one, BaseCallback) and not callable(one):
            raise TypeError(
                f"callback is {one!r:.100}; expected a function, or a BaseCallback of knurl.common.callbacks"
            )
    callbacks = [one if isinstance(one, BaseCallback) else ConvertCallback(one) for one in listed]
    if progress_bar:
        callbacks.append(ProgressBarCallback())
    return CallbackList(callbacks) if len(callbacks) > 1 else next(iter(callbacks), None)
