"""The rules of docs/architecture.md about what may include what."""

import re

import pytest
from program import ROOT

SOURCE = ROOT / "src/knurl"
ROWS = {
    "core": 0,
    "envs": 1,
    "memories": 1,
    "explorations": 1,
    "nets": 1,
    "agents": 2,
    "supervised": 2,
    "runners": 3,
    "knurl.hpp": 4,
}
# Each outside library, and the places that may include it.
HOMES = {
    "fmt": "",
    "sys": "",
    "ATen": "nets/torch/",
    "c10": "nets/torch/",
    "torch": "nets/torch/",
    "hwy": "nets/fused/",
    "arpa": "envs/remote/",
    "boost": ("core/words.cpp", "envs/remote/", "supervised/readers/", "runners/show/"),
    "zmq.h": "envs/remote/",
    "zmq.hpp": "envs/remote/",
    "zmq_addon.hpp": "envs/remote/",
    "msgpack.hpp": "envs/remote/",
    "yaml-cpp": "runners/",
    "nlohmann": ("runners/", "supervised/"),
    "zlib.h": "supervised/readers/",
    "png.h": "supervised/readers/",
    "turbojpeg.h": "supervised/readers/",
    "archive.h": "supervised/download/",
    "curl": "supervised/download/",
    "openssl": "supervised/download/",
    "mpi.h": "runners/ranks/",
    "httplib.h": "runners/board/",
    "gif_lib.h": "runners/show/",
    "indicators": "runners/",
    "CLI": "runners/cli/",
}
SUFFIXES = {".c", ".cpp", ".h", ".hpp"}
FILES = {str(file.relative_to(SOURCE)): file.read_text() for file in SOURCE.rglob("*") if file.suffix in SUFFIXES}


def includes_in(text):
    return re.findall(r'^\s*#\s*include\s*["<](.+?)[">]', text, re.MULTILINE)


def is_allowed(file, include):
    library, slash, rest = include.partition("/")
    if not slash and library not in HOMES:
        return True
    if library != "knurl":
        return library in HOMES and file.startswith(HOMES[library])
    ours, theirs = file.split("/")[0], rest.split("/")[0]
    return ".." not in rest and (ours == theirs or ROWS[theirs] < ROWS[ours])


def public_headers():
    lists = re.findall(r"FILE_SET HEADERS BASE_DIRS \.\. FILES([^)]*)", (SOURCE / "CMakeLists.txt").read_text())
    return set(" ".join(lists).split())


@pytest.mark.parametrize(
    ("file", "include"),
    [
        ("core/array.cpp", "knurl/envs/env.hpp"),
        ("memories/memory.cpp", "knurl/nets/plan.hpp"),
        ("agents/dqn.cpp", "../runners/task.hpp"),
        ("nets/plan.cpp", "torch/torch.h"),
        ("runners/train.cpp", "hwy/highway.h"),
        ("envs/driver.cpp", "zmq.hpp"),
    ],
)
def test_the_rule_catches_a_wrong_include(file, include):
    assert not is_allowed(file, include)


def test_includes_point_only_to_earlier_rows():
    found = [(file, include) for file, text in FILES.items() for include in includes_in(text)]
    assert ("agents/dqn.cpp", "knurl/agents/dqn.hpp") in found
    assert [pair for pair in found if not is_allowed(*pair)] == []


def test_each_header_is_installed_or_marked_internal():
    unmarked = {file for file, text in FILES.items() if ".h" in file and not text.startswith("// Internal.")}
    assert unmarked == public_headers()


def test_public_headers_need_nothing_but_each_other_and_the_standard_library():
    needed = {include for file in public_headers() for include in includes_in(FILES[file]) if "/" in include}
    assert needed
    assert needed <= {f"knurl/{file}" for file in public_headers()}
