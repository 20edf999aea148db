import json
import signal
import time
from pathlib import Path

from program import knurl, knurl_json
from runs import AGENT, outcome_of, started, wait_for, write


def test_it_scores_checkpoints_while_they_are_replaced_and_changes_nothing():
    command = ["train", write(AGENT), "train.steps=40_000", "train.checkpoint_every_steps=100"]
    knurl(*command, "--out", "whole")
    with started("eval", "run", "--watch", "--json") as watcher:
        assert "Waiting" in watcher.stderr.readline()
        knurl(*command, "--out", "run")
        printed, log = watcher.communicate(timeout=60)
    assert (watcher.returncode, log) == (0, "")
    result = json.loads(printed)
    steps = [one["step"] for one in result.pop("evaluations")]
    assert len(steps) > 2
    assert steps == sorted(set(steps))
    assert result == knurl_json("eval", "run", "--checkpoint", "last")
    assert outcome_of("run") == outcome_of("whole")


def test_it_ends_with_a_trainer_that_is_killed_or_on_a_signal():
    with started("train", write(AGENT), "train.steps=1e9", "--out", "run") as trainer:
        wait_for(Path("run/checkpoints/best").exists, trainer)
        with (
            started("eval", "run", "--watch") as one,
            started("eval", "run", "--watch", "--checkpoint", "best") as other,
        ):
            assert "The last checkpoint" in one.stdout.readline()
            assert "The best checkpoint" in other.stdout.readline()
            one.send_signal(signal.SIGINT)
            assert one.wait(timeout=60) == 130
            trainer.kill()
            assert "ended before the run did" in other.communicate(timeout=60)[1]
            assert other.returncode == 0


def test_it_waits_for_a_run_that_is_about_to_resume():
    knurl("train", write(AGENT), "--out", "run")
    with started("eval", "run", "--watch", "--json") as watcher:
        time.sleep(0.2)
        knurl("train", "config.yaml", "train.steps=20_000", "--out", "run")
        assert json.loads(watcher.communicate(timeout=60)[0])["step"] == 20_000


def test_a_finished_run_is_scored_once():
    knurl("train", write(AGENT), "--out", "run")
    assert knurl("eval", "run", "--watch").stdout.count("checkpoint") == 1
