import importlib
import inspect
import io
import multiprocessing
import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import gymnasium as gym
import numpy as np
import onnxruntime
import pytest
import stable_baselines3
from gymnasium import spaces
from safetensors.numpy import load_file
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from toys import Constant, Toy, box, same

import knurl
from knurl import DQN, PPO, SAC, TD3, make_vec_env
from knurl.common.noise import NormalActionNoise
from knurl.common.vec_env import DummyVecEnv, VecTransposeImage

ALL = pytest.mark.parametrize("kind", [PPO, DQN, SAC, TD3])


def small(kind, env=None, policy="MlpPolicy", **arguments):
    own = {"n_steps": 32} if kind is PPO else {"learning_starts": 10, "buffer_size": 1000}
    env = env or Toy(action_space=box(2) if kind in (SAC, TD3) else None)
    return kind(policy, env, **{"policy_kwargs": {"net_arch": [8]}, "batch_size": 16, "seed": 0, **own, **arguments})


@ALL
def test_the_arguments_and_their_defaults_are_those_of_stable_baselines3(kind):
    ours, theirs = (inspect.signature(one).parameters for one in (kind, getattr(stable_baselines3, kind.__name__)))
    assert [(name, one.default) for name, one in ours.items()] == [
        (name, one.default) for name, one in theirs.items() if not name.startswith("_")
    ]


@pytest.mark.parametrize(
    ("kind", "changes"),
    [
        (PPO, {"n_steps": 16, "n_epochs": 3, "gae_lambda": 0.5, "clip_range": 1e-4, "ent_coef": 1, "vf_coef": 3}),
        (PPO, {"max_grad_norm": 1e-4, "target_kl": 1e-9, "learning_rate": lambda left: left / 100}),
        (DQN, {"buffer_size": 20, "learning_starts": 50, "train_freq": 3, "gradient_steps": -1, "n_steps": 3}),
        (DQN, {"target_update_interval": 5, "max_grad_norm": 1e-3, "exploration_fraction": 0.9}),
        (DQN, {"exploration_final_eps": 0.8, "exploration_initial_eps": 0.0}),
        (SAC, {"tau": 0.5, "ent_coef": "auto_0.1", "target_entropy": 30.0, "train_freq": (2, "step"), "n_steps": 2}),
        (SAC, {"ent_coef": 0.2, "action_noise": NormalActionNoise(np.zeros(2), np.ones(2))}),
        (TD3, {"policy_delay": 3, "target_policy_noise": 0.1, "target_noise_clip": 0.01, "gradient_steps": 2}),
    ],
)
def test_no_argument_is_ignored(kind, changes):
    usual = {"exploration_fraction": 0.5} if kind is DQN else {}
    before = small(kind, **usual).learn(128)
    assert same(before, small(kind, **usual).learn(128))
    for name, value in (changes | {"learning_rate": 0.01, "gamma": 0.5, "batch_size": 8, "seed": 1} | changes).items():
        assert not same(before, small(kind, **usual | {name: value}).learn(128)), name


@pytest.mark.parametrize(
    ("kind", "name", "value"),
    [
        *((PPO, name, value) for name, value in {"use_sde": True, "clip_range_vf": 0.2, "device": "cuda"}.items()),
        *((PPO, name, value) for name, value in {"gamma": 2, "n_steps": "many", "learning_rate": -1}.items()),
        (PPO, "learning_rate", "fast"),
        (PPO, "policy_kwargs", {"features_extractor_class": dict}),
        (PPO, "policy_kwargs", {"net_arch": "wide"}),
        (DQN, "tau", 0.5),
        (DQN, "exploration_fraction", 7),
        (SAC, "replay_buffer_class", dict),
        (SAC, "ent_coef", "often"),
        (TD3, "train_freq", (1, "episode")),
        (TD3, "buffer_size", 10**15),
    ],
)
def test_what_cannot_be_honoured_is_refused_by_name(kind, name, value):
    with pytest.raises((ValueError, TypeError), match=name):
        small(kind, **{name: value})


@ALL
def test_a_saved_model_acts_alike_and_goes_on(kind):
    model = small(kind, learning_rate=lambda left: left * 1e-3).learn(64)
    model.save("models/one")
    loaded = kind.load("models/one")
    seen = np.random.default_rng(0).uniform(-1, 1, (50, 3))
    assert np.array_equal(loaded.predict(seen, deterministic=True)[0], model.predict(seen, deterministic=True)[0])
    assert loaded.learning_rate(0.25) == pytest.approx(2.5e-4)
    with pytest.raises(ValueError, match="set_env"):
        loaded.learn(1)
    loaded.set_env(make_vec_env(lambda: Toy(action_space=model.action_space), 2))
    assert loaded.learn(64, reset_num_timesteps=False).num_timesteps == 128
    assert not same(loaded, model)
    with pytest.raises(ValueError, match=f"model of {kind.__name__}"):
        (DQN if kind is PPO else PPO).load("models/one.zip")
    with pytest.raises(ValueError, match="observation space"):
        kind.load("models/one", Toy(box(4)))


