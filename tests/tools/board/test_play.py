from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageSequence
from program import BUILD, GAMES, ROOT, knurl, knurl_json, require

COUNTER = """
import gymnasium, numpy as np

class Counter(gymnasium.Env):
    observation_space = action_space = gymnasium.spaces.Discrete(5)
    metadata = {"render_modes": ["rgb_array"], "render_fps": 10}

    def __init__(self, render_mode=None, colors=200):
        self.render_mode, self.colors = render_mode, colors

    def reset(self, seed=None, options=None):
        self.count = 0
        return 0, {}

    def step(self, action):
        self.count += 1
        return self.count, 1.0, self.count == 4, False, {}

    def render(self):
        draw = np.random.default_rng(self.count)
        return draw.integers(0, 256, (self.colors, 3), np.uint8)[draw.integers(0, self.colors, (30, 40))]
"""


def frames_of(file):
    with Image.open(file) as gif:
        return [(np.array(frame.convert("RGB")), frame.info["duration"]) for frame in ImageSequence.Iterator(gif)]


@pytest.mark.parametrize("env", ["CartPole-v1", "Acrobot-v1", "MountainCar-v0", "Pendulum-v1", "TicTacToe-v0"])
def test_each_bundled_plugin_draws_itself_in_any_process(config, env):
    source = ROOT / "configs/pendulum.yaml" if env == "Pendulum-v1" else config
    knurl("train", source, f"env.id={env}", "train={steps: 9}", "eval.episodes=1", "--out", "run")
    result = knurl_json("play", "run", "--out", "a.gif", "--steps=20")
    frames = [pixels for pixels, _ in frames_of("a.gif")]
    assert len(frames) == result["episode_steps"] + 1
    assert (frames[0] != frames[-1]).any()
    knurl("play", "run", "env.isolate=true", "--out", "b.gif", "--steps=20")
    assert Path("a.gif").read_bytes() == Path("b.gif").read_bytes()


@pytest.mark.parametrize(("colors", "tolerance"), [(200, 0), (5000, 63)])
def test_gymnasiums_pictures_arrive_from_first_to_last(config, colors, tolerance):
    Path("counter.py").write_text(COUNTER)
    knurl(
        "train",
        config,
        f"env={{gym: 'counter.py:Counter', options: {{colors: {colors}}}}}",
        "train.steps=9",
        "--out",
        "run",
    )
    assert knurl_json("play", "run", "--out", "a.gif").items() >= {"return": 4, "ended": True}.items()
    frames = frames_of("a.gif")
    assert [duration for _, duration in frames] == [100] * 4 + [1000]
    names = {}
    exec(COUNTER, names)
    game = names["Counter"](colors=colors)
    for game.count, (pixels, _) in enumerate(frames):
        assert np.abs(pixels.astype(int) - game.render()).max() <= tolerance


def test_gymnasiums_own_cartpole_is_recorded_with_no_display(config, monkeypatch):
    require(modules=["pygame"])
    monkeypatch.delenv("DISPLAY", raising=False)
    knurl("train", config, "--out", "run")
    knurl("play", "run", "env={gym: CartPole-v1}", "--out", "a.gif", "--steps=5")
    assert frames_of("a.gif")[0][0].shape == (400, 600, 3)


@pytest.mark.parametrize("env", [f"{{gym: '{GAMES}:Game'}}", f"{{plugin: {BUILD}/tests/first_header.so}}"])
def test_one_that_cannot_render_says_so_and_leaves_no_file(config, env):
    knurl("train", config, f"env={env}", "train.steps=9", "--out", "run")
    assert "cannot render" in knurl("play", "run", "--out", "a.gif", status=2).stderr
    assert list(Path().glob("a.gif*")) == []
    assert "ends in .gif" in knurl("play", "run", "--out", "a.mp4", status=2).stderr
