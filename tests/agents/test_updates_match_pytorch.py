"""One update of PPO, SAC and TD3, worked out again by autograd from the papers' losses."""

import itertools
from pathlib import Path

import numpy as np
import pytest
from models import weights
from program import knurl, require
from runs import write
from safetensors.numpy import load_file

RATE = 0.1


@pytest.fixture
def torch():
    require(modules=["torch"])
    import torch

    return torch


def one_update(torch, agent, steps, batch_size, **sections):
    """The state before the update and after it, and the rows in the memory."""
    config = {
        "env": {"id": "Pendulum-v1", "wrappers": [], "max_episode_steps": 7},
        "agent": {"gamma": 0.9, **agent},
        "net": {"layers": [{"dense": {"units": 8, "activation": "tanh"}}]},
        "optimizer": {"type": "sgd", "learning_rate": RATE, "clip_norm": 1e9},
        "train": {"batch_size": batch_size},
        "eval": {"every_steps": 0, "episodes": 1},
        **sections,
    }
    if agent["type"] == "ppo":  # Its critic counts for nothing until it has seen some returns.
        knurl("train", write(config), f"train.steps={steps}", "--out", "first")
        config["net"]["init_from"] = "first"
    knurl("train", write(config), f"train.steps={steps - 1}", "--out", "before")
    knurl("train", write(config), f"train.steps={steps}", "--out", "run")
    rows = {}
    for file in sorted(Path("run/checkpoints").rglob("*.safetensors")):
        if "rewards" in (arrays := load_file(file)):
            rows = {name: torch.tensor(array) for name, array in arrays.items()}
    return {name: torch.tensor(array, requires_grad=True) for name, array in weights("before").items()}, rows


def net(torch, arrays, prefix, *inputs):
    hidden = torch.tanh(torch.cat(inputs, 1) @ arrays[prefix + "dense_0.weight"].T + arrays[prefix + "dense_0.bias"])
    return hidden @ arrays[prefix + "head.weight"].T + arrays[prefix + "head.bias"]


def check_step(torch, loss, arrays, is_trained):
    """Returns the arrays after the step."""
    names = list(filter(is_trained, arrays))
    after = dict(arrays)
    for name, gradient in zip(names, torch.autograd.grad(loss, [arrays[name] for name in names]), strict=True):
        after[name] = (arrays[name] - RATE * gradient).detach()
        assert gradient.abs().max() > 1e-6, name
        assert weights()[name] == pytest.approx(after[name].numpy(), rel=1e-4, abs=1e-6), name
    return after


def normals_from(state):
    """As Knurl draws them: SplitMix64, and then the polar method."""
    for state in itertools.count(state + 0x9E3779B97F4A7C15, 0x9E3779B97F4A7C15):  # noqa: B020
        bits = state % 2**64
        for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1)):
            bits = (bits ^ bits >> shift) * factor % 2**64
        pair = np.array([bits], "u8").view("i4") / 2**31
        if (square := pair @ pair) < 1:
            yield from pair * np.sqrt(-2 * np.log(square) / square)


def test_ppo(torch):
    agent = {"type": "ppo", "rollout_steps": 20, "passes": 1, "entropy_weight": 0.1, "lambda": 0.8}
    arrays, rows = one_update(torch, agent, 20, 20)
    values = net(torch, arrays, "critic/", rows["observations"])
    mean, variance = arrays["critic/return_moments"].tolist()
    assert variance > 1
    before, after = (
        mean + (variance**0.5 + 1e-4 * abs(mean)) * net(torch, arrays, "critic/", rows[name]).detach()
        for name in ("observations", "next_observations")
    )
    errors = rows["rewards"] + 0.9 * after - before
    advantages = errors.clone()
    for step in reversed(range(19)):
        advantages[step] += 0.9 * 0.8 * advantages[step + 1] * (step % 7 != 6)
    returns = advantages + before

    def normalized(numbers):
        return (numbers - numbers.mean()) / (numbers.std(correction=0) + 1e-4 * numbers.mean().abs())

    policy = torch.distributions.Normal(
        net(torch, arrays, "", rows["observations"]), arrays["policy/log_deviation"].exp()
    )
    ratio = (policy.log_prob(rows["actions"]) - policy.log_prob(rows["actions"]).detach()).exp()
    loss = -ratio * normalized(advantages) - 0.1 * policy.entropy() + 0.5 * (values - normalized(returns)) ** 2
    check_step(torch, loss.mean(), arrays, lambda name: "moments" not in name)


@pytest.mark.parametrize("kind", ["sac", "td3"])
def test_twin_critics(torch, kind):
    own = {"sac": {"initial_temperature": 0.7}, "td3": {"policy_delay": 1, "target_noise": 0.4}}[kind]
    arrays, rows = one_update(torch, {"type": kind, "warmup_steps": 2, **own}, 3, 6, memory={"capacity": 1})
    state = load_file("before/checkpoints/last/state.safetensors")["agent.random.state"]
    normals = torch.tensor(list(itertools.islice(normals_from(int(state)), 12))).float().reshape(2, 6, 1)
    seen, taken, reward, sequel = (
        rows[name][-1:].expand(6, -1) for name in ("observations", "actions", "rewards", "next_observations")
    )

    def act(observations, normal):
        """An action, and the temperature times its log probability."""
        outputs = net(torch, arrays, "", observations)
        if kind == "td3":
            return (outputs.tanh() + (0.4 * normal).clamp(-0.5, 0.5)).clamp(-1, 1), 0
        policy = torch.distributions.Normal(outputs[:, :1], outputs[:, 1:].exp())
        draw = policy.mean + policy.stddev * normal
        return draw.tanh(), 0.7 * (policy.log_prob(draw) - torch.log(1 - draw.tanh() ** 2))

    def values(held, *inputs):
        return [net(torch, held, f"critic_{number}/", *inputs) for number in (1, 2)]

    action, cost = act(sequel, normals[0])
    target = (reward + 0.9 * (torch.minimum(*values(arrays, sequel, action)) - cost)).detach()
    loss = sum(((value - target) ** 2).mean() for value in values(arrays, seen, taken))
    after = check_step(torch, loss, arrays, lambda name: name.startswith("critic"))

    action, cost = act(seen, normals[1] * (kind == "sac"))
    value = torch.minimum(*values(after, seen, action)) if kind == "sac" else values(after, seen, action)[0]
    check_step(torch, (cost - value).mean(), arrays, lambda name: "/" not in name)
