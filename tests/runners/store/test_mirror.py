"""run.mirror and addresses, against a real MinIO."""

import json
import os
import random
import shutil
import signal
import time
import urllib.request
from itertools import pairwise
from pathlib import Path

import clusters
import pytest
import yaml
from models import insects, write_config, write_table
from program import contents_of, knurl, knurl_json, require, run, weights_of
from runs import AGENT, outcome_of, started, step_of, wait_for, write

LONG = ["train.steps=1e9", "train.checkpoint_every_steps=5000"]


@pytest.fixture(scope="module")
def store():
    require("minio", "rclone")
    with clusters.minio() as both:
        yield both


@pytest.fixture
def address(store, monkeypatch):
    for name in [name for name in os.environ if name.startswith(("AWS_", "RCLONE_"))]:
        monkeypatch.delenv(name)
    for name in store[0].keys() - os.environ.keys() | {"XDG_CACHE_HOME"}:
        monkeypatch.setenv(name, store[0][name])
    return f"s3://runs/{os.urandom(4).hex()}/my run"


def remote(address):
    return address.replace("s3://", "store:")


def objects(address):
    return run("rclone", "lsf", "--recursive", "--files-only", remote(address)).stdout.splitlines()


def test_a_run_that_is_killed_20_times_and_loses_its_folder_ends_as_an_unbroken_one(address):
    words = ["train", write(AGENT), "train={steps: 600_000, checkpoint_every_steps: 3000, summary_every_steps: 10_000}"]
    words += ["eval.every_steps=20_000", "net.layers=[{dense: {units: 16}}]", "--out"]
    knurl(*words, "whole")
    draw, stored = random.Random(0), []
    for number in range(20):
        with started(*words, "run", f"run.mirror={address}") as trainer:
            wait_for(lambda: Path("run/.knurl-id").exists() and not Path("run/.knurl-transfer").exists(), trainer)
            # Until a snapshot has its index, a new checkpoint makes the mirror remove it and start again.
            wait_for(lambda: any(Path("run/.knurl-transfer").glob("*/*/index.json")), trainer)
            if number % 2:
                wait_for(lambda: not Path("run/.knurl-transfer").exists(), trainer)
            else:
                time.sleep(draw.uniform(0, 0.2))
            assert trainer.poll() is None, trainer.stderr.read()
        shutil.rmtree("run")
        if number % 2:
            stored.append(knurl_json("eval", address, "--checkpoint=last")["step"])
    knurl(*words, "run", f"run.mirror={address}")
    assert all(before < after for before, after in pairwise(stored)), stored
    ours, theirs = outcome_of("run"), outcome_of("whole")
    assert {**ours, "result": None} == {**theirs, "result": None}
    assert len({name.split("/")[0] for name in objects(address)}) == 1


def test_a_snapshot_counts_only_when_all_of_it_has_arrived(config, address):
    knurl("train", config, f"run.mirror={address}", "--out", "run")
    run("rclone", "copy", remote(address), "first")
    knurl("train", "run", "train.steps=2000")
    [model] = [name for name in objects(address) if name.endswith("last/model.safetensors")]
    run("rclone", "copy", "first", remote(address))
    assert knurl_json("eval", address, "--checkpoint=last")["step"] == 2000
    run("rclone", "deletefile", f"{remote(address)}/{model}")
    assert knurl_json("eval", address, "--checkpoint=last")["step"] == 1000


def test_commands_take_the_address_and_no_credential_is_stored(config, address):
    knurl("train", config, f"run.mirror={address}", "--out", "run")
    Path("rows.csv").write_text("a,b,c,d\n0,0.1,0,0.2\n")
    for place in (address, remote(address)):
        assert knurl_json("eval", place)["metrics"] == knurl_json("eval", "run")["metrics"]
    assert knurl("predict", address, "rows.csv").stdout == knurl("predict", "run", "rows.csv").stdout
    knurl("export", address, "--out", "policy.h")
    assert "knurl" in Path("policy.h").read_text()
    assert knurl_json("train", address, "train.steps=1200")["steps"] == 1200
    assert knurl_json("train", "run", "train.steps=1200")["updates"] == knurl_json("train", address)["updates"]
    assert all(os.environ["AWS_SECRET_ACCESS_KEY"].encode() not in data for data in contents_of(".").values())

    before = objects(address)
    knurl("train", "run/config.yaml")
    assert objects(address) == before
    with started("board", address, "--port=0", "--json") as board:
        about = json.loads(board.stdout.readline())
        url = f"http://127.0.0.1:{about['port']}/api/runs"
        request = urllib.request.Request(url, headers={"X-Knurl-Token": about["token"]})
        assert b"finished" in urllib.request.urlopen(request).read()
        board.terminate()
        board.wait(30)


