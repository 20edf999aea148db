"""PPO, SAC and TD3, as users run them."""

import json
from pathlib import Path

import numpy as np
import pytest
from exported import run_c, run_onnx
from models import numbers, predict, weights
from program import TORCH, knurl, knurl_json, metrics_of
from runs import write

GAMES = Path(__file__).with_name("control.py")
SMALL = {"layers": [{"dense": {"units": 16, "activation": "tanh"}}]}
AGENTS = {
    "ppo": {"type": "ppo", "rollout_steps": 64},
    "sac": {"type": "sac", "warmup_steps": 100},
    "td3": {"type": "td3", "warmup_steps": 100},
}


def config_of(agent, env, steps, **sections):
    base = {"net": SMALL, "optimizer": {"learning_rate": 0.003}, "eval": {"every_steps": 0, "episodes": 20}}
    agent = AGENTS.get(agent) if isinstance(agent, str) else agent
    return write({"env": env, "agent": agent, "train": {"steps": steps, "batch_size": 32}, **base, **sections})


def train(agent, env, steps, *overrides, out="run", **sections):
    return knurl_json("train", config_of(agent, env, steps, **sections), *overrides, "--out", out)


def target(kind, *wrappers):
    return {"gym": f"{GAMES}:Target", "options": {"kind": kind}, "wrappers": ["normalize_observations", *wrappers]}


@pytest.mark.parametrize(
    ("agent", "kind", "best"),
    [
        ("ppo", "discrete", 10),
        ("ppo", "ragged", 10),
        ("ppo", "binary", 10),
        ("ppo", "mixed", 25),
        ("ppo", "box", 105),
        ("sac", "box", 105),
        ("td3", "box", 105),
        ("sac", "number", None),
    ],
)
def test_each_kind_of_action_is_learned_and_is_the_same_by_every_route(agent, kind, best):
    result = train(agent, target(kind), 2500, "agent.gamma=0.1", "eval.episodes=100")
    if best:
        assert result["metrics"]["mean_return"] > 0.6 * best
    assert knurl_json("eval", "run")["metrics"] == result["metrics"]

    seen = np.random.default_rng(0).uniform(995, 1005, (40, 2)).astype("f4")
    np.save("seen.npy", seen)
    actions = numbers(predict("seen.npy"), "prediction")
    assert len(np.unique(actions, axis=0)) > 1
    for found in (run_onnx({"observation": seen}), run_c(seen)):
        found = np.reshape(found["prediction"], actions.shape)
        assert found == pytest.approx(actions, abs=1e-5)
        if kind == "box":
            assert ((found >= [0, -5, 10]) & (found <= [1, -2, 30])).all()


def test_a_ragged_mask_is_obeyed_in_training_evaluation_and_exports():
    train("ppo", {"gym": f"{GAMES}:Masked", "wrappers": []}, 1000)
    knurl("eval", "run", "eval.sample=true")
    seen = np.ones((1, 10), "f4")
    for only in ([0, 0, 0], [1, 3, 1]):
        mask = np.zeros((1, 10), bool)
        mask[0, np.add([0, 2, 7], only)] = True
        in_c = run_c(seen, mask=f"(const uint8_t[10]){{{', '.join(map(str, mask[0].astype(int)))}}}")
        for found in (run_onnx({"observation": seen, "mask": mask}), in_c):
            assert np.array_equal(found["prediction"], [only])
            assert np.array_equal(found["values"], mask)


def test_a_mask_with_nothing_legal_names_the_step():
    config = config_of("ppo", {"gym": f"{GAMES}:Masked", "options": {"stuck_at": 4}}, 100)
    error = knurl("train", config, "--out", "run", status=1).stderr
    assert "no legal action" in error
    assert "step 3" in error


@pytest.mark.parametrize("kind", ["endless", "largest"])
def test_an_unbounded_box_is_refused_until_it_is_given_bounds(kind):
    error = knurl("train", config_of("sac", target(kind), 10), status=2).stderr
    assert "Box actions" in error
    assert "bound_actions" in error
    result = train("sac", target(kind, {"bound_actions": {"low": 4, "high": 4.5}}), 110)
    assert abs(result["metrics"]["max_return"]) <= 5


