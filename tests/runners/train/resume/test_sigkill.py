"""KNURL_KILLS sets how many kills there are, over all cases."""

import math
import os
import random
import signal
import time
from pathlib import Path

import pytest
from program import BUILD, ROOT, knurl, knurl_json, require
from runs import AGENT, CONTROL, PICTURES, outcome_of, started, wait_for, write

EVERY_SO_OFTEN = {"train": {"steps": 2500, "checkpoint_every_steps": 90}, "eval": {"every_steps": 700, "episodes": 2}}
JOB_SHOP = f"env.plugin={BUILD}/examples/libjob_shop.so"
GAME = {
    **EVERY_SO_OFTEN,
    "env": {"id": "ConnectFour-v0", "copies": 3, "wrappers": ["normalize_observations", "stack_frames"]},
    "self_play": {"pool": 3},
}
CASES = {
    "fused": (AGENT, ["train.steps=6000"]),
    "workers": (AGENT, ["env.workers=2", "optimizer.type=rmsprop"]),
    "rainbow": (AGENT, ["agent.type=rainbow", "agent.distribution.v_max=100", "train.steps=1500"]),
    "torch": (AGENT, ["run.backend=torch"]),
    "ppo": (CONTROL, ["agent={type: ppo, rollout_steps: 25}", "train.steps=6000"]),
    "sac": (CONTROL, ["agent={type: sac, warmup_steps: 100, n_step: 2}", "memory={type: prioritized, capacity: 700}"]),
    "chosen": ({**EVERY_SO_OFTEN, "env": {"id": "CartPole-v1"}}, []),
    "job_shop": ({**EVERY_SO_OFTEN, "extends": str(ROOT / "examples/job_shop.yaml")}, [JOB_SHOP, "train.steps=5000"]),
    "lunar_lander": ({**EVERY_SO_OFTEN, "env": {"gym": "LunarLander-v3"}}, ["train.steps=1500"]),
    "recurrent": (CONTROL, ["agent={type: ppo, rollout_steps: 25}", "net.layers=[{lstm: {units: 5}}]"]),
    "hindsight": ({**EVERY_SO_OFTEN, "env": {"id": "BitFlip-v0", "copies": 3}}, []),
    "self_play": (GAME, ["agent={type: ppo, rollout_steps: 10}", "net.layers=[{gru: {units: 8}}]"]),
    "pettingzoo": (GAME, ["env={pettingzoo: 'pettingzoo.classic.tictactoe_v3:env'}", "agent={type: ddqn, n_step: 2}"]),
    "pictures": (PICTURES, []),
    "overlap": (AGENT, ["run.overlap=true", "env.wrappers=[{normalize_observations: {on_replay: true}}]"]),
    "streamed": (PICTURES, ["data.stream=always", "data.shuffle_buffer=20", "net.layers=[{dense: {units: 8}}]"]),
}
KILLS = math.ceil(int(os.environ.get("KNURL_KILLS", "90")) / len(CASES))


def is_saving(run):
    return any(Path(run).glob("checkpoints/*.partial"))


def kill_once(command, run, number, seconds, draw):
    """Returns whether it was killed before it ended, and whether that was during a save."""
    with started(*command, "--out", run) as trainer:
        if number % 6 == 5:
            time.sleep(draw.uniform(0, 0.02))  # As it starts.
        else:
            next((line for line in trainer.stderr if line.startswith("Back end")), None)
            time.sleep(draw.uniform(0, seconds / 3))
        if number % 3 == 0:
            wait_for(lambda: is_saving(run), trainer)
        trainer.kill()
        assert trainer.wait() in (0, -signal.SIGKILL), trainer.stderr.read()
        return trainer.returncode != 0, is_saving(run)


@pytest.mark.parametrize("case", CASES)
def test_a_run_that_is_killed_at_any_moment_ends_as_an_unbroken_one(case):
    if case == "torch":
        require(parts=["backend_torch"])
    if case == "lunar_lander":
        require(modules=["Box2D"])
    config, overrides = CASES[case]
    command = ["train", write(config), *overrides]
    seconds = knurl_json(*command, "--out", "whole")["train_seconds"]
    expected = outcome_of("whole")

    draw, kills, in_saves, runs = random.Random(0), 0, 0, 0
    while kills < KILLS or in_saves == 0:
        runs += 1
        assert runs < 20 * KILLS
        for _ in range(6):
            was_killed, was_saving = kill_once(command, f"run{runs}", kills, seconds, draw)
            kills, in_saves = kills + was_killed, in_saves + was_saving
            if not was_killed:
                break
        assert "warning" not in knurl(*command, "--out", f"run{runs}").stderr
        assert outcome_of(f"run{runs}") == expected
    print(f"{case}: {kills} kills of {runs} runs, {in_saves} during a save")