def test_the_later_of_two_trainers_takes_over(config, address):
    with started("train", config, *LONG, f"run.mirror={address}", "--out", "first") as first:
        wait_for(lambda: any("state.json" in name for name in objects(address)), first)
        with started("train", config, *LONG, f"run.mirror={address}", "--out", "second") as second:
            assert first.wait(120) == 1
            assert "another trainer has taken" in first.stderr.read()
            assert second.poll() is None
            second.terminate()
            assert second.wait(60) == 128 + signal.SIGTERM
    assert knurl_json("eval", address, "--checkpoint=last")["step"] == step_of("second")


def test_another_run_is_neither_replaced_nor_left_in_the_way(config, address):
    knurl("train", config, f"run.mirror={address}", "--out", "run")
    Path("notes.txt").write_text("mine")
    run("rclone", "copy", "notes.txt", remote(address))
    before = objects(address)
    other = ["train", config, "seed=5", "--out", "other"]
    assert "settings differ" in knurl(*other, f"run.mirror={address}", status=2).stderr
    knurl(*other)
    assert "different runs" in knurl(*other, f"run.mirror={address}", status=2).stderr
    assert objects(address) == before
    knurl(*other, f"run.mirror={address}", "--restart")
    knurl("train", address, "--out", "again")
    assert weights_of("again") == weights_of("other") != weights_of("run")
    assert "notes.txt" in objects(address)


def test_a_wrong_address_or_credential_is_reported_before_training(config, address):
    def refusal(place, **variables):
        message = knurl("train", config, f"run.mirror='{place}'", "--out", "run", status=2, env=os.environ | variables)
        assert not Path("run").exists()
        return message.stderr

    assert "Forbidden" in refusal(address, AWS_SECRET_ACCESS_KEY="wrong")
    assert "NoSuchBucket" in refusal("s3://misspelled/run")
    assert "refused" in refusal(address, AWS_ENDPOINT_URL=f"http://127.0.0.1:{clusters.free_ports(1)[0]}")
    assert "config file" in refusal("nowhere:run")
    assert "rclone is not on the PATH" in refusal(address, PATH="/nonexistent")
    for place in ("/a/folder", "s3://user:hunter2@runs/x", ":s3,secret_access_key=hunter2:runs"):
        assert "expected s3://" in refusal(place)
    assert "no run there" in knurl("eval", address, status=2).stderr


def test_a_store_that_hangs_and_then_goes_stops_no_training_and_the_run_says_so(config, address):
    words = ["train", config, "train={steps: 100_000, checkpoint_every_steps: 2000}", f"run.mirror={address}"]
    words += ["eval.every_steps=0", "--out", "run"]
    with clusters.minio() as (env, server), started(*words, env=env) as trainer:
        wait_for(Path("run/.knurl-id").exists, trainer)
        server.send_signal(signal.SIGSTOP)
        wait_for(Path("run/result.json").exists, trainer)
        server.kill()
        assert trainer.wait(120) == 1
        assert "is not mirrored" in trainer.stderr.read()
    assert step_of("run") == 100_000
    knurl(*words)
    assert knurl_json("eval", address, "--checkpoint=last")["step"] == 100_000


def test_an_index_cannot_put_a_file_outside_the_run(address):
    index = {"format": 1, "id": "x", "step": 1, "files": {"../../escaped": {"object": "claim", "bytes": 1}}}
    Path("made/knurl-000001-00000000/1").mkdir(parents=True)
    Path("made/knurl-000001-00000000/claim").write_text("x")
    Path("made/knurl-000001-00000000/1/index.json").write_text(json.dumps(index))
    run("rclone", "copy", "made", remote(address))
    assert "outside the run" in knurl("train", address, status=2).stderr


