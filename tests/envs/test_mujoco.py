"""The MuJoCo plugin beside Gymnasium, which uses the same library, and on a model of our own."""

import os
import shutil
import sys
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from abi import Plugin
from PIL import Image
from program import BUILD, knurl, knurl_json, run, weights_of

pytestmark = pytest.mark.parts("envs/mujoco")

IDS = ["Ant-v5", "HalfCheetah-v5", "Hopper-v5", "Walker2d-v5", "MuJoCo-v0"]
SHARED = {
    "frame_skip": 3,
    "forward_reward_weight": 2.5,
    "ctrl_cost_weight": 0.3,
    "reset_noise_scale": 0.03,
    "exclude_current_positions_from_observation": False,
}
CASES = [
    *((name, {}) for name in IDS[:4]),
    *((name, SHARED) for name in IDS[:4]),
    ("Ant-v5", {"main_body": "aux_1", "contact_cost_weight": 0.01, "contact_force_range": (-20, 5)}),
    ("Ant-v5", {"main_body": 4, "include_cfrc_ext_in_observation": False, "healthy_z_range": (0.45, 0.9)}),
    ("Hopper-v5", {"healthy_reward": 3, "healthy_state_range": (-6, 7), "healthy_angle_range": (-1, 2)}),
    ("Hopper-v5", {"terminate_when_unhealthy": False, "healthy_z_range": (1.2, np.inf)}),
    ("Walker2d-v5", {"xml_file": "walker2d.xml", "healthy_z_range": (0.5, 1.5), "healthy_angle_range": (-3, 0.1)}),
]
# A cart with a pole, and a filter on its motor so that it has an activation too.
CART = """<mujoco>
  <option timestep="0.01"/>
  <worldbody>
    <geom type="plane" size="9 9 1"/>
    <site name="goal" pos="1 0 0.1"/>
    <body name="cart" pos="0 0 0.1">
      <joint name="rail" type="slide" axis="1 0 0"/>
      <geom type="box" size="0.2 0.1 0.05"/>
      <body name="pole">
        <joint name="hinge" axis="0 1 0"/>
        <geom type="capsule" fromto="0 0 0 0 0 0.6" size="0.03"/>
      </body>
    </body>
  </worldbody>
  <actuator><general name="push" joint="rail" ctrlrange="-1 3" gear="20" dyntype="filter" dynprm="0.05"/></actuator>
  <sensor>
    <jointvel name="spin" joint="hinge"/>
    <framepos name="gap" objtype="xbody" objname="cart" reftype="site" refname="goal"/>
  </sensor>
  <keyframe><key name="leaning" qpos="0.5 0.2"/></keyframe>
</mujoco>"""
OWN = ["MuJoCo-v0", "env.options.xml_file=./cart.xml", "env.options.cost_sensor=gap"]


@pytest.fixture(autouse=True)
def cart(in_empty_folder):
    Path("cart.xml").write_text(CART)


def make(name, **options):
    return Plugin("mujoco", IDS.index(name), **options)


def positions_and_velocities(ours, model):
    """A state is the last place along x, the time, and then these."""
    return np.split(ours.state[2 : 2 + model.nq + model.nv].copy(), [model.nq])


@pytest.mark.parametrize(("name", "options"), CASES)
def test_whole_episodes_are_gymnasiums_from_the_same_first_state(name, options):
    ours, theirs = make(name, **options), gymnasium.make(name, **options)
    assert ours.spec.max_episode_steps == theirs.spec.max_episode_steps
    theirs = theirs.unwrapped
    space, size = ours.spec.action.contents, theirs.model.nu
    assert (space.shape[0], space.low[:size], space.high[:size]) == (
        size,
        list(theirs.action_space.low),
        list(theirs.action_space.high),
    )
    random, endings = np.random.default_rng(0), 0
    for seed in range(8):
        first = ours.reset(seed)
        theirs.reset(seed=seed)
        theirs.set_state(*positions_and_velocities(ours, theirs.model))
        assert list(first) == list(theirs._get_obs().astype(np.float32))
        for _ in range(150):
            action = random.integers(-40, 41, size) / 32  # Some are out of bounds.
            observation, reward, terminated = ours.step(action)
            expected, their_reward, their_end, _, info = theirs.step(action)
            assert list(observation) == list(expected.astype(np.float32))
            assert (reward, terminated) == (pytest.approx(their_reward, rel=1e-6, abs=1e-9), their_end)
            logged = {key: info[key] for key in info if key.startswith("reward_") or key == "x_velocity"}
            assert ours.info() == pytest.approx(logged, rel=1e-6)
            if terminated:
                endings += 1
                break
    assert (endings > 0) == (name != "HalfCheetah-v5" and options.get("terminate_when_unhealthy", True))


