import json
import shutil
import signal
from pathlib import Path

import pytest
from models import insects, write_config, write_table
from program import BUILD, FAULTY_PLUGIN, GAMES, STORED, contents_of, knurl, knurl_json, metrics_of, weights_of
from runs import AGENT, outcome_of, started, step_of, wait_for, write
from safetensors.numpy import load_file


@pytest.fixture
def train():
    write(AGENT)
    return lambda *words, out="run", **options: knurl("train", "config.yaml", *words, "--out", out, **options).stderr


def test_a_budget_raised_five_times_gives_the_weights_of_one_run(train):
    train(out="whole")
    for steps in (4, 333, 700, 1001, 2222):
        train(f"train.steps={steps}")
    assert "Changed train.steps: 2222 -> 3000" in train()
    assert weights_of("run") == weights_of("whole")
    steps = [line["step"] for line in metrics_of("run")]
    assert steps == sorted(set(steps))


@pytest.mark.parametrize("overrides", [[], ["env.workers=2"], ["eval.episodes=400", "train.steps=1500"]])
def test_signals_change_nothing_even_in_an_evaluation(train, overrides):
    overrides = ["train.steps=12000", *overrides]
    train(*overrides, out="whole")
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGINT):
        log = Path("run/metrics.jsonl")
        size = log.stat().st_size if log.exists() else 0
        with started("train", "config.yaml", *overrides, "train.checkpoint_every_steps=0", "--out", "run") as trainer:
            wait_for(lambda log=log, size=size: log.exists() and log.stat().st_size > size + 200, trainer)
            trainer.send_signal(number)
            assert trainer.wait() == 128 + number
    train(*overrides)
    assert outcome_of("run") == outcome_of("whole")


@pytest.mark.parametrize(
    ("ending", "status", "key"),
    [
        ("comment=a", "finished", "budget"),
        ("train.stop_at=5", "reached_goal", "train.stop_at"),
        ("train={steps: 3000, patience: 1, min_improvement: 1000}", "stopped_early", "train.patience"),
    ],
)
def test_a_run_that_has_ended_stays_as_it_is(train, ending, status, key):
    train(ending)
    before = outcome_of("run")
    assert before["result"]["status"] == status
    assert key in train(ending).split("It has already ended")[1]
    assert outcome_of("run") == before
    train(ending, "train.steps=3200")
    assert (step_of("run") == 3200) == (status == "finished")
    train("train.steps=3400")
    assert step_of("run") == 3400


def test_a_change_is_applied_and_logged(train):
    train("train.steps=1000")
    log = train("optimizer.learning_rate=0", "exploration.epsilon=0.5", "train.steps=1100")
    assert "Changed optimizer.learning_rate: {" in log
    assert metrics_of("run")[-1].items() >= {"learning_rate": 0, "epsilon": 0.5}.items()
    before, now = (load_file(f"run/checkpoints/{name}/model.safetensors") for name in ("last.previous", "last"))
    assert (before["head.weight"] == now["head.weight"]).all()
    assert "epsilon: 0.5" in Path("run/config.yaml").read_text()


@pytest.mark.parametrize(
    ("override", "difference"),
    [
        ("seed=1", "seed: 0 -> 1"),
        ("agent.gamma=0.5", "agent.gamma: 0.99 -> 0.5"),
        ("net.layers.1.dense.activation=tanh", 'net.layers.1.dense.activation: "relu" -> "tanh"'),
        ("optimizer.type=adamw", 'optimizer.type: "adam" -> "adamw"'),
        ("env.options.length=1", "env.options.length: null -> 1"),
        ("env.copies=2", "env.copies: 4 -> 2"),
        ("memory.capacity=9", "memory.capacity: 700 -> 9"),
    ],
)
def test_any_other_change_is_refused_with_the_difference(train, override, difference):
    train("train.steps=200")
    before = contents_of("run")
    assert difference in train(override, status=2)
    assert contents_of("run") == before


def test_a_change_that_no_step_would_feel_is_refused(train):
    train("train.steps=200")
    before = contents_of("run")
    assert "has ended" in train("train.steps=200", "optimizer.learning_rate=0.5", status=2)
    assert contents_of("run") == before


def test_a_budget_below_what_was_trained_is_refused(train):
    train("train.steps=202")
    before = contents_of("run")
    assert "has trained 204 steps, past this budget of 200" in train("train.steps=200", status=2)
    assert contents_of("run") == before
    assert "already ended" in train("train.steps=201")  # The four copies would have taken it to 204 too.


def test_a_run_goes_on_from_its_folder_alone(train):
    train(out="whole")
    train("train.steps=200")
    knurl("train", "run", "train.steps=3000")
    assert weights_of("run") == weights_of("whole")


