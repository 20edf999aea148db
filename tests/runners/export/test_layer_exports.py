import numpy as np
import pytest
from exported import agrees, run_c, run_onnx, session_of
from models import numbers, predict, train
from program import knurl_json

ACTIVATIONS = ["linear", "relu", "leaky_relu", "elu", "gelu", "silu", "softplus", "sigmoid", "tanh"]
NETS = {
    "activations": (
        (5,),
        [{"dense": {"units": 6, "activation": name, "name": name, "input": "features"}} for name in ACTIVATIONS]
        + [{"flatten": {"input": ACTIVATIONS}}],
    ),
    "norms": (
        (3, 4),
        [{"batch_norm": {"activation": "elu"}}, "dropout", {"layer_norm": {"activation": "tanh"}}, "flatten"],
    ),
    "joins": (
        (3, 4),
        [
            {"reshape": {"shape": [4, 3], "name": "a"}},
            {"batch_norm": {"name": "b"}},
            {"batch_norm": {"input": ["a", "b"]}},
        ],
    ),
    "blocks": (
        (5,),
        [
            {"residual": {"layers": [{"dense": {"units": units, "activation": "relu"}}], "activation": "gelu"}}
            for units in (5, 7)
        ],
    ),
    "shortcut": (
        (5,),
        [{"residual": {"layers": [{"dense": {"units": 3}}], "shortcut": [{"dense": {"units": 3}}, "batch_norm"]}}],
    ),
    "ids": ((4,), [{"embedding": {"units": 3, "count": 5}}]),
    "conv2d": (
        (9, 8, 2),
        [
            {"conv2d": {"filters": 3, "kernel_size": [2, 3], "strides": 2, "padding": "same"}},
            "batch_norm",
            {"conv2d": {"filters": 2}},
        ],
    ),
    "conv1d": (
        (12, 2),
        [
            {"conv1d": {"filters": 3, "kernel_size": 4, "padding": "same"}},
            "max_pooling1d",
            {"average_pooling1d": {"strides": 1}},
        ],
    ),
    "transposed": (
        (2, 2),
        [
            {"conv2d_transpose": {"filters": 2, "kernel_size": kernel, "strides": stride, "padding": padding}}
            for kernel, stride, padding in [
                (3, 2, "valid"),
                ([3, 4], 2, "same"),
                (2, 1, "same"),
                ([1, 2], [3, 2], "same"),
            ]
        ],
    ),
    "pooling": (
        (3, 9, 8),
        ["channels_last", "max_pooling2d", {"average_pooling2d": {"pool_size": [2, 3], "strides": 1}}],
    ),
    "padded pooling": (
        (7, 6, 2),
        [
            {"max_pooling2d": {"pool_size": 3, "strides": 2, "padding": "same"}},
            {"average_pooling2d": {"pool_size": [2, 3], "strides": 1, "padding": "same"}},
        ],
    ),
    "frames": ((2, 3, 4, 2), ["channels_last", {"conv2d": {"filters": 2}}]),
    "global": (
        (4, 3, 2),
        [
            {"global_max_pooling": {"name": "a"}},
            {"global_average_pooling": {"name": "b", "input": "features"}},
            {"flatten": {"input": ["a", "b"]}},
        ],
    ),
    "recurrent": (
        (5, 2),
        [{"lstm": {"units": 4, "layers": 2}}, {"gru": {"units": 3, "layers": 2}}, {"lstm": {"units": 2}}],
    ),
    "sequences": ((5, 2), [{"gru": {"units": 3, "return_sequences": True}}]),
    "resnet": (
        (6, 6, 2),
        [{"residual": {"layers": [{"conv2d": {"filters": 3, "strides": 2, "padding": "same"}}], "activation": "relu"}}],
    ),
}


@pytest.mark.parametrize("name", NETS)
def test_each_layer_gives_what_predict_does(name):
    shape, layers = NETS[name]
    draw = np.random.default_rng(0)
    x = (draw.integers(0, 5, (9, *shape)) if name == "ids" else draw.normal(0, 4, (9, *shape))).astype("f4")
    np.save("x.npy", x)
    np.save("y.npy", draw.normal(size=(9, 3)).astype("f4"))
    data = {"train": "x.npy", "labels": "y.npy", "validation": 0}
    train(data, "regressor", net={"layers": layers}, train={"steps": 4, "batch_size": 3})
    expected = numbers(predict("x.npy"), "prediction")
    assert np.ptp(expected, 0).min() > 1e-4
    assert agrees(run_onnx({"features": x})["values"], expected)
    assert session_of().run(["values"], {"features": x[:0]})[0].shape == (0, 3)
    if name not in ("transposed", "recurrent", "sequences"):
        assert agrees(run_c([[row] for row in x])["values"], expected)


def test_no_built_in_layer_is_left_out():
    forms = knurl_json("config", "schema")["$defs"]["dense_or_another"]["anyOf"]
    kinds = {name for form in forms if "patternProperties" in form for name in form["properties"]}
    layers = [layer for _, some in NETS.values() for layer in some]
    assert {layer if isinstance(layer, str) else next(iter(layer)) for layer in layers} == kinds - {"custom"}
