"""What pip calls to build the package: scikit-build-core, and then auditwheel, which adds the libraries it needs."""

import os
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

from scikit_build_core import build
from scikit_build_core.build import build_sdist as build_sdist
from scikit_build_core.build import get_requires_for_build_sdist as get_requires_for_build_sdist
from scikit_build_core.build import get_requires_for_build_wheel as get_requires_for_build_wheel
from scikit_build_core.build import prepare_metadata_for_build_wheel as prepare_metadata_for_build_wheel

ENV = Path(__file__).resolve().parent.parent / ".env"
COMPILER = ENV / "wheel/bin"


def use_env() -> None:
    """The libraries in .env/, with a compiler whose output runs on older systems."""
    subprocess.run(["make", ".env/wheel-ready"], check=True)
    os.environ["CC"], os.environ["CXX"] = (str(next(COMPILER.glob(f"*-linux-gnu-{name}"))) for name in ("gcc", "g++"))
    os.environ["CMAKE_PREFIX_PATH"] = str(ENV)
    os.environ["LDFLAGS"] = shlex.quote(f"-Wl,-rpath-link,{ENV / 'lib'}")
    # The shared libarchive would bring 2 MB of libraries, for formats that Knurl does not read.
    needs = shlex.join(["-Wl,--as-needed", *(str(ENV / f"lib/lib{name}.so") for name in ("z", "iconv"))])
    static = [f"-DLibArchive_LIBRARY={ENV / 'lib/libarchive.a'}", f"-DCMAKE_CXX_STANDARD_LIBRARIES={needs}"]
    os.environ["CMAKE_ARGS"] = shlex.join(static)
    os.environ["CMAKE_CXX_COMPILER_LAUNCHER"] = str(ENV / "bin/ccache")
    os.environ["PATH"] += os.pathsep + str(ENV / "bin")


def build_wheel(
    wheel_directory: str,
    config_settings: dict[str, str | list[str]] | None = None,
    metadata_directory: str | None = None,
) -> str:
    if subprocess.run(["scripts/find-conda.sh"], capture_output=True, check=True).stdout.strip():
        use_env()
    with tempfile.TemporaryDirectory() as folder:
        plain = Path(folder, build.build_wheel(folder, config_settings))
        # LibTorch comes from the user's PyTorch.
        excluded = ["--exclude", "libtorch*", "--exclude", "libc10*"]
        repaired = Path(folder, "repaired")
        subprocess.run([sys.executable, "-m", "auditwheel", "repair", *excluded, "-w", repaired, plain], check=True)
        (wheel,) = repaired.iterdir()
        Path(wheel_directory, wheel.name).write_bytes(wheel.read_bytes())
    return wheel.name