@pytest.mark.parametrize("kind", [PPO, SAC, TD3])
def test_learning_in_two_parts_is_learning_once(kind):
    assert same(small(kind).learn(128), small(kind).learn(64).learn(64, reset_num_timesteps=False))


def test_the_replay_holds_the_noisy_action_that_was_taken():
    env = Toy(action_space=box(2, low=1, high=9))
    model = small(TD3, env, action_noise=NormalActionNoise(np.zeros(2), np.ones(2) / 4)).learn(50)
    model.save_replay_buffer("replay.safetensors")
    assert load_file("replay.safetensors")["memory.rows.actions"] * 4 + 5 == pytest.approx(
        np.array(env.actions), abs=1e-5
    )


def test_a_damaged_file_is_refused_whatever_the_damage():
    file = io.BytesIO()
    small(PPO).save(file)
    whole, refusals = file.getvalue(), 0
    for place in np.random.default_rng(0).integers(len(whole), size=200):
        try:
            PPO.load(io.BytesIO(whole[:place] + bytes([whole[place] ^ 255]) + whole[place + 1 :]))
        except ValueError:
            refusals += 1
    assert refusals > 150


def test_a_replay_buffer_is_saved_apart_and_outlives_a_change_of_arguments():
    model = small(DQN).learn(100)
    model.save_replay_buffer("replay")
    model.batch_size = 4
    assert model.learn(100).replay_buffer.size() == 200
    other = small(DQN)
    other.load_replay_buffer("replay")
    assert other.learn(20).replay_buffer.size() == 120
    with pytest.raises(ValueError, match="gamma"):
        small(DQN, gamma=0.5).load_replay_buffer("replay")
    model.gamma = 0.5
    with pytest.raises(ValueError, match="gamma"):
        model.learn(4)


@pytest.mark.parametrize(("terminates", "value"), [(True, 1), (False, 2)])
@pytest.mark.parametrize("mode", [None, *gym.vector.AutoresetMode])
def test_a_time_limit_is_no_end_in_any_kind_of_environment(terminates, value, mode):
    env = Constant(terminates)
    if mode:
        env = gym.vector.SyncVectorEnv([lambda: Constant(terminates)] * 2, autoreset_mode=mode)
    arguments = {"gamma": 0.5, "learning_rate": 0.02, "target_update_interval": 40, "train_freq": 1}
    model = small(DQN, env, policy_kwargs={"net_arch": []}, **arguments).learn(1500)
    assert model.get_parameters()["policy"]["head.bias"].max() == pytest.approx(value, abs=0.1)


@pytest.mark.parametrize(
    ("observations", "actions", "policy"),
    [
        (spaces.Discrete(4, start=2), spaces.Discrete(3, start=-1), "MlpPolicy"),
        (spaces.Box(-1, 1, (2, 3), np.float64), spaces.Box(0.1, 0.7, (2, 2), np.float64), "MlpPolicy"),
        (spaces.MultiDiscrete([2, 3]), spaces.MultiDiscrete([2, 3]), "MlpPolicy"),
        (spaces.Dict(b=box(2), a=spaces.Discrete(3)), spaces.MultiBinary(3), "MultiInputPolicy"),
        (spaces.Tuple([spaces.Discrete(2), box(1)]), spaces.Dict(x=box(1), k=spaces.Discrete(2)), "MlpPolicy"),
        (spaces.Box(0, 255, (3, 36, 40), np.uint8), spaces.Discrete(2), "CnnPolicy"),
    ],
)
def test_actions_are_in_their_space(observations, actions, policy):
    env = Toy(observations, actions)
    model = small(PPO, env, policy, policy_kwargs=None, n_epochs=1).learn(32)
    assert all(action in actions for action in [*env.actions, model.predict(observations.sample())[0]])


@pytest.mark.parametrize(
    "wrong", [np.zeros(4), np.zeros((2, 2, 3)), [], "abc", None, {"a": 1}, [np.nan] * 3, [[1], [2, 3]]]
)
def test_a_wrong_observation_raises(wrong):
    with pytest.raises((ValueError, TypeError), match="observation"):
        small(PPO).predict(wrong)


@pytest.mark.parametrize("kind", [PPO, DQN])
def test_masks_are_obeyed(kind):
    env = Toy()
    env.action_masks = lambda: [env.left % 2, 1 - env.left % 2, 0]
    model = small(kind, env).learn(64)
    assert env.actions[:60] == [0, 1, 0, 1, 0] * 12
    assert model.predict(np.zeros(3), action_masks=[False, False, True])[0] == 2
    with pytest.raises(ValueError, match="pass action_masks"):
        model.predict(np.zeros(3))


