"""An environment behaves as it does under `gymnasium.make`, on the oldest and the newest Gymnasium."""

import json
import shutil
import sys
from pathlib import Path

import pytest
import yaml
from program import ROOT, knurl, knurl_json, lack, metrics_of, require, run, weights_of

REPLAY = """
import json, sys, gymnasium, numpy
entries = [json.loads(line) for line in open("diary")]
env, episodes = gymnasium.make(sys.argv[1]), []
for entry in entries:
    if "seed" in entry:
        assert not episodes or has_ended
        env.reset(seed=entry["seed"])
        episodes.append([0, 0])
        has_ended = False
    else:
        assert not has_ended
        _, reward, terminated, truncated, _ = env.step(numpy.int64(entry["action"]))
        has_ended = terminated or truncated
        episodes[-1] = [episodes[-1][0] + reward, episodes[-1][1] + 1]
print(json.dumps([gymnasium.__version__, [episode for episode in episodes if episode[1]]]))
"""


@pytest.fixture(autouse=True)
def habits(in_empty_folder):
    shutil.copy(Path(__file__).with_name("habits.py"), "habits.py")


@pytest.fixture(params=["1.0.0", "1.4.0"])
def version(request, monkeypatch):
    folder = ROOT / ".env/gymnasium" / request.param
    if not folder.exists():
        lack(f"{folder}, which `make test` installs")
    monkeypatch.setenv("PYTHONPATH", str(folder))
    return request.param


def write(env, **sections):
    Path("c.yaml").write_text(f"env: {env}\n" + yaml.safe_dump({"train": {"steps": 60}, **sections}))
    return "c.yaml"


@pytest.mark.parametrize("name", ["habits:Plain-v0", "habits:Repeated-v0", "habits:Timed-v0"])
def test_episodes_are_those_of_make(version, name):
    knurl("train", write(f"{{gym: '{name}'}}"), "--out", "run")
    Path("diary").unlink()
    metrics = knurl_json("eval", "run", "eval.copies=1", "--episodes", 4)["metrics"]
    replayed_on, episodes = json.loads(run(sys.executable, "-c", REPLAY, name).stdout)
    assert replayed_on == version
    returns, lengths = zip(*episodes, strict=True)
    assert metrics["mean_return"] == pytest.approx(sum(returns) / 4, rel=1e-5)
    assert metrics["mean_episode_steps"] == sum(lengths) / 4


# FetchReach needs an older MuJoCo, so `make scores` gives it a Python of its own.
GYM_CONFIGS = {file.name for file in ROOT.glob("configs/*.yaml") if "gym:" in file.read_text()} - {"fetch_reach.yaml"}


@pytest.mark.usefixtures("version")
@pytest.mark.parametrize("name", sorted(GYM_CONFIGS))
def test_every_shipped_config_opens(name):
    require(modules={"atari": ["ale_py"], "lunar": ["Box2D"], "minat": ["minatar"]}.get(name[:5], []))
    assert knurl_json("env", "bench", ROOT / "configs" / name, "env.copies=1", "env.workers=1", "--seconds", 0.01)


def test_options_arrive_as_pyyaml_reads_them():
    options = "{a: off, b: Yes, c: 'no', d: null, e: -.inf, f: 0x1f, g: {2: x, 3.5: [~]}, h: !!python/tuple [1, [2]]}"
    knurl("train", write(f"{{gym: 'habits.py:Walk', max_episode_steps: 5, options: {options}}}"), "--out", "run")
    expected = repr(sorted(yaml.full_load(options).items()))
    assert Path("options").read_text() == expected
    Path("options").unlink()
    Path("elsewhere").mkdir()
    knurl("eval", "../run", cwd="elsewhere")
    assert Path("options").read_text() == expected


@pytest.mark.parametrize("where", ["info", "observation", "method"])
@pytest.mark.parametrize("rows", ["one", "multi", "tuple", "dict"])
def test_a_mask_is_obeyed_wherever_it_is(where, rows):
    config = write(f"{{gym: 'habits.py:Doors', log_info: [is_success], options: {{where: {where}, rows: {rows}}}}}")
    metrics = knurl_json("train", config, "--out", "run")["metrics"]
    assert (metrics["mean_return"], metrics["info/is_success"]) == (4, 1)
    assert metrics_of("run")[-1]["info/is_success"] == 1


def test_the_check_says_when_it_found_no_mask():
    def mask_line(env):
        return next(line.strip() for line in knurl("env", "check", write(env)).stdout.splitlines() if "masks" in line)

    assert mask_line("{gym: 'habits.py:Doors', options: {where: method, rows: one}}").startswith("ok")
    assert mask_line("{gym: 'habits:Plain-v0'}").startswith("skip")


def test_one_that_draws_from_the_global_generators_repeats():
    for out in "ab":
        knurl("train", write("{gym: 'habits.py:Noisy'}", agent={"warmup_steps": 10}), "--out", out)
    assert weights_of("a") == weights_of("b")


@pytest.mark.parametrize(("kind", "ours"), [("NormalizeObservation", "observations"), ("NormalizeReward", "rewards")])
def test_statistics_that_no_checkpoint_would_hold_are_refused(kind, ours):
    config = write(f"{{gym: 'habits.py:normalized', options: {{kind: {kind}}}}}")
    assert f"add normalize_{ours} to env.wrappers" in knurl("train", config, status=2).stderr


def test_a_secret_reaches_the_environment_and_is_stored_nowhere(monkeypatch):
    config = write("{gym: 'habits.py:Walk', max_episode_steps: 5, secrets: {password: WALK_PASSWORD}}")
    assert "env.secrets.password" in knurl("train", config, status=2).stderr
    monkeypatch.setenv("WALK_PASSWORD", "made-up-41")
    knurl("train", config, "env.options.access_token=made-up-42")
    assert "made-up-41" in Path("options").read_text()
    for file in Path("runs").rglob("*"):
        stored = file.name.encode() + (file.read_bytes() if file.is_file() else b"")
        assert b"made-up-41" not in stored
        assert b"made-up-42" not in stored or file.stat().st_mode & 0o077 == 0
