"""The examples, which are written as Stable-Baselines3's guide writes them."""

import re
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

EXAMPLES = Path(__file__).parents[2] / "examples/python"
LEAST_RETURN = {
    "action_noise": -300,
    "callbacks": 450,
    "go_on": -300,
    "logs": 250,
    "masks": 2.3,
    "normalize": -130,
    "own_env": 0.9,
    "ppo": 450,
    "save_and_load": 0.9,
    "schedule": -300,
}


@pytest.mark.parametrize("script", sorted(EXAMPLES.glob("*.py")), ids=lambda file: file.stem)
def test_a_script_learns(script):
    output = subprocess.run([sys.executable, script], stdout=subprocess.PIPE, text=True, check=True).stdout
    assert float(output.split()[-1]) > LEAST_RETURN[script.stem]


def test_the_notebook_shows_a_bar_and_a_curve_for_each_kind_of_training():
    notebook = NotebookClient(nbformat.read(EXAMPLES / "notebook.ipynb", 4), timeout=120).execute()
    for cell in (cell for cell in notebook.cells if cell.cell_type == "code"):
        assert "100%" in str(cell.outputs)
        (curve,) = (
            shown["data"]["image/svg+xml"] for shown in cell.outputs if "image/svg+xml" in shown.get("data", {})
        )
        assert ">return<" in curve
        assert curve.count(",") > 10


@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_the_python_of_a_page_runs(page):
    blocks = re.findall(r"```python\n(.*?)```", (EXAMPLES.parents[1] / page).read_text(), re.DOTALL)
    assert blocks
    subprocess.run([sys.executable, "-c", "\n".join(blocks)], check=True)
