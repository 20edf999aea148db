import base64
import json
import pickle
import zipfile
from pathlib import Path

import numpy as np
import pytest
import sb3_contrib
import stable_baselines3 as sb3
import torch
from gymnasium import spaces
from mutations import changed_bytes, changed_json
from stable_baselines3.common.noise import OrnsteinUhlenbeckActionNoise
from toys import Toy, box

import knurl
from knurl._pickles import read_pickle
from knurl.common.vec_env import VecNormalize

SKEWED = box(low=[-3, 0], high=[1, 0.5])
PARTS = spaces.Dict([("z", box(2)), ("a", spaces.Discrete(3)), ("m", spaces.MultiBinary(2))])


def trained(name, env, **arguments):
    policy = "MultiInputPolicy" if isinstance(env.observation_space, spaces.Dict) else "MlpPolicy"
    own = {"n_steps": 64} if "PPO" in name else {"buffer_size": 200, "learning_starts": 60, "batch_size": 8}
    model = getattr(sb3_contrib if "Mask" in name else sb3, name)(policy, env, seed=0, **own, **arguments).learn(64)
    with torch.no_grad():  # New policies barely prefer one action to another.
        for array in model.policy.parameters():
            array += (4 if name == "DQN" else 0.7) * torch.randn_like(array) / array.shape[-1] ** 0.5
    model.save("theirs")
    return model


@pytest.mark.parametrize(
    ("name", "observations", "actions", "arguments"),
    [
        ("PPO", box(3), spaces.Discrete(3), {}),
        (
            "PPO",
            box(2, 2),
            SKEWED,
            {"policy_kwargs": {"activation_fn": torch.nn.ELU, "net_arch": {"pi": [9], "vf": []}}},
        ),
        ("PPO", PARTS, spaces.MultiDiscrete([2, 3]), {"policy_kwargs": {"ortho_init": False}}),
        ("PPO", spaces.MultiDiscrete([4, 5]), spaces.MultiBinary(3), {}),
        ("DQN", spaces.Discrete(30), spaces.Discrete(4), {}),
        ("SAC", PARTS, SKEWED, {}),
        ("SAC", box(3), box(1), {"ent_coef": 0.1, "train_freq": 2}),
        ("TD3", box(3), SKEWED, {"action_noise": OrnsteinUhlenbeckActionNoise(np.zeros(2), np.ones(2))}),
    ],
)
def test_a_loaded_model_gives_the_same_actions_and_learns_on(name, observations, actions, arguments):
    theirs = trained(name, Toy(observations, actions), **arguments)
    ours = getattr(knurl, name).load("theirs", Toy(observations, actions))
    observations.seed(0)
    seen = [observations.sample() for _ in range(100)]
    found, expected = (
        np.array([model.predict(one, deterministic=True)[0] for one in seen]) for model in (ours, theirs)
    )
    assert found == pytest.approx(expected, abs=1e-5)
    assert len(np.unique(expected, axis=0)) > 1
    assert ours.learn(64, reset_num_timesteps=False).num_timesteps == 128


@pytest.mark.parametrize("name", ["PPO", "SAC"])
def test_a_loaded_model_draws_its_actions_as_widely(name):
    theirs = trained(name, Toy(box(3), box(low=[-9, -1], high=[5, 1])))
    found, expected = (model.predict(np.ones((5000, 3)))[0] for model in (getattr(knurl, name).load("theirs"), theirs))
    assert found.std(axis=0) == pytest.approx(expected.std(axis=0), rel=0.05)


def test_a_maskable_model_keeps_its_masks():
    env = Toy()
    env.action_masks = lambda: [True, True, False]
    theirs = trained("MaskablePPO", env)
    seen, masks = np.random.default_rng(0).uniform(-1, 1, (50, 3)), np.tile([True, False, True], (50, 1))
    ours = knurl.MaskablePPO.load("theirs")
    assert (ours.predict(seen, None, None, True, masks)[0] == theirs.predict(seen, None, None, True, masks)[0]).all()


class Trap:
    def __reduce__(self):
        return Path("sprung").touch, ()


@pytest.mark.parametrize("place", ["observation_space", "learning_rate", "policy_kwargs", "policy_class"])
def test_no_code_in_a_file_runs(place):
    trained("PPO", Toy())
    with zipfile.ZipFile("theirs.zip") as source, zipfile.ZipFile("trap.zip", "w") as trap:
        for name in source.namelist():
            content = source.read(name)
            if name == "data":
                content = json.dumps(
                    json.loads(content) | {place: {":serialized:": base64.b64encode(pickle.dumps(Trap())).decode()}}
                )
            trap.writestr(name, content)
    with pytest.raises(ValueError, match=r"trap|custom_objects"):
        knurl.PPO.load("trap", Toy()).learn(64)
    assert not Path("sprung").exists()


def test_a_schedule_that_was_code_is_asked_for_only_to_learn():
    trained("PPO", Toy(), learning_rate=lambda left: left / 1000)
    model = knurl.PPO.load("theirs", Toy())
    assert model.predict(np.zeros(3))[0] in model.action_space
    with pytest.raises(ValueError, match="learning_rate was code"):
        model.learn(64)
    knurl.PPO.load("theirs", Toy(), custom_objects={"learning_rate": 1e-3}).learn(64)


def test_saved_statistics_scale_alike():
    theirs = sb3.common.vec_env.VecNormalize(sb3.common.env_util.make_vec_env("Pendulum-v1", 2))
    sb3.PPO("MlpPolicy", theirs, n_steps=32).learn(64)
    theirs.save("statistics.pkl")
    ours = VecNormalize.load("statistics.pkl", knurl.make_vec_env("Pendulum-v1"))
    assert ours.normalize_obs(np.ones(3)) == pytest.approx(theirs.normalize_obs(np.ones(3)))
    assert ours.normalize_reward(np.ones(1)) == pytest.approx(theirs.normalize_reward(np.ones(1)))


@pytest.mark.parametrize("member", ["data", "policy.pth", "knurl.json", "a pickle in data"])
def test_a_sound_archive_with_a_damaged_member_is_loaded_or_refused(member):
    trained("PPO", Toy(PARTS, SKEWED))
    if member == "knurl.json":
        knurl.PPO.load("theirs").save("theirs")
    with zipfile.ZipFile("theirs.zip") as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    if member == "a pickle in data":
        member, whole = "data", json.loads(members["data"])["observation_space"][":serialized:"].encode()
        pickles = changed_bytes(base64.b64decode(whole), 300)
        versions = (members["data"].replace(whole, base64.b64encode(one)) for one in pickles)
    else:
        versions = (changed_bytes if member == "policy.pth" else changed_json)(members[member], 300)
    refusals = 0
    for version in versions:
        with zipfile.ZipFile("changed.zip", "w") as archive:
            for name, content in (members | {member: version}).items():
                archive.writestr(name, content)
        try:
            knurl.PPO.load("changed")
        except ValueError:
            refusals += 1
    assert refusals > 0


def test_a_pickle_cannot_ask_for_gigabytes():
    with pytest.raises(ValueError, match="past its end"):
        read_pickle(b"\x80\x02Nr\xff\xff\xff\x7f.")
