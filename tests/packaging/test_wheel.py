"""The wheel, in a new virtual environment that knows nothing of the checkout."""

import importlib.util
import json
import re
import sys
import zipfile
from pathlib import Path

from program import ROOT, lack, run

BARE = {"PATH": "/usr/bin:/bin"}
SCRIPT = """
import sys, knurl
model = knurl.PPO("MlpPolicy", "CartPole-v1", seed=0, tensorboard_log="logs").learn(30_000)
model.export("policy.onnx")
assert knurl.evaluate_policy(model, model.get_env())[0] > 300
assert "torch" not in sys.modules
print(open("/proc/self/maps").read())
"""
ON_TORCH = {"env": {"id": "CartPole-v1"}, "train": {"steps": 1100}, "run": {"backend": "torch"}}


def test_the_wheel_stands_alone():
    if not (ROOT / ".env/conda-meta").exists():
        lack("conda-forge's compiler")
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", "dist", ROOT)
    (wheel,) = Path("dist").iterdir()
    assert wheel.stat().st_size < 30e6
    assert "knurl/py.typed" in zipfile.ZipFile(wheel).namelist()
    run(sys.executable, "-m", "venv", "venv")
    run("venv/bin/pip", "install", wheel)

    loaded = re.findall(r"/\S+\.so\S*", run("venv/bin/python", "-c", SCRIPT, env=BARE).stdout)
    # The interpreter is .env/'s, and brings its own libraries.
    assert all("/venv/" in file for file in loaded if re.search("knurl|yaml-cpp|zmq|protobuf|hwy|fmt", Path(file).name))
    config = ROOT / "configs/cartpole.yaml"
    assert "Reached the goal" in run("venv/bin/knurl", "train", config, "--out", "plugin", env=BARE).stdout
    run("venv/bin/knurl", "train", config, "env={gym: CartPole-v1}", "train.steps=500", "--out", "gym", env=BARE)

    Path("torch.yaml").write_text(json.dumps(ON_TORCH))
    assert "pip install 'torch==" in run("venv/bin/knurl", "train", "torch.yaml", env=BARE, status=2).stderr
    (packages,) = Path("venv/lib").glob("python3.*/site-packages")
    (packages / "torch").symlink_to(Path(importlib.util.find_spec("torch").origin).parent)
    its_runtime = BARE | {"LD_LIBRARY_PATH": str(ROOT / ".env/lib")}  # This PyTorch is conda-forge's.
    assert "Back end: torch" in run("venv/bin/knurl", "train", "torch.yaml", env=its_runtime).stderr
