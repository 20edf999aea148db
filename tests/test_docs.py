import os
import re
from pathlib import Path

import pytest
from PIL import Image
from program import BUILD, ROOT, knurl, knurl_json, run

PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/**/*.md"))]


def test_the_reference_is_what_make_docs_writes():
    assert (ROOT / "docs/reference.md").read_text() == run(BUILD / "knurl_reference").stdout


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\(([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_readmes_config_solves_cartpole():
    [config] = re.findall(r"```yaml\n(.*?)```", PAGES[0].read_text(), re.DOTALL)
    Path("readme.yaml").write_text(config)
    assert knurl_json("train", "readme.yaml")["status"] == "reached_goal"


@pytest.mark.parametrize(
    ("page", "block"), [("README.md", 1), ("docs/sweeps.md", 0), ("docs/plugins.md", 0), ("docs/agents/pqn.md", 0)]
)
def test_a_pages_commands_run(page, block):
    for name, target in (("build", BUILD), ("configs", ROOT / "configs")):
        Path(name).symlink_to(target)
    commands = re.findall(r"```sh\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)[block].splitlines()
    script = "\n".join(line for line in commands if "knurl board" not in line)  # That serves until it is signalled.
    run("bash", "-ec", script, env={**os.environ, "PATH": f"{BUILD}/bin:{os.environ['PATH']}"})
    assert list(Path("runs").rglob("result.json"))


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
