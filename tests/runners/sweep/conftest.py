import pytest
from processes import leaves_no_process  # noqa: F401


@pytest.fixture(autouse=True)
def mpi_may_be_root(monkeypatch):
    for name in ("OMPI_ALLOW_RUN_AS_ROOT", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM"):
        monkeypatch.setenv(name, "1")