@pytest.mark.parametrize(("name", "options"), CASES[:5])
def test_first_states_are_spread_as_gymnasiums(name, options):
    ours, theirs = make(name, **options), gymnasium.make(name, **options).unwrapped
    found, expected = [], []
    for seed in range(2000):
        ours.reset(seed)
        theirs.reset(seed=seed)
        found.append(np.concatenate(positions_and_velocities(ours, theirs.model)))
        expected.append(theirs.state_vector())
    shares = [0.02, 0.25, 0.5, 0.75, 0.98]
    gaps = np.abs(np.quantile(found, shares, axis=0) - np.quantile(expected, shares, axis=0))
    assert (gaps < 0.25 * np.std(expected, axis=0)).all()
    np.testing.assert_allclose(np.corrcoef(np.transpose(found)), np.eye(len(found[0])), atol=0.1)


def test_a_model_of_ones_own_gives_what_the_docs_say():
    import mujoco

    weights = {"forward_reward_weight": 2, "healthy_reward": 3, "ctrl_cost_weight": 0.5}
    sensors = {"reward_sensor": "spin", "reward_sensor_weight": 0.1, "cost_sensor": "gap", "cost_sensor_weight": 4}
    start = {"keyframe": "leaning", "reset_noise_scale": 0, "frame_skip": 2, "healthy_z_range": (0.3, np.inf)}
    ours = make("MuJoCo-v0", xml_file="./cart.xml", main_body="pole", **weights, **sensors, **start)
    assert (ours.spec.action.contents.low[0], ours.spec.action.contents.high[0]) == (-1, 3)
    assert list(ours.reset(0)) == pytest.approx([0.5, 0.2, 0, 0, 0, 0, -0.5, 0, 0])

    model = mujoco.MjModel.from_xml_string(CART)
    data = mujoco.MjData(model)
    data.qpos = [0.5, 0.2]
    for step in range(100):
        before = data.qpos[0] + 0.3 * np.sin(data.qpos[1])
        data.ctrl = action = np.array([step % 3 - 0.5])
        mujoco.mj_step(model, data, 2)
        (place, angle), spin = data.qpos, data.qvel[1]
        healthy = 0.1 + 0.3 * np.cos(angle) >= 0.3
        speed = (place + 0.3 * np.sin(angle) - before) / 0.02
        observation, reward, terminated = ours.step(action)
        assert list(observation) == pytest.approx([*data.qpos, *data.qvel, *data.act, spin, place - 1, 0, 0])
        expected = 2 * speed + 3 * healthy - 0.5 * action[0] ** 2 + 0.1 * spin - 4 * abs(place - 1)
        assert (reward, terminated) == (pytest.approx(expected), not healthy)
        if terminated:
            break
    assert 5 < step < 99


@pytest.mark.parametrize("words", [*([name] for name in IDS[:4]), OWN], ids=IDS)
def test_each_passes_the_check_with_its_snapshots(words):
    checks = knurl_json("env", "check", *words, "--steps", "200")["checks"]
    assert [check["name"] for check in checks if check["status"] != "passed"] == ["masks"]


def test_each_is_listed():
    assert knurl("env", "list").stderr == ""
    listed = {env["id"]: env for env in knurl_json("env", "list")["envs"] if "xml_file" in env["options"]}
    assert list(listed) == IDS
    assert "105" in listed["Ant-v5"]["spaces"]
    assert "it needs xml_file" in listed["MuJoCo-v0"]["problem"]


def test_a_run_resumes_exactly_and_is_drawn(config):
    words = ["train", config, "env={id: Hopper-v5, copies: 2, wrappers: [discretize_actions: {bins: 2}]}"]
    words.append("exploration.epsilon=0.5")
    knurl(*words, "train.steps=500", "--out", "whole")
    for steps in (250, 500):
        knurl(*words, f"train.steps={steps}", "--out", "halves")
    assert weights_of("halves") == weights_of("whole")

    knurl("play", "whole", "--out", "hop.gif")
    film = Image.open("hop.gif")
    assert film.n_frames > 1
    assert film.convert("RGB").getpixel((240, 200)) == (0, 114, 178)


