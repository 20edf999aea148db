"""The rules of docs/architecture.md about what may include what."""

import re

import pytest
from program import ROOT

# A file may include those of its own folder, and of folders in earlier rows.
ROWS = [
    ["core/"],
    ["envs/", "memories/", "explorations/", "nets/"],
    ["agents/", "supervised/"],
    ["runners/formats/"],
    ["runners/config/"],
    ["runners/store/"],
    ["runners/tasks/"],
    ["runners/export/", "runners/predict/", "runners/population/"],
    ["runners/train/"],
    ["tools/compare/", "tools/show/"],
    ["tools/sweep/", "tools/board/"],
    ["tools/cli/", "python/"],
]
ROW_OF = {folder: row for row, folders in enumerate(ROWS) for folder in folders}
# Each outside library, and the places that may include it.
HOMES = {
    "fmt/": "",
    "sys/": "",
    "ATen/": "nets/torch/",
    "c10/": "nets/torch/",
    "torch/": "nets/torch/",
    "hwy/": "nets/fused/",
    "xmmintrin.h": "nets/fused/",
    "cuda": "agents/cuda/",
    "Python.h": "python/",
    "nanobind/": "python/",
    "mujoco/": "envs/plugins/mujoco/",
    "arpa/": "envs/remote/",
    "netinet/": "envs/remote/",
    "poll.h": "envs/remote/",
    "boost/": ("core/words.cpp", "envs/remote/", "supervised/readers/", "tools/show/"),
    "zmq": "envs/remote/",
    "msgpack.hpp": "envs/remote/",
    "yaml-cpp/": "runners/config/",
    "nlohmann/": ("runners/", "supervised/"),
    "utf8proc.h": "core/text.cpp",
    "zlib.h": ("core/checksum.cpp", "supervised/readers/"),
    "png.h": "supervised/readers/",
    "libexif/": "supervised/readers/",
    "turbojpeg.h": "supervised/readers/",
    "example.pb.h": "supervised/readers/",
    "event.pb.h": "runners/store/tensorboard/",
    "graph.pb.h": "runners/export/onnx/",
    "archive": "supervised/download/",
    "curl/": "supervised/download/",
    "openssl/": "supervised/download/",
    "mpi.h": "runners/train/ranks/",
    "httplib.h": "tools/board/",
    "gif_lib.h": "tools/show/",
    "CLI/": "tools/cli/",
}
SYSTEM = re.compile(r"[a-z_]+|(dlfcn|fcntl|fnmatch|malloc|math|sched|std[a-z]+|string|sysexits|unistd)\.h")
SUFFIXES = {".c", ".cpp", ".cu", ".cuh", ".h", ".hpp"}
TOPS = {folder.split("/")[0] for folder in ROW_OF}


def files_under(top):
    found = (file for file in (ROOT / top).rglob("*") if file.suffix in SUFFIXES)
    return {str(file.relative_to(ROOT)): file.read_text() for file in found}


INTERNAL = {name: text for top in TOPS for name, text in files_under(top).items()}
PUBLIC = files_under("include")


def includes_in(text):
    return re.findall(r'^\s*#\s*include\s*["<](.+?)[">]', text, re.MULTILINE)


def folder_of(file):
    return next(folder for folder in ROW_OF if file.startswith(folder))


def is_allowed(file, include):
    if include.startswith("knurl/runners/"):
        return ROW_OF[folder_of(file)] >= ROW_OF["runners/formats/"]
    include = include.removeprefix("knurl/")
    if include.split("/")[0] in TOPS and ".." not in include:
        ours, theirs = folder_of(file), folder_of(include)
        return ours == theirs or ROW_OF[theirs] < ROW_OF[ours]
    homes = (homes for library, homes in HOMES.items() if include.startswith(library))
    return bool(SYSTEM.fullmatch(include)) or any(map(file.startswith, homes))


@pytest.mark.parametrize(
    ("file", "include"),
    [
        ("core/array.cpp", "envs/env.hpp"),
        ("core/array.cpp", "knurl/runners/run.hpp"),
        ("core/array.cpp", "cuda_runtime.h"),
        ("core/array.cpp", "Python.h"),
        ("core/array.cpp", "unheard_of.h"),
        ("memories/memory.cpp", "nets/plan.hpp"),
        ("agents/dqn.cpp", "../runners/tasks/task.hpp"),
        ("nets/plan.cpp", "torch/torch.h"),
        ("runners/config/config.cpp", "runners/store/run_folder.hpp"),
        ("runners/export/export.cpp", "runners/predict/predict.hpp"),
        ("runners/train/train.cpp", "tools/sweep/sweep.hpp"),
        ("runners/train/train.cpp", "hwy/highway.h"),
        ("tools/compare/tables.cpp", "tools/cli/output.hpp"),
        ("envs/driver.cpp", "zmq.hpp"),
    ],
)
def test_the_rule_catches_a_wrong_include(file, include):
    assert not is_allowed(file, include)


def test_includes_point_only_to_earlier_rows():
    found = [(file, include) for file, text in INTERNAL.items() for include in includes_in(text)]
    assert ("agents/dqn.cpp", "agents/dqn.hpp") in found
    assert [pair for pair in found if not is_allowed(*pair)] == []


def test_public_headers_need_nothing_but_each_other_and_the_standard_library():
    needed = {include for text in PUBLIC.values() for include in includes_in(text) if not SYSTEM.fullmatch(include)}
    assert needed
    needed.remove("cuda_runtime.h")  # Only for a plugin that is built with CUDA.
    assert {f"include/{include}" for include in needed} <= PUBLIC.keys()
