"""`knurl env check`, with a faulty plugin for every check."""

import json

import pytest
from program import BUILD, knurl, knurl_json

PLUGIN = BUILD / "tests/nonconforming.so"
FAULTS = [
    ("reversed_bounds", "spaces", "bounds 300 to 255 at index 1"),
    ("no_rank", "spaces", "rank 0"),
    ("crash_in_create", "runs", "failed in open: its process was ended by signal 11"),
    ("crash", "runs", "failed in step: its process was ended by signal 11"),
    ("crash_in_destroy", "runs", "failed in close: its process was ended by signal 6"),
    ("hang", "runs", "failed in step: it gave no reply within 2 s"),
    ("failure", "runs", "failed in step: out of fuel"),
    ("overrun", "buffers", "past the end of `observations`"),
    ("underrun", "buffers", "before the start of `observations`"),
    ("wide_flags", "buffers", "past the end of `truncated`"),
    ("small_state", "buffers", "outside a copy's state, which has 8 bytes"),
    ("ignores_stride", "buffers", "outside a copy's state"),
    ("unwritten", "buffers", "left the observation unwritten at index 1"),
    ("unwritten_byte", "buffers", "left the observation unwritten at index 1"),
    ("unwritten_mask", "buffers", "left the mask unwritten at index 1"),
    ("reset_wrong_row", "buffers", "reset wrote the row of copy 0"),
    ("wrong_row_equal_episodes", "buffers", "reset wrote the row of copy 0"),
    ("nan", "finite", "an observation of nan at index 1"),
    ("infinite_reward", "finite", "a reward of inf"),
    ("out_of_bounds", "bounds", "256 at index 1, where its space has 0 to 255"),
    ("no_legal_action", "masks", "no legal action"),
    ("wide_mask", "masks", "holds 2"),
    ("ignores_seed", "seeds", "played again in the same copy"),
    ("seed_from_process", "seeds", "played in another process"),
    ("global_state", "copies", "played beside other copies"),
    ("hidden_state", "snapshots", "restored in another process"),
    ("pointer_in_state", "snapshots", ""),
]


def statuses_of(report):
    return {check["name"]: check["status"] for check in report["checks"]}


def test_the_sound_plugin_passes_every_check_and_each_has_a_fault():
    report = knurl_json("env", "check", PLUGIN)
    assert report["passed"]
    assert statuses_of(report) == {check: "passed" for _, check, _ in FAULTS}


@pytest.mark.parametrize(("fault", "name", "finding"), FAULTS)
def test_a_fault_is_found_by_its_own_check_alone(fault, name, finding):
    done = knurl("env", "check", PLUGIN, f"env.options.fault={fault}", "env.timeout_seconds=2", "--json", status=1)
    [failed] = [check for check in json.loads(done.stdout)["checks"] if check["status"] == "failed"]
    assert failed["name"] == name
    assert finding in failed["detail"]
    assert failed["fix"]


def test_what_a_crash_cut_short_has_not_passed():
    done = knurl("env", "check", PLUGIN, "env.options.fault=crash", status=1)
    assert [line.split()[1] for line in done.stdout.splitlines() if line.startswith("  ok")] == ["spaces"]
    assert "To fix:" in done.stdout


def test_global_state_is_sound_with_one_copy_a_process():
    assert (
        statuses_of(knurl_json("env", "check", PLUGIN, "env.options.fault=global_state_declared"))["copies"] == "passed"
    )


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["gone.so"], "does not exist"),
        ([BUILD / "tests/other_abi.so"], "ABI version 2"),
        ([PLUGIN, "env.options.fualt=1"], "did you mean 'fault'?"),
        (["FrozenLake-v1"], "use env.gym"),
        ([PLUGIN, "agent.gamma=1"], "expected a key under env"),
        ([PLUGIN, "--steps", "0"], "--steps: found 0"),
    ],
)
def test_a_users_mistake_is_no_finding(words, cause):
    done = knurl("env", "check", *words, status=2)
    assert cause in done.stderr
    assert done.stdout == ""
