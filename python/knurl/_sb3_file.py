"""Reads a model that Stable-Baselines3 saved."""

import base64
import json
import re
from collections.abc import Collection

import numpy as np
from gymnasium import spaces

from knurl._model_file import Saved, Unsaved, members_of, noise_from
from knurl._pickles import fields_of, name_of, read_pickle, read_tensors
from knurl._spaces import is_picture, leaves_of
from knurl._types import Array, Arrays, Info, Space, Value
from knurl.common.utils import LinearSchedule

POLICIES = {
    "stable_baselines3.common.policies": "ppo",
    "sb3_contrib.common.maskable.policies": "ppo",
    "stable_baselines3.dqn.policies": "dqn",
    "stable_baselines3.sac.policies": "sac",
    "stable_baselines3.td3.policies": "td3",
}
# These mattered only to the first weights, or to the machine that trained them.
SPENT = ("ortho_init", "log_std_init", "device", "replay_buffer_class", "rollout_buffer_class", "optimize_memory_usage")

Dense = tuple[Array, Array]


def item_of(data: Info, name: str) -> Value:
    value = data[name]
    is_pickled = isinstance(value, dict) and ":serialized:" in value
    return fields_of({name: read_pickle(base64.b64decode(value[":serialized:"]))})[name] if is_pickled else value


def space_of(record: Value) -> Space:
    fields = fields_of(record)
    match name_of(record).rpartition(".")[2]:
        case "Box":
            return spaces.Box(fields["low"], fields["high"], dtype=fields["dtype"].type)
        case "Discrete":
            return spaces.Discrete(fields["n"], start=fields.get("start", 0))
        case "MultiDiscrete":
            return spaces.MultiDiscrete(fields["nvec"], start=fields.get("start"))
        case "MultiBinary":
            return spaces.MultiBinary(fields["n"])
        case "Dict":
            return spaces.Dict([(key, space_of(part)) for key, part in fields["spaces"].items()])
    raise ValueError(f"its space is a {name_of(record)}, which Knurl does not read")


def argument_of(value: Value) -> Value:
    module, _, kind = name_of(value).rpartition(".")
    if not module:
        return value
    match kind if module.startswith("stable_baselines3.") else "":
        case "FloatSchedule":
            return argument_of(fields_of(value)["value_schedule"])
        case "ConstantSchedule":
            return fields_of(value)["val"]
        case "LinearSchedule":
            return LinearSchedule(*(fields_of(value)[name] for name in ("start", "end", "end_fraction")))
        case "TrainFreq":
            return value.arguments[0], value.arguments[1].arguments[0]
        case "VectorizedActionNoise":
            return argument_of(fields_of(value)["_base_noise"])
        case "NormalActionNoise" | "OrnsteinUhlenbeckActionNoise":
            return noise_from(fields_of(value))
    return Unsaved("code")


def policy_kwargs_of(given: Info) -> Info:
    def named(value: Value) -> Value:
        name = name_of(value)
        return name.rpartition(".")[2] if name.startswith("torch.") else name or value

    return {key: named(value) for key, value in given.items() if key not in SPENT}


def layers_of(tensors: Arrays, *prefixes: str) -> list[Dense]:
    """The dense layers under each prefix, in order."""
    layers = []
    for prefix in prefixes:
        names = [name for name in tensors if re.fullmatch(rf"{re.escape(prefix)}(\.\d+)?\.weight", name)]
        layers += [(tensors[name], tensors[name.removesuffix("weight") + "bias"]) for name in names]
    return layers


def column_order(space: Space) -> Array:
    """Knurl sorts a Dict's parts by key."""
    parts = space.spaces if isinstance(space, spaces.Dict) else {"": space}
    ends = np.cumsum([spaces.flatdim(part) for part in parts.values()])
    columns = dict(zip(parts, np.split(np.arange(ends[-1]), ends[:-1]), strict=True))
    return np.concatenate([columns[key] for key in sorted(parts, key=str)])


