"""Each way of getting Knurl, used from outside the checkout with no environment active."""

import json
import os
import re
import shutil
import sys
from pathlib import Path

import pytest
from program import BUILD, ROOT, run

CONFIG = "share/knurl/configs/cartpole.yaml"
BARE = {"PATH": "/usr/bin:/bin"}
HEADERS = ["knurl.hpp", "agents/agent.hpp", "envs/plugin.h", "envs/plugin.hpp", "envs/canvas.hpp"]


def cached(name):
    found = re.search(rf"^{name}:\w+=(.*)$", (BUILD / "CMakeCache.txt").read_text(), re.MULTILINE)
    return found[1] if found else ""


def build_examples(*settings):
    """With the system's compiler. Each header that the docs name must also compile alone."""
    for number, header in enumerate(HEADERS):
        Path(f"project/header_{number}.cpp").write_text(f"#include <knurl/{header}>\n")
    with Path("project/CMakeLists.txt").open("a") as lists:
        lists.write("file(GLOB headers header_*.cpp)\ntarget_sources(own_loop PRIVATE ${headers})\n")
    tools = ["-GNinja", f"-DCMAKE_MAKE_PROGRAM={cached('CMAKE_MAKE_PROGRAM')}"]
    tools += [f"-DCMAKE_CXX_COMPILER_LAUNCHER={shutil.which('ccache') or ''}"]
    user = {**os.environ, **BARE, "CCACHE_BASEDIR": str(Path.cwd())}
    run(cached("CMAKE_COMMAND"), "-S", "project", "-B", "built", *tools, *settings, env=user)
    run(cached("CMAKE_COMMAND"), "--build", "built", env=user)
    assert "Mean return" in run("built/experiment", env=BARE).stdout
    assert "the room settles" in run("built/own_loop", env=BARE).stdout


@pytest.fixture(scope="module")
def unpacked(tmp_path_factory):
    folder = tmp_path_factory.mktemp("with space")
    quickly = ["-D", "CPACK_ARCHIVE_COMPRESSION_LEVEL=1"]
    run(cached("CMAKE_CPACK_COMMAND"), "--config", BUILD / "CPackConfig.cmake", "-B", folder / "packed", *quickly)
    [archive] = folder.glob("packed/*.tar.gz")
    run("tar", "-xf", archive, "-C", folder)
    shutil.rmtree(folder / "packed")
    yield next(folder.glob("knurl-*"))
    shutil.rmtree(folder)


@pytest.mark.parametrize("backend", ["fused", "torch"])
def test_the_archive_trains_with_only_its_own_and_the_systems_libraries(unpacked, backend):
    command = [unpacked / "bin/knurl", "train", unpacked / CONFIG, f"run.backend={backend}", "--json"]
    done = run(*command, env={**BARE, "LD_DEBUG": "libs"})
    assert json.loads(done.stdout).items() >= {"backend": backend, "status": "reached_goal"}.items()
    loaded = re.findall(r"calling init: (.+)", done.stderr)
    assert any("cartpole" in library for library in loaded)
    assert [library for library in loaded if not library.startswith((str(unpacked), "/lib", "/usr/lib"))] == []


def use_environments(program, *settings):
    """Each of these needs a part that lies beside the library."""
    run(program, "env", "check", "gym:Blackjack-v1", "--steps", "20", *settings, env=BARE)
    run(program, "env", "new", "game", "--lang", "cpp", env=BARE)
    run("c++", "-std=c++20", "-shared", "-fPIC", "-Igame/include", "game/game.cpp", "-o", "game.so", env=BARE)
    run(program, "env", "check", "game.so", env=BARE)


def test_the_archive_writes_checks_and_serves_environments(unpacked):
    use_environments(unpacked / "bin/knurl", f"env.python={sys.executable}")
    assert not (unpacked / "lib/knurl/python/interpreter").exists()


def test_find_package_finds_the_archive(unpacked):
    shutil.copytree(unpacked / "share/knurl/examples", "project")
    build_examples(f"-DCMAKE_PREFIX_PATH={unpacked}")


def test_an_installation_trains_and_find_package_finds_it():
    prefix = Path("prefix").resolve()
    run(cached("CMAKE_COMMAND"), "--install", BUILD, "--prefix", prefix)
    run(prefix / "bin/knurl", "train", prefix / CONFIG, "run.backend=torch", "train.steps=1500", env=BARE)
    use_environments(prefix / "bin/knurl")
    shutil.copytree(prefix / "share/knurl/examples", "project")
    build_examples(f"-DCMAKE_PREFIX_PATH={prefix}")


def test_fetch_content_builds_knurl_from_a_git_url():
    """It fetches the last commit, not the working tree."""
    shutil.copytree(ROOT / "examples", "project")
    commit = run("git", "-C", ROOT, "rev-parse", "HEAD").stdout.strip()
    fetch = f"""include(FetchContent)
  FetchContent_Declare(knurl GIT_REPOSITORY "{ROOT.as_uri()}" GIT_TAG {commit})
  FetchContent_MakeAvailable(knurl)
  foreach(part remote supervised runners) # The examples spend little time in these, and they compile much sooner.
    target_compile_options(knurl_${{part}} PRIVATE -O0)
  endforeach()"""
    lists = Path("project/CMakeLists.txt")
    lists.write_text(lists.read_text().replace("find_package(knurl REQUIRED)", fetch))
    build_examples(f"-DCMAKE_PREFIX_PATH={cached('CMAKE_PREFIX_PATH')}", f"-DGIT_EXECUTABLE={shutil.which('git')}")
    assert Path("built/_deps/knurl-build/lib/libknurl.so").exists()
