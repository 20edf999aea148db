"""configs/resnet18.yaml, with timm's published weights, against PyTorch."""

from pathlib import Path

import huggingface_hub
import numpy as np
import pytest
import torch
from models import numbers, predict
from PIL import Image
from program import ROOT, TORCH, knurl_json, lack
from safetensors.torch import load_file
from sklearn.datasets import load_sample_image
from torch.nn import functional

pytestmark = TORCH
# The class of ImageNet that is nearest to the tower in china.jpg.
BELL_COTE = 442


@pytest.fixture
def published():
    try:
        return huggingface_hub.hf_hub_download("timm/resnet18.a1_in1k", "model.safetensors")
    except OSError as error:
        return lack(f"timm's weights, which could not be downloaded: {error}")


def pooled_by_pytorch(weights, files):
    def normed(x, conv, norm, stride):
        kernel = weights[f"{conv}.weight"]
        x = functional.conv2d(x, kernel, stride=stride, padding=kernel.shape[-1] // 2)
        return functional.batch_norm(
            x, *(weights[f"{norm}.{name}"] for name in ("running_mean", "running_var", "weight", "bias"))
        )

    x = torch.tensor(np.stack([Image.open(file) for file in files])) / 255
    x = (x - torch.tensor([0.485, 0.456, 0.406])) / torch.tensor([0.229, 0.224, 0.225])
    x = functional.max_pool2d(normed(x.permute(0, 3, 1, 2), "conv1", "bn1", 2).relu(), 3, 2, 1)
    for block in (f"layer{stage}.{place}" for stage in range(1, 5) for place in range(2)):
        shrinks = f"{block}.downsample.0.weight" in weights
        branch = normed(x, f"{block}.conv1", f"{block}.bn1", 2 if shrinks else 1).relu()
        shortcut = normed(x, f"{block}.downsample.0", f"{block}.downsample.1", 2) if shrinks else x
        x = (normed(branch, f"{block}.conv2", f"{block}.bn2", 1) + shortcut).relu()
    return x.mean((2, 3))


def test_it_has_pytorchs_features_on_photographs_and_learns_their_classes(published):
    for name in ("china", "flower"):
        Path("photos", name).mkdir(parents=True)
        for left in (106, 0, 213):
            part = Image.fromarray(load_sample_image(f"{name}.jpg")[:, left : left + 427])
            part.resize((224, 224)).save(f"photos/{name}/{left}.jpg")
    words = [ROOT / "configs/resnet18.yaml", "data.train=photos", f"net.init_from={published}", "run.threads=1"]
    words.append("data.validation=0")

    knurl_json("train", *words, "net.trainable=head", "train.steps=1", "--out", "run")
    rows = predict("photos", "--outputs", "file,pooled")
    files = [row["file"] for row in rows]
    weights = load_file(published)
    expected = pooled_by_pytorch(weights, [Path("photos", file) for file in files])
    # It shows that the net above is the one that these weights were trained in.
    logits = functional.linear(expected, weights["fc.weight"], weights["fc.bias"])
    assert logits[files.index("china/106.jpg")].softmax(0)[BELL_COTE] > 0.5
    assert np.abs(numbers(rows, "pooled") - expected.numpy()).max() < 1e-4

    assert knurl_json("train", *words, "--out", "tuned")["metrics"]["accuracy"] == 1
