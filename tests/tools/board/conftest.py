import shutil

import pytest
from program import require
from selenium import webdriver
from served import Board, serving


@pytest.fixture
def board(in_empty_folder):
    require(parts=["board"])
    with serving("runs") as address:
        yield Board(**address)


@pytest.fixture(scope="session")
def chromium():
    require("chromium", "chromedriver")
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    # It can resolve no name, so the page works with nothing from outside.
    flags = ["headless", "no-sandbox", "disable-dev-shm-usage", "no-proxy-server", "window-size=1280,1000"]
    for flag in [*flags, "host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]:
        options.add_argument(f"--{flag}")
    with webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver"))) as driver:
        yield driver


@pytest.fixture
def page(chromium, board):
    chromium.get_log("browser")
    yield chromium
    chromium.get("about:blank")
    assert [entry for entry in chromium.get_log("browser") if entry["source"] != "network"] == []
