from pathlib import Path

import numpy as np
import pytest
import yaml
from exported import agrees, compile_and_run, run_c, run_onnx, session_of
from models import numbers, predict
from program import BUILD, GAMES, ROOT, SANITIZER_FLAGS, knurl

DRAW = np.random.default_rng


def train(env, **sections):
    config = {"env": env, "agent": {"warmup_steps": 20}, "train": {"steps": 60}, "eval": {"episodes": 1}, **sections}
    Path("agent.yaml").write_text(yaml.safe_dump(config))
    knurl("train", "agent.yaml", "--out", "run")


def spaced(kind, *wrappers):
    return {"gym": f"{GAMES}:Spaced", "options": {"kind": kind}, "wrappers": list(wrappers)}


def check(observations, inputs=None, in_c=True):
    """Returns the actions, which must be the same by every route."""
    np.save("seen.npy", observations.reshape(len(observations), -1))
    rows = predict("seen.npy")
    actions, values = numbers(rows, "prediction"), numbers(rows, "q_")
    for found in [run_onnx(inputs or {"observation": observations}), *([run_c(observations)] if in_c else [])]:
        assert agrees(found["values"], values)
        assert np.reshape(found["prediction"], actions.shape) == pytest.approx(actions)
    return actions


def stacked(frames, count):
    return np.stack([frames[np.maximum(np.arange(len(frames)) - age, 0)] for age in reversed(range(count))], 1)


def test_a_c_program_that_has_only_the_header_balances_the_cartpole_plugin():
    knurl("train", ROOT / "configs/cartpole.yaml", "exports=c", "--out", "run")
    source = Path(__file__).with_name("balance.c.in").read_text()
    plugin = BUILD / "lib/knurl/envs/cartpole.so"
    flags = [f"-I{ROOT}/include", "-Irun/exports", "-ldl", f'-DPLUGIN="{plugin}"', *SANITIZER_FLAGS]
    assert float(compile_and_run(source, *flags)) >= 475


def test_offset_discrete_spaces():
    train(spaced("offset"), optimizer={"learning_rate": 0.1}, seed=1)
    actions = check(np.arange(10, 14))
    assert set(actions.ravel()) <= {-1, 0, 1}
    for legal, action in enumerate([-1, 0, 1]):
        mask = np.eye(3, dtype=bool)[[legal] * 4]
        assert list(run_onnx({"observation": np.arange(10, 14), "mask": mask})["prediction"]) == [action] * 4
        assert run_c([10, 13], mask=f"(const uint8_t[3]){{[{legal}] = 1}}")["prediction"] == [action] * 2
    assert [one.name for one in session_of().get_inputs()] == ["observation"]


def test_each_part_of_a_dict_is_an_input():
    train({"plugin": str(BUILD / "tests/structured.so"), "wrappers": ["normalize_observations"]})
    draw = DRAW(0)
    inputs = {
        "body.0": draw.integers(10, 14, 9),
        "body.1": draw.integers(0, 7, (9, 1)).astype("f4"),
        "body.2": draw.uniform(-1, 1, (9, 2)).astype("f4"),
        "dials": draw.integers([-1, 2], [2, 7], (9, 2)),
        "lamp": draw.integers(0, 2, (9, 1)).astype("f4"),
        "switches": draw.integers(0, 2, (9, 3)).astype("f4"),
    }
    check(np.column_stack(list(inputs.values())), inputs)


def test_inputs_with_a_mean_of_1000():
    train({"gym": f"{GAMES}:Far", "wrappers": [{"normalize_observations": {"clip": 1.5}}]}, train={"steps": 1500})
    observations = DRAW(0).normal(1000, 1, (200, 2)).astype("f4")
    assert np.mean(check(observations).ravel() == (observations[:, 0] > 1000)) > 0.85


@pytest.mark.parametrize(
    ("env", "observations"),
    [
        ({"id": "Pendulum-v1", "wrappers": ["discretize_actions"]}, DRAW(0).normal(size=(9, 3)).astype("f4")),
        (spaced("scalar", "discretize_actions"), DRAW(0).random((9, 1), "f4")),
        (spaced("integers", "discretize_actions"), DRAW(0).integers(-9, 9, (9, 2)).astype("f4")),
        (spaced("grid"), DRAW(0).integers(0, 8, (9, 2, 2))),
    ],
)
def test_other_spaces(env, observations):
    train(env)
    check(observations)


@pytest.mark.parametrize("order", [1, -1])
def test_a_stack_of_frames(order):
    train({"id": "CartPole-v1", "wrappers": ["normalize_observations", {"stack_frames": {"frames": 3}}][::order]})
    frames = DRAW(0).normal(0, 0.1, (7, 4)).astype("f4")
    check(frames, {"observation": stacked(frames, 3)})


@pytest.mark.parametrize("layer", [{"dense": {"units": 4}}, {"conv2d": {"filters": 2}}])
def test_pictures_are_made_gray_and_small_as_in_training(layer):
    wrappers = ["grayscale", {"resize": {"height": 84, "width": 84}}, {"stack_frames": {"frames": 2}}]
    train(spaced("picture", *wrappers), net={"layers": [layer]})
    frames = DRAW(0).integers(0, 256, (2, 210, 160, 3), "u1")
    check(frames, {"observation": stacked(frames, 2).astype("f4")}, in_c="dense" in layer)
