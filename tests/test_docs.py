import re
from pathlib import Path

import pytest
from program import BUILD, ROOT, knurl_json, run

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]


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