def test_another_metric_does_not_restart_a_run_that_stopped_early():
    data = {"train": write_table("a.csv", insects()), "target": "kind"}
    command = ["train", write_config(data), "train={epochs: 50, patience: 2, min_improvement: 1e9}", "--out", "run"]
    steps = knurl_json(*command)["steps"]
    again = knurl_json(*command, "metrics=[accuracy, f1]")
    assert (again["steps"], again["status"]) == (steps, "stopped_early")
    assert "f1" in again["metrics"]


def test_an_edit_of_the_runs_own_config_is_a_change_too(train):
    train("train.steps=200")
    own = Path("run/config.yaml")
    own.write_text(own.read_text().replace("gamma: 0.99", "gamma: 0.9"))
    assert "agent.gamma: 0.99 -> 0.9" in knurl("train", own, "--out", "run", status=2).stderr


def test_the_best_is_scored_again_when_scores_change(train):
    train()
    assert step_of("run", "best") <= 3000
    assert "checkpoint's mean_return is 2" in train("eval.max_episode_steps=2", "train.steps=3250")
    assert step_of("run", "best") == 3252  # On the old scale it could never have won.
    assert "best.unused" in train("eval.every_steps=0", "train.steps=3300")
    assert knurl_json("eval", "run")["checkpoint"] == "last"


def test_a_best_from_after_the_checkpoint_is_taken_back(train):
    train("train.steps=500")
    shutil.copytree("run/checkpoints", "early")
    best = Path("run/checkpoints/best/model.safetensors").read_bytes()
    train()
    assert step_of("run", "best") > 500
    for name in ("last", "replay"):
        shutil.rmtree(f"run/checkpoints/{name}")
        shutil.copytree(f"early/{name}", f"run/checkpoints/{name}")
    with Path("run/metrics.jsonl").open("a") as log:
        log.write('{"step": 30')
    train("train.steps=500")
    assert Path("run/checkpoints/best/model.safetensors").read_bytes() == best
    assert metrics_of("run")[-1]["step"] == 500


def test_a_run_can_be_moved_and_change_its_back_end_and_workers(train):
    train(out="whole")
    train("train.steps=1000", out="here/run")
    Path("here").rename("there")
    assert "Changed env.workers: null -> 2" in train("env.workers=2", out="there/run")
    assert weights_of("there/run") == weights_of("whole")


def test_an_environment_that_remembers_past_episodes_starts_new_episodes_and_keeps_all_else():
    write({**AGENT, "env": {"gym": f"{GAMES}:Counted"}, "eval": {"every_steps": 0, "episodes": 1}})
    knurl("train", "config.yaml", "train.steps=201", "--out", "run")
    assert load_file("run/checkpoints/last/state.safetensors")["agent.memory.windows.waiting"].sum() > 0
    log = knurl("train", "config.yaml", "train.steps=400", "--out", "run").stderr
    assert "did not repeat its open episodes from their seeds and actions, so it starts new episodes" in log
    assert metrics_of("run")[-1]["updates"] == 100

    # Observations count episodes, from 1 again in the new process.
    rows = load_file(max(Path("run/checkpoints/replay").iterdir(), key=lambda file: file.stat().st_size))
    assert len(rows["actions"]) >= 398
    assert (rows["observations"] == rows["next_observations"]).all()


def test_a_run_goes_on_after_its_environment_failed():
    write({**AGENT, "env": {"plugin": str(FAULTY_PLUGIN), "options": {"fault": "failure", "after": 300}}})
    command = ["train", "config.yaml", "train.steps=400", "eval={every_steps: 0, max_episode_steps: 1}", "--out", "run"]
    assert "out of fuel" in knurl(*command, status=1).stderr
    assert "Resuming run from step 299" in knurl(*command).stderr


def test_a_plugin_that_has_changed_is_named_and_one_that_has_moved_is_not(train):
    plugin = Path(shutil.copy(BUILD / "lib/knurl/envs/cartpole.so", "game.so"))
    named = ["env.name=CartPole-v1"]
    train("env.plugin=game.so", *named, "train.steps=200")
    plugin = plugin.rename("moved.so")
    assert "has changed" not in train("env.plugin=moved.so", *named, "train.steps=400")
    plugin.write_bytes(plugin.read_bytes() + b"!")
    log = train("env.plugin=moved.so", *named, "train.steps=600")
    assert "env.plugin has changed since the checkpoint" in log
    assert "starts new episodes" in log


