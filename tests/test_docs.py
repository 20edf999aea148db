import os
import re
import shutil
import sys
from pathlib import Path

import pytest
import yaml
from jsonschema import Draft202012Validator
from PIL import Image
from program import BUILD, ROOT, knurl, knurl_json, run

PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/**/*.md"))]
# A page may use what those before it made.
JOURNEYS = [
    ["README.md", "docs/first-agent.md", "docs/export.md", "docs/board.md", "docs/gym.md"],
    ["docs/plugins.md", "docs/environments.md"],
    *([f"docs/{name}.md"] for name in ("checkpoints", "config", "games", "job-shop", "supervised", "sweeps")),
    *([f"docs/agents/{name}.md"] for name in ("demonstrations", "dqn", "pqn", "ppo", "rainbow", "sac", "td3")),
    ["docs/agents/recurrent.md", "docs/agents/hindsight.md"],
]
NOT_RUN = {
    "docs/agents/ddqn.md": "minutes of training, which `make scores` does",
    "docs/building.md": "tests/packaging does the same",
    "docs/clusters.md": "tests/tools/sweep does the same, on clusters of its own",
    "docs/gpu.md": "it needs a GPU; tests/cuda does the same on its test devices",
    "docs/nets.md": "it needs the reader's own pictures",
    "docs/performance.md": "benchmarks",
    "docs/python.md": "tests/packaging builds the wheel, and tests/python runs the code",
    "docs/storage.md": "tests/runners/store does the same, on a store of its own",
    "docs/runs.md": "TensorBoard serves until it is signalled",
}
SERVES = re.compile(r"knurl board|env serve|env\.connect|--human")


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


def follow(*pages):
    """Runs their commands, but not those that serve or connect, beside the files that a reader would have saved."""
    for name, target in (
        ("build", BUILD),
        ("configs", ROOT / "configs"),
        ("examples", ROOT / "examples"),
        ("include", ROOT / "include"),
    ):
        Path(name).symlink_to(target)
    Path("pole.yaml").write_text(
        blocks("docs/first-agent.md", "yaml")[0 if "README.md" in pages else 1].replace("200_000", "4000")
    )
    Path("flats.yaml").write_text(blocks("docs/supervised.md", "yaml")[0])
    for name in ("flats.csv", "new_flats.csv"):
        shutil.copy(ROOT / "configs/data/flats.csv", name)
    demo = re.search(r"^run: build\n\t(.*)", (ROOT / "Makefile").read_text(), re.MULTILINE)[1]
    lines = [line for page in pages for block in blocks(page, "sh") for line in block.splitlines()]
    lines = [demo if line.startswith("make run") else line for line in lines if not line.startswith("make test")]
    script = "\n".join(line for line in lines if not SERVES.search(line))
    run("bash", "-exc", script, env={**os.environ, "PATH": f"{BUILD}/bin:{os.environ['PATH']}"})


def test_the_reference_is_what_make_docs_writes():
    assert (ROOT / "docs/reference.md").read_text() == run(BUILD / "knurl_reference").stdout


def test_the_readmes_chart_is_what_make_docs_draws():
    assert (ROOT / "docs/images/speed.svg").read_text() == run(sys.executable, ROOT / "scripts/speed_chart.py").stdout


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\(([^)#]+)", page.read_text())
    assert [target for target in targets if "://" not in target and not (page.parent / target).exists()] == []


@pytest.mark.parametrize("text", blocks("docs/first-agent.md", "yaml"), ids=["short", "long"])
def test_the_tutorials_configs_solve_cartpole(text):
    Path("pole.yaml").write_text(text)
    assert knurl_json("train", "pole.yaml")["status"] == "reached_goal"


def test_every_config_in_the_docs_fits_the_schema():
    validator = Draft202012Validator(knurl_json("config", "schema"))
    configs = [yaml.safe_load(block) for page in PAGES for block in blocks(page, "yaml")]
    assert len(configs) > 10
    assert [error.message for config in configs for error in validator.iter_errors(config)] == []


@pytest.mark.parametrize("pages", JOURNEYS, ids=lambda pages: pages[-1])
def test_a_pages_commands_run(pages):
    follow(*pages)
    assert list(Path("runs").rglob("result.json"))


def test_every_page_with_commands_is_run_or_says_why_not():
    having = {str(page.relative_to(ROOT)) for page in PAGES if blocks(page, "sh")}
    assert having == {page for pages in JOURNEYS for page in pages} | set(NOT_RUN)


def test_the_code_of_the_export_page_runs():
    knurl(
        "train",
        ROOT / "configs/cartpole.yaml",
        "net.layers=[dense: {units: 64}, dense: {units: 64}]",
        "train.steps=100",
        "--out",
        "runs/mine",
    )
    follow("docs/export.md")
    imports = "import numpy, onnxruntime, safetensors.torch; from torch import nn; from collections import OrderedDict"
    run(
        sys.executable, "-c", "\n".join([imports, *blocks("docs/export.md", "python"), "assert values.shape == (1, 2)"])
    )
    include, call = blocks("docs/export.md", "c")[0].split("\n\n")
    Path("use.c").write_text(f"{include}\nint main(void) {{ float observation[4] = {{0}}; {call} return action / 2; }}")
    run("cc", "-std=c99", "use.c", "-lm", "-o", "use")
    run("./use")


def test_the_code_of_the_library_page_compiles():
    given = "knurl::Array inputs, knurl::Array labels, knurl::Array new_inputs, knurl::Agent* agent"
    bodies = "".join(f"{{\n{code}}}\n" for code in blocks("docs/library.md", "cpp"))
    Path("page.cpp").write_text(f"#include <knurl/knurl.hpp>\nvoid page({given}) {{\n{bodies}}}\n")
    run(os.environ.get("CXX", "c++"), "-std=c++20", "-fsyntax-only", f"-I{ROOT}/include", "page.cpp")


def test_the_library_page_names_each_public_header():
    public = [str(file.relative_to(ROOT / "include/knurl")) for file in (ROOT / "include").rglob("*.h*")]
    named = re.findall(r"`([\w/]+\.h(?:pp)?)`", (ROOT / "docs/library.md").read_text().split("## What will keep")[1])
    assert sorted(named) == sorted(public)


def test_every_command_has_an_example_of_itself():
    commands = [[]]
    for words in commands:
        text = knurl(*words, "--help").stdout
        assert re.search(r"Example:\s+" + r"\s+".join(["knurl", *words]) + r"\s", text), words
        listed = re.split(r"(?i)\nsubcommands:", text)[1:]
        commands += [[*words, name] for part in listed for name in re.findall(r"^  ([a-z]+) ", part, re.MULTILINE)]
    assert ["env", "serve"] in commands


def test_the_drawing_code_of_the_plugins_page_draws(config):
    [drawing] = [code for code in (ROOT / "docs/plugins.md").read_text().split("```") if "picture_size" in code]
    knurl("env", "new", "game")
    game = Path("game/game.cpp").read_text().replace(" public:", " public:" + drawing.removeprefix("cpp"), 1)
    Path("game.cpp").write_text("#include <knurl/envs/canvas.hpp>\n" + game)
    run(os.environ.get("CXX", "c++"), "-std=c++20", "-shared", "-fPIC", "-Igame/include", "game.cpp", "-o", "game.so")
    knurl("env", "check", "game.so")
    knurl("train", config, "env.plugin=game.so", "--out", "run")
    knurl("play", "run", "--out", "a.gif")
    assert Image.open("a.gif").convert("RGB").getpixel((155, 105)) == (0, 114, 178)
