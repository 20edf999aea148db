"""Layers against NumPy, from their saved weights, with PyTorch's layouts."""

import numpy as np
import pytest
from models import insects, numbers, predict, refusal, train, weights, write_table
from numpy.lib.stride_tricks import sliding_window_view


def outputs(shape, *layers):
    """Returns the inputs, the weights after a few steps, and the outputs of the layer named `it`."""
    x = np.random.default_rng(0).normal(size=(7, *shape)).astype("f4")
    np.save("x.npy", x)
    np.save("y.npy", np.arange(7) % 2)
    data = {"train": "x.npy", "labels": "y.npy", "validation": 0}
    train(data, net={"layers": list(layers)}, train={"steps": 4, "batch_size": 3})
    return x, weights(), numbers(predict("x.npy", "--outputs", "it"), "it")


def same(found, expected):
    return found == pytest.approx(expected.reshape(len(found), -1), abs=2e-5)


def convolve(x, weight, bias, stride=1, padding="same"):
    kernel = weight.shape[2:]
    if padding == "same":
        x = np.pad(x, [(0, 0), *(((size - 1) // 2, size // 2) for size in kernel), (0, 0)])
    return np.einsum("nhwcij,fcij->nhwf", sliding_window_view(x, kernel, (1, 2))[:, ::stride, ::stride], weight) + bias


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


@pytest.mark.parametrize(("kernel", "stride", "padding"), [(3, 1, "valid"), ([2, 3], 2, "same"), (4, 1, "same")])
def test_convolutions(kernel, stride, padding):
    options = {"name": "it", "filters": 4, "strides": stride, "padding": padding}
    x, saved, found = outputs((7, 6, 3), {"conv2d": {**options, "kernel_size": kernel}})
    assert same(found, convolve(x, saved["it.weight"], saved["it.bias"], stride, padding))
    x, saved, found = outputs((7, 3), {"conv1d": {**options, "kernel_size": int(np.min(kernel))}})
    assert same(found, convolve(x[:, None], saved["it.weight"][:, :, None], saved["it.bias"], stride, padding))


@pytest.mark.parametrize(("kernel", "stride", "cut"), [(3, 2, None), (3, 2, 1), (4, 2, 1), (2, 1, 0), (1, 2, 0)])
def test_transposed_convolution(kernel, stride, cut):
    options = {"filters": 2, "kernel_size": kernel, "strides": stride, "padding": "valid" if cut is None else "same"}
    x, saved, found = outputs((3, 3, 4), {"conv2d_transpose": {"name": "it", **options}})
    whole = np.zeros((7, 12, 12, 2)) + saved["it.bias"]
    for row, column in np.ndindex(3, 3):
        patch = np.einsum("nc,cfij->nijf", x[:, row, column], saved["it.weight"])
        whole[:, row * stride : row * stride + kernel, column * stride : column * stride + kernel] += patch
    kept = slice(2 * stride + kernel) if cut is None else slice(cut, cut + 3 * stride)
    assert same(found, whole[:, kept, kept])


@pytest.mark.parametrize(("kind", "reduce"), [("max", np.max), ("average", np.mean)])
def test_pooling(kind, reduce):
    x, _, found = outputs((5, 4, 3), {f"{kind}_pooling2d": {"name": "it"}})
    assert same(found, reduce(x[:, :4].reshape(7, 2, 2, 2, 2, 3), (2, 4)))
    x, _, found = outputs((5, 3), {f"{kind}_pooling1d": {"name": "it", "pool_size": 3, "strides": 1}})
    assert same(found, reduce(sliding_window_view(x, 3, 1), -1))
    x, _, found = outputs((5, 4, 3), {f"global_{kind}_pooling": {"name": "it"}})
    assert same(found, reduce(x, (1, 2)))


@pytest.mark.parametrize(("kind", "reduce"), [("max", np.nanmax), ("average", np.nanmean)])
@pytest.mark.parametrize("size", [2, 3])
def test_poolings_padding_counts_for_nothing(kind, reduce, size):
    x, _, found = outputs(
        (5, 3), {f"{kind}_pooling1d": {"name": "it", "pool_size": size, "strides": 2, "padding": "same"}}
    )
    padded = np.pad(x, [(0, 0), ((size - 1) // 2, size // 2), (0, 0)], constant_values=np.nan)
    assert same(found, reduce(sliding_window_view(padded, size, 1)[:, ::2], -1))


def test_a_map_is_flattened_channel_by_channel():
    x, _, found = outputs((3, 4, 5), "channels_last", {"max_pooling2d": {"pool_size": 1}}, {"flatten": {"name": "it"}})
    assert same(found, x)


def test_batch_norm_predicts_from_its_statistics_and_dropout_does_nothing():
    x, saved, found = outputs((4, 4, 3), "dropout", {"batch_norm": {"name": "it"}})
    assert np.all(saved["it.running_mean"] != 0)
    normal = (x - saved["it.running_mean"]) / np.sqrt(saved["it.running_var"] + 1e-5)
    assert same(found, normal * saved["it.weight"] + saved["it.bias"])


def recur(kind, x, saved, name, level):
    weight_ih, weight_hh, bias_ih, bias_hh = (
        saved[f"{name}.{part}_l{level}"] for part in ("weight_ih", "weight_hh", "bias_ih", "bias_hh")
    )
    state = cell = np.zeros((len(x), weight_hh.shape[1]))
    states = []
    for step in x.swapaxes(0, 1):
        new, old = step @ weight_ih.T + bias_ih, state @ weight_hh.T + bias_hh
        if kind == "lstm":
            take, keep, value, give = np.split(new + old, 4, 1)
            cell = sigmoid(keep) * cell + sigmoid(take) * np.tanh(value)
            state = sigmoid(give) * np.tanh(cell)
        else:
            reset, keep, _ = np.split(sigmoid(new + old), 3, 1)
            state = keep * state + (1 - keep) * np.tanh(np.split(new, 3, 1)[2] + reset * np.split(old, 3, 1)[2])
        states.append(state)
    return np.stack(states, 1)


@pytest.mark.parametrize("kind", ["lstm", "gru"])
def test_stacked_recurrent_layers(kind):
    x, saved, found = outputs(
        (5, 2), {kind: {"name": "a", "units": 4}}, {kind: {"name": "it", "units": 3, "layers": 2}}
    )
    for name, level in [("a", 0), ("it", 0), ("it", 1)]:
        x = recur(kind, x, saved, name, level)
    assert same(found, x[:, -1])


@pytest.mark.parametrize(("filters", "stride"), [(3, 1), (5, 2)])
def test_a_residual_block_projects_its_input_only_where_the_shape_changes(filters, stride):
    inner = {"conv2d": {"name": "a", "filters": filters, "strides": stride, "padding": "same"}}
    x, saved, found = outputs((7, 6, 3), {"residual": {"name": "it", "layers": [inner], "activation": "relu"}})
    branch = convolve(x, saved["it.a.weight"], saved["it.a.bias"], stride)
    if stride > 1:
        x = convolve(x, saved["it.projection.weight"], saved["it.projection.bias"], stride)
    assert same(found, np.maximum(x + branch, 0))


def test_named_inputs_are_joined_and_an_unknown_category_embeds_as_zeros():
    layers = [
        {"embedding": {"name": "place", "input": "home", "units": 2}},
        {"flatten": {"name": "it", "input": ["mass", "place", "length"]}},
    ]
    train({"train": write_table("all.csv", insects()), "target": "kind", "transforms": []}, net={"layers": layers})
    write_table("new.csv", [["home", "length", "mass"], ["wood", 1, 2], ["moon", 3, 4]])
    expected = np.array([[2, *weights(checkpoint="best")["place.weight"][2], 1], [4, 0, 0, 3]])
    assert same(numbers(predict("new.csv", "--outputs", "it"), "it"), expected)


@pytest.mark.parametrize(("outer", "inner"), [({}, {"input": "home"}), ({"input": "home"}, {})])
def test_an_embedding_in_a_residual_block_is_given_ids(outer, inner):
    block = {"name": "block", "layers": [{"embedding": {"name": "place", "units": 2, **inner}}], **outer}
    train({"train": write_table("all.csv", insects()), "target": "kind"}, net={"layers": [{"residual": block}]})
    write_table("new.csv", [["home", "length", "mass"], ["wood", 1, 2]])
    found = numbers(predict("new.csv", "--outputs", "block.place"), "block.place")
    assert same(found, weights(checkpoint="best")["block.place.weight"][2:3])


def test_an_embedding_reads_a_sequence_of_ids():
    ids = np.random.default_rng(0).integers(0, 9, (300, 5))
    np.save("x.npy", ids)
    np.save("y.npy", (ids == 3).any(1))
    data = {"train": "x.npy", "labels": "y.npy", "test": 0.2, "transforms": "standardize"}
    net = {"layers": [{"embedding": {"units": 8}}, {"gru": {"units": 8}}]}
    assert train(data, net=net, train={"epochs": 10, "batch_size": 16})["metrics"]["accuracy"] > 0.95
    net["layers"][0]["embedding"]["count"] = 8
    assert "found the id 8; expected a whole number below 8" in refusal(data, net=net)


@pytest.mark.parametrize(
    ("layers", "cause"),
    [
        ([{"conv2d": {"filters": 1}}], "net.layers.0.conv2d: in layer 'conv2d_0', its input is [4]; expected [height"),
        ([{"conv1d": {"filters": 1, "kernel_size": 5}}], "its window of [5] is larger than its input, [4, 1]"),
        ([{"conv1d": {"filters": 1, "strides": [1, 2]}}], "its strides is [1, 2]"),
        ([{"reshape": {"shape": [3, 2]}}], "its input is [4], or 4 numbers; expected the 6 of [3, 2]"),
        ([{"reshape": {"shape": [1 << 28] * 3}}], "its output would be"),
        ([{"dense": {"units": 1, "input": "mas"}}], "net.layers.0.dense.input: found 'mas', which is no feature"),
        (["flatten", {"embedding": {"units": 2}}], "it needs a count"),
        ([{"residual": {"layers": [{"conv1d": {"filters": 2, "kernel_size": 2}}]}}], "the two cannot be added"),
        ([{"custom": {"use": "mine"}}], "no layer of its own named 'mine'"),
    ],
)
def test_shapes_that_do_not_fit_name_their_layer(layers, cause):
    assert cause in refusal({"train": write_table("all.csv", insects()), "target": "kind"}, net={"layers": layers})


def test_fused_says_what_it_cannot_run():
    data = {"train": write_table("all.csv", insects()), "target": "kind"}
    assert "cannot run the gru layer" in refusal(
        data, net={"layers": [{"gru": {"units": 2}}]}, run={"backend": "fused"}
    )