def test_data_that_has_changed_is_named():
    held = {
        split: write_table(f"{split}.csv", insects(30, seed=3 + i)) for i, split in enumerate(["validation", "test"])
    }
    config = write_config({"train": write_table("a.csv", insects()), "target": "kind", **held})
    knurl("train", config, "--out", "run")
    write_table("b.csv", insects(), delimiter=";", lineterminator="\r\n")
    assert "warning" not in knurl("train", config, "data.train=b.csv", "train.epochs=4", "--out", "run").stderr
    write_table("a.csv", insects(seed=2))
    log = knurl("train", config, "train.epochs=5", "--out", "run").stderr
    assert "data.train has changed" in log
    assert "data.validation has changed" not in log


def test_changed_rows_cannot_be_split_again():
    config = write_config({"train": write_table("a.csv", insects()), "target": "kind"})
    knurl("train", config, "--out", "run")
    before = contents_of("run")
    write_table("a.csv", insects(121))
    assert "a.csv: its rows or their order have changed" in knurl("train", config, "--out", "run", status=2).stderr
    assert contents_of("run") == before


def test_fine_tuning_resumes_without_the_model_that_it_began_from():
    config = write_config({"train": write_table("a.csv", insects()), "target": "kind", "transforms": ["standardize"]})
    knurl("train", config, "--out", "base")
    write_table("a.csv", insects(seed=3))
    tuning = ["train", config, "net.init_from=base", "net.trainable=head"]
    knurl(*tuning, "--out", "whole")
    knurl(*tuning, "train.steps=9", "--out", "run")
    assert "net.init_from" in knurl(*tuning, "net.init_from=whole", "--out", "run", status=2).stderr
    shutil.rmtree("base")
    knurl(*tuning, "--out", "run")
    assert weights_of("run") == weights_of("whole")


def test_restart_removes_only_what_knurl_wrote(train):
    train("train.steps=300", "exports=[c, safetensors]")
    names = ["notes", "events.out.tfevents.1.host", "exports/model.onnx", "checkpoints/replay/a-0-1.safetensors"]
    mine = {Path("run", name): b"mine" for name in [*names, "checkpoints/last/notes", "checkpoints/best/notes"]}
    for file, text in mine.items():
        file.write_bytes(text)
    train("train.steps=1000")
    assert contents_of("run").items() >= mine.items()
    brief = ["train.steps=4", "eval.every_steps=0"]
    train(*brief, "--restart")
    train(*brief, out="new")
    assert {file.relative_to("run") for file in contents_of("run").keys() - mine.keys()} == {
        file.relative_to("new") for file in contents_of("new")
    }
    assert contents_of("run").items() >= mine.items()


@pytest.mark.parametrize(
    "name",
    [
        *("format_2", "format_2_table", "format_2_pqn", "format_2_frames", "format_2_torch"),
        *("format_3", "format_3_table", "format_3_ppo", "format_3_sac"),
    ],
)
def test_a_stored_run_opens_and_resumes(name):
    shutil.copytree(STORED / name, "run")
    stored = json.loads(Path("run/result.json").read_text())
    kind = name.split("_")[-1]
    moved = {"table": ["data.train=run/rows.csv"], "frames": ["env.gym=run/bars.py:Bars"]}.get(kind, [])
    assert knurl_json("eval", "run", *moved)["metrics"] == pytest.approx(stored["metrics"], rel=0.02)
    lines = metrics_of("run")

    budget = f"train.steps={stored['steps'] + 20}"
    log = knurl("train", "run/config.yaml", budget, *moved, "--out", "run").stderr
    assert f"from step {stored['steps']}" in log
    assert log.count("warning") == log.count("with no data.test") == (kind == "table")
    assert ("new episodes" in log) == (kind == "frames")
    assert metrics_of("run")[: len(lines)] == lines
    # As the version that wrote it went on, but for how this CPU rounds.
    for key, array in load_file("run/continued.safetensors").items():
        assert load_file("run/checkpoints/last/model.safetensors")[key] == pytest.approx(array, abs=1e-4)


def test_a_run_that_holds_weights_alone_is_left_as_it_is():
    shutil.copytree(STORED / "format_1", "run")
    before = contents_of("run")
    assert "net.init_from" in knurl("train", "run/config.yaml", "--out", "run", status=2).stderr
    assert contents_of("run") == before
    knurl("train", "run/config.yaml", "--out", "run", "--restart")


def test_a_damaged_line_of_metrics_takes_no_later_line_with_it(train):
    train("train.steps=1500")
    log = Path("run/metrics.jsonl")
    first, *rest = log.read_text().splitlines(keepends=True)
    before = "".join([first, '{"step":"x"}\n', *rest[:-1]])
    log.write_text(before + rest[-1])
    train()
    assert len(rest) > 2
    assert log.read_text().startswith(before)
