import secrets

import pytest
from processes import MARK, marked, wait_until


@pytest.fixture(autouse=True)
def leaves_no_process(monkeypatch):
    monkeypatch.setenv(MARK, secrets.token_hex())
    yield
    wait_until(lambda: not marked(), seconds=10)
