"""Stable-Baselines3's `policy` and `policy_kwargs`, as keys of a config."""

from collections.abc import Collection
from numbers import Integral

from gymnasium import spaces

from knurl._spaces import is_picture, leaves_of
from knurl._types import Info, Space, Value

POLICIES = ("MlpPolicy", "CnnPolicy", "MultiInputPolicy")
ACTIVATIONS = {name.lower(): name.lower() for name in ("ReLU", "ELU", "GELU", "SiLU", "Softplus", "Sigmoid", "Tanh")}
ACTIVATIONS |= {"leakyrelu": "leaky_relu", "leaky_relu": "leaky_relu", "identity": "linear", "linear": "linear"}
OPTIMIZERS = {name: name for name in ("adam", "adamw", "sgd", "rmsprop", "adagrad")}
OPTIMIZER_KEYS = {name: name for name in ("weight_decay", "momentum", "nesterov", "alpha")} | {"eps": "epsilon"}
# Mnih et al., 2015: filters, kernel size and stride.
NATURE_CNN = ((32, 8, 4), (64, 4, 2), (64, 3, 1))
LEAST_SIDE = 36


def refuse(name: str, value: Value, reason: str) -> ValueError:
    return ValueError(f"Knurl cannot honour {name}={value!r:.100}: {reason}")


def name_among(names: dict[str, str], given: Value, argument: str) -> str:
    """`given` is a class of PyTorch's, or its name. A user's class of the same name may do anything."""
    is_pytorchs = isinstance(given, type) and given.__module__.startswith("torch.")
    name = given.__name__ if is_pytorchs else given
    if not isinstance(name, str) or name.lower() not in names:
        raise refuse(f"policy_kwargs['{argument}']", given, f"it has {', '.join(sorted(set(names.values())))}")
    return names[name.lower()]


def as_data(kwargs: Info) -> Info:
    """With names in place of classes."""
    named = {"activation_fn": ACTIVATIONS, "optimizer_class": OPTIMIZERS}
    return {key: name_among(named[key], value, key) if key in named else value for key, value in kwargs.items()}


def check_policy(policy: Value, space: Space, known: tuple[str, ...]) -> None:
    if not isinstance(policy, str) or policy not in known:
        raise refuse("policy", policy, f"it has {', '.join(known)}")
    if policy.startswith("Cnn") and not is_picture(space):
        raise ValueError(f"{policy} needs pictures, a Box of uint8 from 0 to 255 with 3 axes; found {space}")
    if policy.startswith("Cnn") and sorted(space.shape or ())[1] < LEAST_SIDE:
        raise ValueError(f"{policy} needs {LEAST_SIDE} pixels a side; for {space}, use MlpPolicy or knurl.train")
    if isinstance(space, spaces.Dict | spaces.Tuple) and any(map(is_picture, leaves_of(space))):
        raise refuse("policy", policy, "for a picture beside other observations, use knurl.train")


def widths_of(arch: Value, part: str, parts: Collection[str]) -> list[int]:
    given = arch
    if isinstance(arch, list) and len(arch) == 1 and isinstance(arch[0], dict):
        arch = arch[0]
    if isinstance(arch, dict) and len(parts) > 1 and set(arch) <= set(parts):
        arch = arch.get(part, [])
    if not isinstance(arch, list | tuple) or not all(isinstance(width, Integral) for width in arch):
        by_part = f", or a dict of those for {' and '.join(parts)}" if len(parts) > 1 else ""
        raise ValueError(f"policy_kwargs['net_arch'] is {given!r:.100}; expected a list of widths{by_part}")
    return [int(width) for width in arch]


def net_keys(policy: str, kwargs: Info, space: Space, parts: tuple[str, ...]) -> Info:
    """`parts` are net_arch's names for the actor and any critic."""

    def layers(part: str) -> list[Info]:
        dense = [{"units": units, "activation": kwargs["activation_fn"]} for units in widths_of(arch, part, parts)]
        memory = [{"type": "lstm", "name": "lstm", **kwargs["lstm"][part]}] if part in kwargs.get("lstm", ()) else []
        return [
            *features,
            *memory,
            *({"type": "dense", "name": f"dense_{i}", **layer} for i, layer in enumerate(dense)),
        ]

    arch = kwargs["net_arch"]
    features: list[Info] = [{"type": "flatten"}] if len(space.shape or ()) > 1 else []
    if policy.startswith("Cnn"):
        convolutions = [dict(zip(("filters", "kernel_size", "strides"), sizes, strict=True)) for sizes in NATURE_CNN]
        features = [{"type": "conv2d", "activation": "relu", **sizes} for sizes in convolutions] + features
        features.append({"type": "dense", "name": "features", "units": kwargs["features_dim"], "activation": "relu"})
    keys: Info = {"net.layers": layers(parts[0])}
    if len(parts) > 1:
        keys["agent.critic.layers"] = layers(parts[1])
    if is_picture(space) and kwargs["normalize_images"]:
        keys["net.input_scale"] = 1 / 255
    return keys


def optimizer_keys(kwargs: Info) -> Info:
    keys: Info = {"optimizer.type": kwargs["optimizer_class"]}
    for name, value in (kwargs["optimizer_kwargs"] or {}).items():
        if name == "betas":
            keys["optimizer.beta1"], keys["optimizer.beta2"] = value
        elif name in OPTIMIZER_KEYS:
            keys[f"optimizer.{OPTIMIZER_KEYS[name]}"] = value
        else:
            raise refuse(f"optimizer_kwargs['{name}']", value, f"it takes betas, {', '.join(OPTIMIZER_KEYS)}")
    return keys


def completed(given: Info, defaults: Info, fixed: Info) -> Info:
    """`given` over `defaults`. A key of `fixed` may have only its value there."""
    kwargs = {
        "optimizer_class": "adam",
        "optimizer_kwargs": None,
        "normalize_images": True,
        "features_dim": 512,
        **defaults,
    }
    for key, value in as_data(given).items():
        if key == "features_extractor_kwargs" and set(value or {}) <= {"features_dim"}:
            kwargs |= value or {}
        elif key in kwargs:
            kwargs[key] = kwargs[key] if value is None else value
        elif key not in fixed:
            raise refuse(f"policy_kwargs['{key}']", value, f"it takes {', '.join(sorted(kwargs))}")
        elif value != fixed[key]:
            raise refuse(f"policy_kwargs['{key}']", value, f"it takes only {fixed[key]!r}")
    return kwargs
