"""The supervised configs and examples that Knurl ships."""

import gzip
import re
import struct
import sys
from pathlib import Path

import numpy as np
import pytest
from program import BUILD, ROOT, knurl, knurl_json, run


@pytest.mark.parametrize("seed", [1, 2])
@pytest.mark.parametrize(
    ("name", "metric", "most"), [("xor", "loss", 0.01), ("linear_regression", "rmse", 32), ("forecast", "rmse", 1.4)]
)
def test_those_that_need_no_download_learn(name, metric, most, seed):
    assert knurl_json("train", ROOT / f"configs/{name}.yaml", f"seed={seed}", "run.threads=1")["metrics"][metric] < most


@pytest.mark.parametrize(
    "name", ["configs/lenet", "configs/vgg", "configs/autoencoder", "configs/detector", "benchmarks/lenet"]
)
def test_those_for_pictures_run(name):
    images = Path("a-images-idx3-ubyte.gz")
    pixels = np.random.default_rng(0).integers(0, 256, (40, 28, 28), dtype=np.uint8).tobytes()
    images.write_bytes(gzip.compress(struct.pack(">4I", 0x803, 40, 28, 28) + pixels))
    Path("a-labels-idx1-ubyte.gz").write_bytes(gzip.compress(struct.pack(">2I", 0x801, 40) + bytes([0, 1] * 20)))
    run(sys.executable, ROOT / "examples/place_digits.py", images, "boxes")
    data = f"data.train={'boxes' if 'detector' in name else images}"
    result = knurl_json("train", ROOT / f"{name}.yaml", data, "data.test=0.2", "train.steps=2", "run.threads=1")
    assert result["metrics"]["rows"] == 8


def test_a_programs_own_parts_train_and_the_stock_program_says_that_it_lacks_them():
    coverage, bound = map(float, re.findall(r"-?\d+\.\d+", run(BUILD / "examples/custom_parts", "run").stdout))
    assert coverage == pytest.approx(0.9, abs=0.04)
    assert bound == pytest.approx(0.4, abs=0.1)
    assert "this program has no loss of its own named 'pinball'" in knurl("eval", "run", status=2).stderr


SHARED = ROOT.parent / "shared/data"


@pytest.mark.skipif(not SHARED.exists(), reason="there is no ../shared/data, with files that TensorFlow wrote")
@pytest.mark.parametrize(
    ("file", "settings", "shape"),
    [("mnist", "target: image_class, shape: [28, 28, 1]", 784), ("cifar10_train", "features: image", 3072)],
)
def test_files_that_tensorflow_wrote_are_read(file, settings, shape):
    data = f"data={{train: {SHARED}/tfrecord/{file}.tfrecord, {settings}}}"
    assert knurl_json("config", "check", ROOT / "configs/xor.yaml", data)["layers"][0]["inputs"] == shape
