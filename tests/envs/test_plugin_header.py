"""Plugins that a user compiles from plugin.hpp, with no special flags."""

import ctypes
import os
from pathlib import Path

from program import ROOT, knurl, metrics_of, run

GAME = """
#include <knurl/envs/plugin.hpp>

struct Game {
  static constexpr const char* id = NAME;
  static constexpr int observation_size = 1;
  static constexpr int action_count = 2;
  static constexpr std::array option_names{NAME};
  explicit Game(const knurl::plugin::Options&) {}
  void reset(std::uint64_t) {}
  knurl::plugin::Outcome step(int) { return {}; }
  void observe(std::span<float> seen) const { seen[0] = 0; }
  bool is_legal(int) const { return true; }
};

const KnurlEnv* knurl_env_v1(std::uint32_t index) { return knurl::plugin::env_at<Game>(index); }
"""


class EnvStart(ctypes.Structure):
    _fields_ = (
        ("size", ctypes.c_uint32),
        ("id", ctypes.c_char_p),
        ("description", ctypes.c_char_p),
        ("option_names", ctypes.POINTER(ctypes.c_char_p)),
    )


def compile_game(name, source=GAME, status=0):
    Path("game.cpp").write_text(source)
    flags = ["-std=c++20", "-shared", "-fPIC", "-Wall", "-Werror", "-I", ROOT / "include", f'-DNAME="{name}"']
    return run(os.environ.get("CXX", "c++"), *flags, "game.cpp", "-o", f"{name}.so", status=status)


def test_two_plugins_with_a_class_of_the_same_name_stay_apart():
    for name in ("first", "second"):
        compile_game(name)
        env_at = ctypes.CDLL(f"./{name}.so").knurl_env_v1
        env_at.restype = ctypes.POINTER(EnvStart)
        env = env_at(0).contents
        assert (env.id.decode(), env.option_names[0].decode()) == (name, name)


def test_a_mask_that_is_not_const_does_not_compile():
    source = GAME.replace("is_legal(int) const", "is_legal(int)")
    assert "is_legal must be const" in compile_game("game", source, status=1).stderr


def test_a_game_logs_numbers_and_has_bounds(config):
    extras = """static constexpr std::array info_names{"fuel"};
  void write_info(std::span<float> info) { info[0] = 3; }
  std::array<std::pair<float, float>, 1> observation_bounds() const { return {{{1, 2}}}; }
  void reset"""
    compile_game("game", GAME.replace("void reset", extras))
    knurl("train", config, "env.plugin=game.so", "eval.max_episode_steps=2", "--out", "run")
    assert metrics_of("run")[0]["info/fuel"] == 3
    assert "where its space has 1 to 2" in knurl("env", "check", "game.so", status=1).stdout
