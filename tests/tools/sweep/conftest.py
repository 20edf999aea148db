import pytest
from processes import leaves_no_process  # noqa: F401


@pytest.fixture(autouse=True)
def mpi_settings(monkeypatch, tmp_path_factory):
    # An mpirun that is killed leaves its shared memory.
    monkeypatch.setenv("OMPI_MCA_btl_sm_backing_directory", str(tmp_path_factory.getbasetemp()))
    for name in ("OMPI_ALLOW_RUN_AS_ROOT", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM"):
        monkeypatch.setenv(name, "1")