def ppo_head(head: Dense, space: Space) -> Dense:
    weight, bias = head
    if isinstance(space, spaces.Box):  # Knurl's actions go from -1 to 1.
        middle, half = (space.high + space.low).ravel() / 2, (space.high - space.low).ravel() / 2
        return weight / half[:, None], (bias - middle) / half
    if isinstance(space, spaces.MultiBinary) and len(bias) == np.prod(space.shape):  # It has a logit for 0 too.
        return np.kron(weight, [[0], [1]]), np.kron(bias, [0, 1])
    return head


def weights_of(agent: str, members: dict[str, bytes], observation_space: Space, action_space: Space) -> Arrays:
    tensors = read_tensors(members_of(members["policy.pth"]))
    critics = {f"critic_{i + 1}/": layers_of(tensors, f"critic.qf{i}") for i in range(2)}
    weights: Arrays = {}
    if agent == "ppo":
        *hidden, head = layers_of(tensors, "mlp_extractor.policy_net", "action_net")
        nets = {"": [*hidden, ppo_head(head, action_space)]}
        nets["critic/"] = layers_of(tensors, "mlp_extractor.value_net", "value_net")
        weights["critic/return_moments"] = np.array([0, 1])
        if isinstance(action_space, spaces.Box):
            half = (action_space.high - action_space.low).ravel() / 2
            weights["policy/log_deviation"] = tensors["log_std"] - np.log(half)
    elif agent == "sac":
        *hidden, means, deviations = layers_of(tensors, "actor.latent_pi", "actor.mu", "actor.log_std")
        head = np.concatenate([means[0], deviations[0]]), np.concatenate([means[1], deviations[1]])
        nets = {"": [*hidden, head], **critics}
        others = read_tensors(members_of(members["pytorch_variables.pth"]))
        learned = others.get("log_ent_coef")
        weights["policy/log_temperature"] = np.log(others["ent_coef_tensor"]) if learned is None else learned
    else:
        nets = (
            {"": layers_of(tensors, "actor.mu"), **critics}
            if agent == "td3"
            else {"": layers_of(tensors, "q_net.q_net")}
        )

    order = column_order(observation_space)
    for prefix, layers in nets.items():
        for index, (weight, bias) in enumerate(layers):
            name = prefix + ("head" if index == len(layers) - 1 else f"dense_{index}")
            columns = np.r_[order, len(order) : weight.shape[1]] if index == 0 else slice(None)
            weights |= {f"{name}.weight": weight[:, columns], f"{name}.bias": bias}
    return {name: np.ascontiguousarray(array, np.float32) for name, array in weights.items()}


def from_members(members: dict[str, bytes], names: Collection[str]) -> Saved:
    """`names` are the arguments to read."""
    data = json.loads(members["data"])
    module, _, policy = name_of(item_of(data, "policy_class")).rpartition(".")
    if module not in POLICIES:
        raise ValueError("its policy is a class of its own, whose code Knurl cannot run")
    observation_space, action_space = (space_of(item_of(data, f"{name}_space")) for name in ("observation", "action"))
    if "Cnn" in policy or any(map(is_picture, leaves_of(observation_space))):
        raise ValueError("its observations are pictures; Knurl reads only dense policies")
    if data.get("use_sde"):
        raise ValueError("it was trained with use_sde=True, which Knurl does not have")

    arguments = {name: argument_of(item_of(data, name)) for name in names if name in data and name not in SPENT}
    arguments |= {"policy": "MlpPolicy", "policy_kwargs": policy_kwargs_of(item_of(data, "policy_kwargs"))}
    agent = POLICIES[module]
    weights = weights_of(agent, members, observation_space, action_space)
    return Saved(
        agent, arguments, observation_space, action_space, "maskable" in module, data["num_timesteps"], weights
    )
