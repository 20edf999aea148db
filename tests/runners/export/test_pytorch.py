import json
from collections import OrderedDict

import numpy as np
import pytest
import torch
from exported import agrees
from models import insects, numbers, predict, refusal, train, write_table
from program import knurl
from safetensors import safe_open
from safetensors.torch import load_file, save_file
from torch import nn

DATA = {"train": "x.npy", "labels": "y.npy", "validation": 0}
UNTRAINED = {"train": {"steps": 1}, "optimizer": {"learning_rate": 0}}


def arrays(*shape):
    x = np.random.default_rng(0).normal(size=(9, *shape)).astype("f4")
    np.save("x.npy", x)
    np.save("y.npy", x.reshape(9, -1)[:, :2])
    return torch.from_numpy(x)


def test_pytorch_loads_the_weights_strictly_and_agrees():
    x = arrays(6, 5, 2)
    layers = [{"conv2d": {"filters": 3, "name": "conv"}}, {"batch_norm": {"name": "norm", "activation": "relu"}}]
    train(DATA, "regressor", net={"layers": layers})
    knurl("export", "run", "--format", "safetensors", "--out", "net.safetensors")
    parts = {"conv": nn.Conv2d(2, 3, 3), "norm": nn.BatchNorm2d(3), "relu": nn.ReLU(), "flat": nn.Flatten()}
    net = nn.Sequential(OrderedDict(**parts, head=nn.Linear(36, 2))).eval()
    net.load_state_dict(load_file("net.safetensors"))
    assert agrees(net(x.permute(0, 3, 1, 2)).detach().numpy(), numbers(predict("x.npy"), "prediction"))


def test_the_file_carries_statistics_and_vocabularies_and_no_path(tmp_path):
    rows = insects()
    train({"train": write_table("a.csv", rows), "target": "kind", "validation": 0, "transforms": ["standardize"]})
    knurl("export", "run", "--out", "net.safetensors")
    metadata = safe_open("net.safetensors", "pt").metadata()
    fields = {field["name"]: field for field in json.loads(metadata["knurl.data"])["fields"]}
    assert fields["mass"]["mean"] == pytest.approx([np.mean([float(row[1]) for row in rows[1:]])])
    assert fields["kind"]["values"] == ["ant", "bee", "cricket"]
    assert json.loads(metadata["knurl.config"])["net"]["layers"][0]["dense"]["activation"] == "relu"
    assert str(tmp_path) not in str(metadata)


@pytest.mark.parametrize("kind", [torch.float32, torch.float64, torch.float16, torch.bfloat16])
def test_a_sequential_from_pytorch_starts_a_run(kind):
    x = arrays(5)
    torch.manual_seed(0)
    net = nn.Sequential(nn.Linear(5, 4, bias=False), nn.BatchNorm1d(4), *[nn.Tanh()] * 9, nn.Linear(4, 2))
    net(x)
    net[0].weight.data[0, 0] = 1e-6  # Subnormal in 16 bits.
    save_file(net.to(kind).state_dict(), "net.safetensors")
    layers = [{"dense": {"units": 4}}, {"batch_norm": {"activation": "tanh"}}]
    train(DATA, "regressor", net={"layers": layers, "init_from": "net.safetensors", "trainable": "head"}, **UNTRAINED)
    net = net.float().eval()
    assert agrees(numbers(predict("x.npy"), "prediction"), net[11](net[:3](x)).detach().numpy())
    assert torch.equal(load_file("run/checkpoints/last/model.safetensors")["dense_0.weight"], net[0].weight)


def test_other_names_are_renamed():
    x = arrays(5)
    net = nn.Sequential(OrderedDict(fc=nn.Linear(5, 4), out=nn.Linear(4, 2)))
    save_file(net.state_dict(), "net.safetensors")
    options = {"layers": [{"dense": {"units": 4}}], "init_from": "net.safetensors"}
    assert "net.rename" in refusal(DATA, "regressor", net=options)
    assert "did you mean 'out'" in refusal(DATA, "regressor", net={**options, "rename": {"outs": "head"}})
    assert "no layer" in refusal(DATA, "regressor", net={**options, "rename": {"out": "tail"}})
    train(DATA, "regressor", net={**options, "rename": {"fc": "dense_0", "out": "head"}}, **UNTRAINED)
    assert agrees(numbers(predict("x.npy"), "prediction"), net(x).detach().numpy())


def test_the_order_of_nested_layers_is_not_guessed():
    arrays(4)
    save_file(
        nn.Sequential(nn.Sequential(nn.Tanh(), nn.Tanh(), nn.Linear(4, 4)), nn.Linear(4, 4)).state_dict(),
        "net.safetensors",
    )
    net = {"layers": [{"dense": {"units": 4}}] * 2, "init_from": "net.safetensors"}
    assert "net.rename" in refusal(DATA, "regressor", net=net)


def test_a_recurrent_layer_with_no_bias():
    x = arrays(3, 2)
    net = nn.ModuleDict({"gru_0": nn.GRU(2, 4, bias=False, batch_first=True), "head": nn.Linear(4, 2)})
    save_file(net.state_dict(), "net.safetensors")
    train(DATA, "regressor", net={"layers": [{"gru": {"units": 4}}], "init_from": "net.safetensors"}, **UNTRAINED)
    assert agrees(numbers(predict("x.npy"), "prediction"), net["head"](net["gru_0"](x)[0][:, -1]).detach().numpy())