@pytest.mark.parametrize(
    ("words", "problem"),
    [
        (["Hopper-v5", "frame_skip=1.5"], "frame_skip is '1.5'; expected a whole number"),
        (["Hopper-v5", "healthy_reward=much"], "healthy_reward is 'much'; expected a number"),
        (["Hopper-v5", "terminate_when_unhealthy=2"], "expected true or false"),
        (["Hopper-v5", "reset_noise_scale=-1"], "reset_noise_scale must be at least 0"),
        *((["Hopper-v5", f"healthy_z_range={text}"], "such as '0.7 inf'") for text in ("1", "2 1", "1 2 3", "0 nan")),
        (["Hopper-v5", "xml_file=cart.xml"], "for a file of your own, write ./cart.xml"),
        (["Hopper-v5", "xml_file=./cart.xml"], "it is another robot"),
        (["Hopper-v5", "xml_file=./lost.xml"], "/lost.xml is no file"),
        (["HalfCheetah-v5", "healthy_reward=1"], "no such option"),
        (["Ant-v5", "main_body=14"], "bodies 1 to 13"),
        (["MuJoCo-v0"], "it needs xml_file"),
        (["MuJoCo-v0", "xml_file=./cart.xml"], "it has no goal"),
        (["MuJoCo-v0", "xml_file=./cart.xml", "cost_sensor=gab"], "cost_sensor is 'gab'; the model names spin, gap"),
        (["MuJoCo-v0", "xml_file=./cart.xml", "reward_sensor=gap"], "reward_sensor gives 3 numbers"),
        (["MuJoCo-v0", "xml_file=./cart.xml", "healthy_reward=1", "main_body=car"], "names world, cart, pole"),
        (["MuJoCo-v0", "xml_file=./cart.xml", "healthy_reward=1", "keyframe=up"], "names leaning"),
    ],
)
def test_a_bad_option_is_refused_by_name(words, problem):
    overrides = [f"env.options.{word}" for word in words[1:]]
    assert problem in knurl("env", "bench", words[0], *overrides, status=2).stderr


@pytest.mark.parametrize(
    ("old", "new", "problem"),
    [
        ('ctrlrange="-1 3"', "", "actuator push has no bounds"),
        ('timestep="0.01"/>', '><flag sleep="enable"/></option>', "enables sleep"),
        ('type="box"', 'type="crate"', "line 8"),
        (CART, "<mujoco/>", "no joint"),
        (CART[CART.index("<actuator>") : CART.index("<sensor>")], "", "no actuator"),
    ],
)
def test_a_bad_model_is_refused_with_its_fault(old, new, problem):
    Path("cart.xml").write_text(CART.replace(old, new))
    assert problem in knurl("env", "bench", *OWN, status=2).stderr


@pytest.mark.parametrize(
    ("old", "new", "problem"),
    [
        ('gear="20"', 'gear="1e15"', "unstable"),
        ("<worldbody>", '<size memory="1K"/><worldbody>', "Insufficient arena memory"),
        ("<worldbody>", '<size memory="600"/><worldbody>', "out of memory"),
    ],
)
def test_a_failing_simulation_ends_the_run_and_leaves_no_file(old, new, problem):
    Path("cart.xml").write_text(CART.replace(old, new))
    assert problem in knurl("env", "bench", *OWN, status=1).stderr.split("failed in step")[1]
    assert [file.name for file in Path().iterdir()] == ["cart.xml"]


def test_without_the_package_it_says_what_to_install():
    Path("parts/envs").mkdir(parents=True)  # Away from the note of the Python that it was built with.
    shutil.copy(BUILD / "lib/knurl/envs/mujoco.so", "parts/envs")
    run(sys.executable, "-m", "venv", "--without-pip", "bare")
    bare = {**os.environ, "PATH": str(Path("bare/bin").resolve()), "VIRTUAL_ENV": "bare", "CONDA_PREFIX": "bare"}
    failed = knurl("env", "bench", "parts/envs/mujoco.so", "env.name=Ant-v5", env=bare, status=1)
    assert "run `pip install mujoco==" in failed.stderr
