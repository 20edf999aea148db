"""How soon the board is of use in Chromium, with many runs or a long one, and what watching costs a run."""

import json
import shutil
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from measure import KNURL, ROOT, run_process
from selenium import webdriver

SMALL = ROOT / "benchmarks/small.yaml"
DRAWN = "return document.querySelector('polyline') !== null"


@contextmanager
def board(folder: Path) -> Iterator[str]:
    with subprocess.Popen([KNURL, "board", folder, "--port=0", "--json"], stdout=subprocess.PIPE) as server:
        try:
            assert server.stdout
            yield json.loads(server.stdout.readline())["url"]
        finally:
            server.terminate()


def seconds_to_draw(page: webdriver.Chrome, folder: Path) -> float:
    """With a new board, which has read nothing yet."""
    with board(folder) as url:
        began = time.perf_counter()
        page.get(url)
        while not page.execute_script(DRAWN):
            time.sleep(0.01)
        seconds = time.perf_counter() - began
        page.get("about:blank")
        return seconds


def fill(many: Path, long: Path) -> None:
    matrix = "matrix={agent.gamma: {linspace: {from: 0.9, to: 0.99, count: 10}}, seed: {range: 100}}"
    brief = ["train={steps: 1200, summary_every_steps: 20}", "eval.every_steps=100"]
    run_process([KNURL, "sweep", SMALL, matrix, *brief, "--out", many, "--json", "-q"])
    brief = ["train={steps: 1e6, summary_every_steps: 1, tensorboard: false}", "agent.learn_every_steps=100"]
    run_process([KNURL, "train", SMALL, *brief, "--out", long, "--json", "-q"])


def slowdowns(page: webdriver.Chrome, folder: Path) -> list[float]:
    """The two take turns to go first, and the browser has settled before each."""
    command: list[str | Path] = [KNURL, "train", SMALL, "--restart", "--json", "-q", "--out", folder / "small"]
    run_process(command)
    ratios = []
    with board(folder) as url:
        for turn in range(25):
            seconds = {}
            for address in (url, "about:blank")[:: 1 if turn % 2 else -1]:
                page.get(address)
                time.sleep(0.5)
                seconds[address] = run_process(command)[1]
                assert page.execute_script(DRAWN) == (address == url)
            ratios.append(seconds[url] / seconds["about:blank"])
            page.get("about:blank")
    return ratios


def report(name: str, figures: list[float]) -> None:
    print(f"{name}: {statistics.median(figures):.3f}, from {min(figures):.3f} to {max(figures):.3f}", flush=True)


def main() -> None:
    options = webdriver.ChromeOptions()
    for flag in ("--headless", "--no-sandbox", "--disable-dev-shm-usage", "--window-size=1280,1000"):
        options.add_argument(flag)
    service = webdriver.ChromeService(shutil.which("chromedriver"))
    with tempfile.TemporaryDirectory() as name, webdriver.Chrome(options, service) as page:
        many, long, live = (Path(name, part) for part in ("many", "long", "live"))
        fill(many, long)
        report("Seconds with 1,000 runs", [seconds_to_draw(page, many) for _ in range(5)])
        report("Seconds with a million lines", [seconds_to_draw(page, long) for _ in range(5)])
        report("Times as long when watched", slowdowns(page, live))


if __name__ == "__main__":
    main()