def test_a_sweep_goes_on_from_the_store_and_is_compared_there(config, address):
    words = ["sweep", config, "matrix={agent.n_step: [1, 3]}", "sweep.halvings=1", f"run.mirror={address}", "--out"]
    first = knurl_json(*words, "one")["runs"]
    again = knurl_json(*words, "two")["runs"]
    assert sorted(one["status"] for one in again) == ["finished", "pruned"]
    assert [one["train_seconds"] for one in again] == [one["train_seconds"] for one in first]
    assert knurl("compare", address, "--csv").stdout == knurl("compare", "one", "--csv").stdout
    name = knurl_json("compare", address)["groups"][0]["names"][0]
    knurl("export", f"{address}/{name}", "--out", "best.h")
    assert f"{address} holds 2 runs; name one" in knurl("export", address, "--out", "any.h", status=2).stderr
    assert "repeat the command" in knurl("sweep", address, status=2).stderr


def test_pods_need_no_volume_and_prune_through_the_store(config, address):
    words = ["matrix={optimizer.learning_rate: [0.003, 0]}", "sweep.halvings=1", "train.steps=4000", "agent.n_step=10"]
    words += [f"run.mirror={address}", "sweep.kubernetes.secret=keys", "--on=kubernetes", "--dry-run"]
    manifests = knurl("sweep", config, *words).stdout
    assert "persistentVolumeClaim" not in manifests
    assert os.environ["AWS_SECRET_ACCESS_KEY"] not in manifests
    members, job = yaml.safe_load_all(manifests)
    assert job["spec"]["template"]["spec"]["containers"][0]["envFrom"] == [{"secretRef": {"name": "keys"}}]
    Path("members.jsonl").write_text(members["data"]["members.jsonl"])
    pods = [
        knurl_json("sweep", "members.jsonl", "--out", f"pod{i}", "--index", index) for i, index in enumerate("0110")
    ]
    assert [pod["runs"][0]["status"] for pod in pods] == ["finished", "pruned", "pruned", "finished"]


def test_data_may_be_a_file_a_folder_or_a_glob_in_the_store(address):
    Path("data").mkdir()
    for part in range(2):
        write_table(f"data/part{part}.csv", insects(seed=part))
    run("rclone", "copy", "data", f"{remote(address)}/data")
    for number, name in enumerate(["data/part0.csv", "data", "data/part*.csv"]):
        knurl("train", write_config({"train": name, "target": "kind"}), "--out", f"local{number}")
        knurl("train", write_config({"train": f"{address}/{name}", "target": "kind"}), "--out", f"stored{number}")
        assert weights_of(f"stored{number}") == weights_of(f"local{number}")
    assert knurl_json("eval", "stored0")["metrics"] == knurl_json("eval", "local0")["metrics"]
    assert "nothing there" in knurl("train", write_config({"train": f"{address}/no.csv"}), status=2).stderr


def test_a_copy_of_a_run_leaves_the_first_ones_mirror_alone(config, address):
    knurl("train", config, f"run.mirror={address}", "--out", "run")
    shutil.copytree("run", "copy")
    before = objects(address)
    assert "is a copy of" in knurl("train", "copy", "train.steps=1200", status=2).stderr
    knurl("train", "copy", "train.steps=1200", "run.mirror=null")
    assert "from step 1000" in knurl("train", address, "train.steps=1200", f"run.mirror={address}2").stderr
    assert objects(address) == before


def test_a_store_that_loses_objects_gets_them_again_even_from_a_renamed_folder(config, address):
    with started("train", config, *LONG, f"run.mirror={address}", "--out", "run") as trainer:
        wait_for(lambda: any("index.json" in name for name in objects(address)), trainer)
        run("rclone", "delete", remote(address), "--include=config.yaml")
        Path("run").rename("moved")
        trainer.terminate()
        assert "not mirrored" not in trainer.communicate(timeout=120)[1]
    assert knurl_json("eval", address, "--checkpoint=last")["step"] == step_of("moved")


def test_a_mirrored_sweep_pools_its_seeds_and_notices_changed_data_on_an_empty_disk(address):
    file = write_config({"train": write_table("rows.csv", insects()), "target": "kind"})
    words = ["sweep", file, f"run.mirror={address}", "--out", "out"]
    knurl(*words, "matrix.seed=[0, 1]")
    assert len(knurl("compare", address, "--csv").stdout.splitlines()) == 2
    shutil.rmtree("out")
    write_table("rows.csv", insects(seed=1))
    assert "has changed" in knurl(*words, "matrix.seed=[0, 1, 2]", status=2).stderr