def test_an_exception_of_the_environment_keeps_its_traceback_and_the_model_goes_on():
    class Fragile(Toy):
        def step(self, action):
            result = super().step(action)
            return result if len(self.actions) != 20 else 1 / 0

    model = small(PPO, Fragile())
    with pytest.raises(ZeroDivisionError) as caught:
        model.learn(64)
    assert "1 / 0" in str(caught.traceback[-1].statement)
    assert model.learn(64).num_timesteps >= 64


@pytest.mark.parametrize(
    ("kind", "slow"), [(PPO, {"n_epochs": 1000, "n_steps": 2048}), (SAC, {"gradient_steps": 100_000})]
)
def test_ctrl_c_stops_a_long_update_and_leaves_a_model_that_works(kind, slow):
    model = small(kind, **slow, policy_kwargs={"net_arch": [256, 256]})
    threading.Timer(0.5, os.kill, [os.getpid(), signal.SIGINT]).start()
    start = time.monotonic()
    with pytest.raises(KeyboardInterrupt):
        model.learn(10**6)
    assert time.monotonic() - start < 1.5
    model.save("stopped")
    assert same(kind.load("stopped"), model)
    setattr(model, next(iter(slow)), 1)
    assert model.learn(20).predict(np.zeros(3))[0] in model.action_space


def first_weight(seed):
    return float(small(SAC, seed=seed).learn(50).get_parameters()["policy"]["head.weight"][0, 0])


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_threads_and_processes_train_as_one_alone_does():
    alone = list(map(first_weight, range(4)))
    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(first_weight, range(4))) == alone
        model = small(PPO)
        learning = threads.submit(model.learn, 2000)
        while not learning.done():
            model.predict(np.zeros(3))
        learning.result()
    with multiprocessing.get_context("fork").Pool(2) as processes:
        assert processes.map(first_weight, range(4)) == alone


@pytest.mark.parametrize("imports", ["import torch; from knurl import PPO", "from knurl import PPO; import torch"])
def test_pytorch_may_be_imported_before_or_after(imports):
    script = "PPO('MlpPolicy', 'CartPole-v1', n_steps=64).learn(64); print(torch.ones(3).sum().item())"
    assert subprocess.check_output([sys.executable, "-c", f"{imports}; {script}"], text=True) == "3.0\n"


def test_tensorboard_gets_the_usual_names():
    small(PPO, tensorboard_log="logs").learn(96).learn(32)
    assert sorted(folder.name for folder in Path("logs").iterdir()) == ["PPO_1", "PPO_2"]
    events = EventAccumulator("logs/PPO_1").Reload()
    assert [(one.step, one.value) for one in events.Scalars("rollout/ep_len_mean")] == [(32, 5), (64, 5), (96, 5)]
    assert {"train/approx_kl", "train/value_loss", "time/fps"} <= set(events.Tags()["scalars"])


@ALL
def test_an_export_gives_the_actions_of_predict(kind):
    model = small(kind).learn(64)
    model.export("policy.onnx")
    seen = np.random.default_rng(0).uniform(-1, 1, (20, 3)).astype(np.float32)
    (found,) = onnxruntime.InferenceSession("policy.onnx").run(["prediction"], {"observation": seen})
    assert found.ravel() == pytest.approx(model.predict(seen, deterministic=True)[0].ravel(), abs=1e-5)


def test_the_page_of_names_has_every_name_that_errors_know():
    page = (Path(__file__).parents[2] / "docs/stable-baselines3.md").read_text().splitlines()
    for name, key, _ in knurl._core.sb3_names():
        assert any(f"`{name}`" in line and f"`{key}`" in line for line in page), name


def test_a_picture_may_come_with_its_channels_at_either_end():
    def pictures(side):
        return DummyVecEnv([lambda: Toy(spaces.Box(0, 255, (side, 40, 3), np.uint8), spaces.Box(-1, 1, (2,)))])

    model = PPO("CnnPolicy", pictures(36), policy_kwargs={"features_dim": 8})
    assert model.get_parameters()["policy"]["features.bias"].shape == (8,)
    seen = VecTransposeImage(pictures(36)).reset()
    assert seen.shape == (1, 3, 36, 40)
    actions = [model.predict(one, deterministic=True)[0] for one in (seen, np.moveaxis(seen, 1, -1))]
    assert (actions[0] == actions[1]).all()
    with pytest.raises(ValueError, match="36 pixels"):
        PPO("CnnPolicy", pictures(35))


@pytest.mark.parametrize("name", ["DQN", "PPO", "SAC", "TD3"])
def test_each_algorithm_is_in_the_module_that_stable_baselines3_has_it_in(name):
    assert getattr(importlib.import_module(f"knurl.{name.lower()}"), name).__name__ == name
