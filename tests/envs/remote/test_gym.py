"""`env.gym`, against real Gymnasium."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
import time
from pathlib import Path

import pytest
import yaml
from program import BUILD, GAMES, ROOT, knurl, knurl_json, metrics_of, run, weights_of
from safetensors.numpy import load_file

ONCE = ("train.steps=200", "eval={every_steps: 0, episodes: 1}")


def game(name, **options):
    return f"env={json.dumps({'gym': f'{GAMES}:{name}', 'options': options})}"


def diary(key):
    entries = [json.loads(line) for line in Path("diary").read_text().splitlines()]
    return [entry[key] for entry in entries if key in entry]


def test_a_policy_from_the_plugin_solves_gymnasiums_cartpole_and_the_other_way_round():
    knurl("train", ROOT / "configs/cartpole.yaml", "--out", "plugin")
    on_gym = knurl_json("eval", "plugin", "env={gym: CartPole-v1}", "eval.copies=50")
    assert 475 <= on_gym["metrics"]["mean_return"] <= 500
    knurl("train", ROOT / "configs/cartpole.yaml", "env={gym: CartPole-v1}", "eval.copies=50", "--out", "gym")
    assert knurl_json("eval", "gym", "env={id: CartPole-v1}")["metrics"]["mean_return"] >= 475


@pytest.mark.parametrize(("name", "score"), [("frozen_lake", 0.6), ("blackjack", -0.11)])
def test_the_shipped_configs_learn(name, score):
    """Random play scores 0.01 and -0.39."""
    assert knurl_json("train", ROOT / f"configs/{name}.yaml")["metrics"]["mean_return"] >= score


@pytest.mark.parametrize(
    ("env", "inputs"),
    [("env={gym: Blackjack-v1}", 45), (game("Spaced", kind="grid"), 43), (game("Spaced", kind="offset"), 4)],
)
def test_discrete_observations_become_one_hot(config, env, inputs):
    assert knurl_json("config", "check", config, env)["layers"][0]["inputs"] == inputs


@pytest.mark.parametrize(
    ("kind", "actions"),
    [
        ("offset", [-1, 0, 1]),
        ("scalar", [[[-1], [-1]], [[-1], [1]], [[1], [-1]], [[1], [1]]]),
        ("tenths", [[-0.1], [0.1]]),
        ("integers", [[0, 0], [0, 1], [1, 0], [1, 1]]),
    ],
)
def test_an_environment_gets_actions_of_its_own_space(config, kind, actions):
    knurl(
        "train", config, game("Spaced", kind=kind, diary="diary"), "env.wrappers=[discretize_actions: {bins: 2}]", *ONCE
    )
    assert {json.dumps(action).replace(".0", "") for action in diary("action")} == set(map(json.dumps, actions))


def test_nested_spaces_train_alike_in_python_and_in_a_plugin(config):
    knurl("train", config, f"env.plugin={BUILD}/tests/structured.so", "env.copies=3", "--out", "plugin")
    knurl("train", config, game("structured"), "env.copies=3", "env.workers=2", "--out", "gym")
    assert weights_of("gym") == weights_of("plugin")
    assert knurl_json("eval", "plugin", game("structured"), "eval.copies=5") == knurl_json("eval", "plugin")


def test_messages_larger_than_a_sockets_buffer_arrive_whole():
    Path("echo.py").write_text(
        "import gymnasium as gym, numpy as np\n"
        "class Echo(gym.Env):\n"
        "    observation_space = action_space = gym.spaces.Box(-1, 1, (60_000,))\n"
        "    def reset(self, seed=None, options=None):\n"
        "        return np.zeros(60_000, np.float32), {}\n"
        "    def step(self, action):\n"
        "        return action, float(action[-1]), False, False, {}\n"
    )
    Path("echo.yaml").write_text(
        "env: {gym: 'echo.py:Echo', copies: 8, workers: 1}\n"
        "agent: {type: ppo, rollout_steps: 2, passes: 1}\n"
        "net: {layers: [{dense: {units: 2}}]}\n"
        "train: {steps: 32, batch_size: 16}\n"
        "eval: {episodes: 1, max_episode_steps: 2}\n"
    )
    for way in ("true", "false"):
        knurl("train", "echo.yaml", f"env.shared_memory={way}", "--out", way)
    assert weights_of("true") == weights_of("false")


def test_pictures_are_the_same_through_shared_memory_and_the_socket(config):
    wrappers = "env.wrappers=[grayscale, resize: {height: 8, width: 6}, stack_frames]"
    for way in ("true", "false"):
        settings = (game("Spaced", kind="picture"), f"env.shared_memory={way}", "env.copies=2", wrappers)
        knurl("train", config, *settings, *ONCE, "--out", way)
        transport = knurl_json("env", "bench", config, *settings, "--seconds", "0.01")["transport"]
        assert transport == {"true": "shared memory", "false": "socket"}[way]
    assert weights_of("true") == weights_of("false")


@pytest.mark.parametrize(
    ("env", "cause"),
    [
        (game("Spaced", kind="sequence"), "observation space['cards'] is a Sequence.*with a wrapper that pads it"),
        ("env={gym: Pendulum-v1}", "Box actions.*add discretize_actions"),
        ("env={gym: CartPol-v1}", "env.gym: Gymnasium has no 'CartPol-v1'.*Did you mean: `CartPole`"),
        ("env={gym: 'a b'}", "env.gym: Gymnasium has no 'a b'"),
        ("env={gym: CartPole-v1, options: {speed: 2}}", "env.options.speed: CartPole-v1 has no such option"),
        ("env={gym: 'gone.py:make'}", "gone.py does not exist"),
        ("env={gym: game.py}", "expected file.py:function"),
        ("env={gym: 'gone:Id-v0'}", "-m pip install gone"),
        (game("nothing"), "has no function 'nothing'; it has: Game, "),
        (game("not_an_env"), "returned int; expected a gymnasium.Env"),
        (game("needs_a_module"), "-m pip install no_such_simulator"),
        ("env={gym: CartPole-v1, python: /bin/true}", "env.python: /bin/true exited with status 0 before"),
        ("env={gym: CartPole-v1, python: gone/python}", "env.python: cannot run"),
        ("env={id: CartPole-v1, options: {map: [1]}}", "env.options.map: found a list or map, which only gym takes"),
    ],
)
def test_a_users_mistake_is_refused_at_the_start(config, env, cause):
    message = knurl("train", config, env, status=2).stderr
    for part in cause.split(".*"):
        assert part in message
    assert not Path("runs").exists()


def test_first_observations_differ_by_seed_copy_and_episode(config):
    for seed in (1, 2):
        brief = (f"seed={seed}", "env.copies=4", "train.steps=20", "eval={every_steps: 0, episodes: 1}")
        knurl("train", config, game("Game", diary="diary"), *brief)
    assert len(set(diary("first"))) == len(diary("first")) == 2 * (4 * 2 + 2)
    assert all(0 <= seed < 2**31 for seed in diary("seed"))
    assert len(diary("closed")) == len(diary("made"))


def test_options_reach_python_with_their_types_and_are_saved_so(config):
    config.write_text(
        f"env:\n  gym: {GAMES}:Game\n"
        "  options: {diary: diary, rate: 1e-3, whole: 2.0, count: 010, flag: true, text: '7',\n"
        "    map: [SF, {a: 1e-3, b: ~}]}"
    )
    knurl("train", config, *ONCE, "--out", "run")
    expected = {
        "rate": 0.001,
        "whole": 2.0,
        "count": 10,
        "flag": True,
        "text": "7",
        "map": ["SF", {"a": 0.001, "b": None}],
    }
    saved = yaml.safe_load(Path("run/config.yaml").read_text())["env"]["options"]
    del saved["diary"]
    for found in (*diary("made"), saved):
        assert json.dumps(found, sort_keys=True) == json.dumps(expected, sort_keys=True)


def test_a_file_is_relative_to_its_config_and_imports_its_neighbours():
    Path("project").mkdir()
    shutil.copy(GAMES, "project")
    Path("project/mine.py").write_text("from games import Game\nprint('loading')\ndef make(): return Game()\n")
    Path("project/train.yaml").write_text("env: {gym: 'mine.py:make'}")
    done = knurl("train", "project/train.yaml", *ONCE, "--out", "run", "--json")
    assert json.loads(done.stdout)["metrics"]["mean_return"] == 5
    assert "loading" in done.stderr
    knurl("eval", Path("run").resolve(), cwd="/")


@pytest.mark.parametrize(("limit", "steps"), [("null", 3), ("4", 4), ("0", 5)])
def test_a_modules_id_loads_and_its_time_limit_can_be_lengthened(config, limit, steps):
    shutil.copy(GAMES, ".")
    result = knurl_json("train", config, "env.gym=games:Registered-v0", f"env.max_episode_steps={limit}", *ONCE)
    assert result["metrics"]["mean_episode_steps"] == steps


def test_log_info_is_the_mean_over_the_steps_that_have_it(config):
    done = knurl("train", config, game("Game"), "env.log_info=[fuel, won, lost]", *ONCE, "--out", "run")
    assert {key: value for key, value in metrics_of("run")[0].items() if "info" in key} == {
        "info/fuel": 3,
        "info/won": 1,
    }
    assert done.stderr.count("env.log_info has 'lost', which no step's info held") == 1


def test_an_action_mask_is_obeyed(config):
    assert knurl_json("train", config, game("Masked"), "env.copies=3")["metrics"]["mean_return"] == 5


def test_a_repeat_obeys_the_masks_of_unseen_episodes(config):
    result = knurl_json("train", config, game("MaskedByEpisode"), "env.copies=4", "env.wrappers=[repeat_actions]")
    assert (result["metrics"]["min_return"], result["metrics"]["max_return"]) == (3, 5)


@pytest.mark.parametrize(("trained", "scored"), [("id", "gym"), ("gym", "id")])
def test_eval_env_may_be_of_the_other_kind_though_only_one_has_masks(config, trained, scored):
    knurl("train", config, "--out", "plain")
    knurl("train", config, f"env.{trained}=CartPole-v1", f"eval.env.{scored}=CartPole-v1", "--out", "run")
    assert metrics_of("run")[-1]["eval/min_return"] > 5
    assert (weights_of("run") == weights_of("plain")) == (trained == "id")


def test_no_copy_is_reset_twice_where_the_time_limit_meets_anothers_end(config):
    for workers in (1, 4):
        settings = ("env.copies=4", "env.max_episode_steps=4", f"env.workers={workers}")
        knurl("train", config, game("Counted"), *settings, *ONCE, "--out", workers)
    assert weights_of("1") == weights_of("4")


def test_a_failure_in_close_is_a_warning_and_every_copy_is_closed(config):
    done = knurl("train", config, game("BadlyClosed", diary="diary"), "env.copies=3", *ONCE)
    assert "failed in close: OSError: the video is lost" in done.stderr
    assert len(diary("closed")) == len(diary("made")) == 4


def test_an_old_gymnasium_is_refused(config):
    Path("old").mkdir()
    Path("old/gymnasium.py").write_text("__version__ = '0.29.1'")
    done = knurl("train", config, "env.gym=CartPole-v1", status=2, env={**os.environ, "PYTHONPATH": "old"})
    assert "pip install --upgrade 'gymnasium>=1'" in done.stderr


def test_inputs_far_from_zero_are_learned_and_scored_in_a_new_process(config):
    settings = ("env.wrappers=[normalize_observations]", "agent.gamma=0", "env.copies=4", "train.steps=4000")
    knurl("train", config, game("Far"), *settings, "--out", "run")
    assert load_file("run/checkpoints/best/model.safetensors")["wrappers.0.mean"] == pytest.approx([1000] * 2, abs=0.2)
    assert knurl_json("eval", "run", "--episodes", "100")["metrics"]["mean_return"] > 4.5


ANYWHERE = [
    ("raise", ["ValueError: the engine stalled", "in misbehave"]),
    ("sys_exit", ["SystemExit: goodbye", "in misbehave"]),
    ("exit", ["its process exited with status 3"]),
    ("segfault", ["was ended by signal 11", "in misbehave"]),
    ("sleep", ["no reply within 2 s", "time.sleep(600)"]),
    ("hold_gil", ["no reply within 2 s"]),
]
IN_STEP = [
    ("shape", ["observation has shape (1,); its space has shape (2,)"]),
    ("none", ["observation has the type NoneType"]),
    ("nan", ["an observation of nan at index 1"]),
    ("reward", ["a reward of inf"]),
    ("no_reward", ["the reward is None"]),
    ("swapped", ["terminated is 1.0; expected a bool"]),
    ("mask_of_indices", ["action_mask is [1, 2]; expected 0 or 1 for each action"]),
    ("old_api", ["step must return (observation, reward, terminated, truncated, info)"]),
]


@pytest.mark.parametrize(
    ("after", "fault", "causes"), [*((0, *case) for case in ANYWHERE), *((150, *case) for case in ANYWHERE + IN_STEP)]
)
def test_a_failure_is_named_in_time_and_keeps_the_weights(config, after, fault, causes):
    began = time.monotonic()
    settings = (game("Faulty", fault=fault, after=after), "env.timeout_seconds=2", *ONCE)
    message = knurl("train", config, *settings, "--out", "run", status=1).stderr
    assert time.monotonic() - began < 20
    for cause in (*causes, "at step 150: " if after else "failed in open: "):
        assert cause in message
    if after:
        assert json.loads(Path("run/checkpoints/last/state.json").read_text())["step"] == 149


@pytest.mark.parametrize(("name", "failed"), [("Masked", []), ("Unseeded", ["seeds"]), ("Sharing", ["copies"])])
def test_the_conformance_suite_runs_on_python_too(name, failed):
    done = knurl("env", "check", f"gym:{GAMES}:{name}", "--steps", "50", "--json", status=1 if failed else 0)
    assert [check["name"] for check in json.loads(done.stdout)["checks"] if check["status"] == "failed"] == failed


@pytest.fixture
def bare_venv():
    run(sys.executable, "-m", "venv", "--without-pip", "my env")
    return Path("my env").resolve()


def test_a_missing_module_gets_the_line_that_installs_it(config, bare_venv):
    message = knurl("train", config, "env={gym: CartPole-v1, python: my env/bin/python}", status=2).stderr
    assert f"'{bare_venv}/bin/python' -m pip install gymnasium msgpack" in message


def test_an_active_environment_is_used_if_it_has_gymnasium(config, bare_venv):
    active = {**os.environ, "VIRTUAL_ENV": str(bare_venv)}
    knurl("config", "check", config, game("Game", diary="diary"), env=active)
    [packages] = bare_venv.glob("lib/python3.*/site-packages")
    ours = Path(sysconfig.get_path("purelib"))
    (packages / "gymnasium").symlink_to(ours / "gymnasium")
    (packages / "rest.pth").write_text(str(ours))
    knurl("config", "check", config, game("Game", diary="diary"), env=active)
    assert [Path(python).is_relative_to(bare_venv) for python in diary("python")] == [False, True]


@pytest.mark.parametrize("env", [["gym:CartPole-v1"], ["CartPole-v1", "env.isolate=true"]])
def test_with_too_little_shared_memory_the_socket_is_used(env):
    """A limit on file sizes makes reserving the space fail, as a full /dev/shm does."""
    command = [BUILD / "bin/knurl", "env", "bench", *env, "--copies", "600", "--seconds", "0.01", "--json"]
    output = subprocess.check_output(
        ["prlimit", "--fsize=4096", *command], env={**os.environ, "PYTHONDONTWRITEBYTECODE": "1"}
    )
    assert json.loads(output)["transport"] == "socket"