def test_only_a_policy_with_a_distribution_samples():
    train("ppo", target("number"), 64)
    np.save("seen.npy", np.full((500, 2), 1000, "f4"))
    assert len(np.unique(numbers(predict("seen.npy"), "prediction"))) == 1
    deviation = np.exp(weights()["policy/log_deviation"][0])
    # The range is 8, and clipping takes a little off.
    assert numbers(predict("seen.npy", "--sample"), "prediction").std() == pytest.approx(4 * deviation, rel=0.2)
    train("td3", target("number"), 10, out="other")
    assert "only PPO and SAC" in knurl("eval", "other", "eval.sample=true", status=2).stderr


def test_normalized_rewards_make_their_scale_no_matter_and_scores_stay_raw():
    def trained(factor):
        env = {"id": "Pendulum-v1", "wrappers": [{"scale_rewards": {"factor": factor}}, "normalize_rewards"]}
        return train("sac", env, 400, out=f"run{factor}")["metrics"]["mean_return"], metrics_of(f"run{factor}")[-1]

    (score, metrics), (other_score, other_metrics) = trained(1), trained(1024)
    assert score == pytest.approx(other_score, rel=0.01)
    assert metrics["q_value"] == pytest.approx(other_metrics["q_value"], rel=0.01)
    assert max(score, metrics["return"]) < -500


@TORCH
@pytest.mark.parametrize(
    "agent",
    [
        {**AGENTS["ppo"], "entropy_weight": 0.01},
        {**AGENTS["ppo"], "shared": True},
        {**AGENTS["sac"], "distribution": {"type": "qr", "quantiles": 5}, "n_step": 3},
        {**AGENTS["sac"], "layer_norm": True, "dropout": 0.1},
        AGENTS["td3"],
    ],
)
def test_the_back_ends_agree(agent):
    for backend in ("fused", "torch"):
        sgd = {"type": "sgd", "learning_rate": 0.003}
        train(agent, {"id": "Pendulum-v1"}, 130, f"run.backend={backend}", out=backend, optimizer=sgd)
    for name, array in weights("fused").items():
        assert weights("torch")[name] == pytest.approx(array, rel=1e-4, abs=1e-4), name


@pytest.mark.parametrize(("agent", "wrappers"), [("ppo", []), ("sac", []), ("td3", ["stack_frames"])])
def test_pictures_go_through_convolutions(agent, wrappers):
    layers = [{"conv2d": {"filters": 2, "activation": "tanh"}}, "flatten", *SMALL["layers"]]
    env = {"gym": f"{GAMES}:Lit", "wrappers": wrappers}
    result = train(agent, env, 500, "optimizer.learning_rate=0.01", net={"layers": layers, "input_scale": 1 / 255})
    assert result["metrics"]["min_return"] > 0.3


@pytest.mark.parametrize(
    ("agent", "names"), [("ppo", "kl clipped_share entropy explained_variance"), ("sac", "temperature entropy q_value")]
)
def test_what_practitioners_watch_is_logged(agent, names):
    train(agent, {"id": "Pendulum-v1"}, 200)
    assert set(names.split()) < set(metrics_of("run")[-1])
    knurl("play", "run", "--out", "episode.gif")
    assert Path("episode.gif").read_bytes().startswith(b"GIF")


def test_ppo_with_no_settings_solves_cartpole():
    Path("alone.yaml").write_text("env: {id: CartPole-v1}\nagent: ppo\n")
    knurl("train", "alone.yaml", "--out", "run")
    assert json.loads(Path("run/result.json").read_text())["metrics"]["mean_return"] >= 475


def test_an_actor_and_its_critics_start_from_another_run():
    train("ppo", target("box"), 64)
    train("ppo", target("number"), 1, "net.init_from=run", "net.exclude=head", out="other")
    for name in ("dense_0.weight", "critic/dense_0.weight"):
        assert np.array_equal(weights("other")[name], weights()[name])


def test_a_run_keeps_its_wrappers_in_place_of_the_default_ones_when_it_is_scored_elsewhere():
    result = train("ppo", {"id": "Pendulum-v1", "wrappers": ["stack_frames"]}, 64)
    assert knurl_json("eval", "run", "env={id: Pendulum-v1}")["metrics"] == result["metrics"]
