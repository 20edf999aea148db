import gymnasium as gym
import numpy as np
import pytest
import stable_baselines3
from gymnasium.utils.env_checker import check_env
from program import BUILD

import knurl

PARTS = BUILD / "tests/parts_game.so"


@pytest.mark.filterwarnings("ignore:.*(Box|spec|render):UserWarning")
@pytest.mark.parametrize("plugin", ["CartPole-v1", "Acrobot-v1", "MountainCar-v0", "Pendulum-v1"])
def test_gymnasiums_check_passes(plugin):
    check_env(knurl.PluginEnv(plugin, render_mode="rgb_array"))


def test_a_plugin_steps_as_gymnasiums_own_does():
    ours, theirs = knurl.PluginEnv("MountainCar-v0"), gym.make("MountainCar-v0")
    theirs.reset()
    theirs.unwrapped.state = ours.reset(seed=0)[0].astype(float)
    for step in range(200):
        found, expected = ours.step(step % 3), theirs.step(step % 3)
        assert found[0] == pytest.approx(expected[0], abs=1e-5)
        assert found[1:4] == expected[1:4]


def test_a_vector_resets_by_the_next_step_and_both_libraries_learn_from_plugins():
    envs = gym.wrappers.vector.RecordEpisodeStatistics(knurl.PluginVectorEnv("CartPole-v1", 3, max_episode_steps=4))
    envs.reset(seed=0)
    steps = [envs.step(np.zeros(3, int)) for _ in range(9)]
    assert [step[1][0] for step in steps] == [1, 1, 1, 1, 0, 1, 1, 1, 1]
    assert steps[-1][4]["episode"]["l"].tolist() == [4] * 3

    model = knurl.PPO("MlpPolicy", knurl.PluginVectorEnv("CartPole-v1", 8), n_steps=256, seed=0).learn(40_000)
    assert knurl.evaluate_policy(model, gym.make("CartPole-v1"))[0] > 200
    stable_baselines3.PPO("MlpPolicy", knurl.PluginEnv("Pendulum-v1"), n_steps=64).learn(64)


def test_masks_are_given_and_kept():
    env = knurl.PluginEnv("TicTacToe-v0")
    env.reset(seed=0)
    move = env.action_masks().argmax()
    assert not env.step(move)[4]["action_mask"][move]
    with pytest.raises(ValueError, match="not legal"):
        env.step(move)


@pytest.mark.parametrize("plugin", ["TicTacToe-v0", PARTS])
def test_an_agent_keeps_to_a_plugins_masks(plugin):
    """Gymnasium's check cannot: it draws its actions with no mask."""
    for env in (knurl.PluginEnv(plugin), knurl.PluginVectorEnv(plugin, 4)):
        assert env.reset(seed=0)[0] in env.observation_space
        assert knurl.PPO("MlpPolicy", env, n_steps=64).learn(256).has_masks


def test_misuse_raises():
    env = knurl.PluginEnv("CartPole-v1")
    with pytest.raises(RuntimeError, match="reset"):
        env.step(0)
    env.reset()
    for action in (2, 0.5, [0, 1], "left"):
        with pytest.raises((ValueError, TypeError), match="action"):
            env.step(action)
    env.close()
    with pytest.raises(RuntimeError, match="closed"):
        env.reset()
    with pytest.raises(ValueError, match="lenght"):
        knurl.PluginEnv("CartPole-v1", lenght=1)
