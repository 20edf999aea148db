import json
import os
import re
import time
from pathlib import Path

import clusters
import pytest
import yaml
from processes import wait_until
from program import BUILD, KNURL, knurl, knurl_json, require, run, weights_of

TEXT = 'it\'s "a/b" $(touch x) `touch x` \\ #%j $$'
OUT = "o'ut $HOME $(touch x)"
MATRIX = "matrix=" + json.dumps({"comment": [TEXT + "\nEND\n"], "seed": [0, 1, 2]})


def check_runs(config, *words):
    expected = knurl_json("sweep", config, MATRIX, *words, "--out", "here")["runs"]
    assert len(expected) == 3
    for result in expected:
        folder = Path(OUT, Path(result["run_dir"]).name)
        assert weights_of(folder) == weights_of(result["run_dir"])
        assert yaml.safe_load((folder / "config.yaml").read_text())["comment"] == TEXT + "\nEND\n"
    assert not list(Path().rglob("x"))


def test_a_dry_run_writes_nothing_and_its_script_is_whole(config):
    script = knurl("sweep", config, MATRIX, "--on=slurm", "--jobs=2", "--out", OUT, "--dry-run").stdout
    assert "#SBATCH --array=0-2%2\n" in script
    assert list(Path().iterdir()) == [config]
    for index in "012":
        run("sh", input=script, env={**os.environ, "SLURM_ARRAY_TASK_ID": index})
    check_runs(config)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--on=slurm", 'sweep.slurm={comment: "a\\nrm x"}'], "one line"),
        (["--on=slurm", "sweep.slurm={'a b': 1}"], "long options"),
        (["--on=slurm", "sweep.slurm.array=1"], "the matrix"),
        (["--on=slurm"], "sbatch is not on the PATH"),
        (["--on=kubernetes"], "kubectl is not on the PATH"),
        (["--on=kubernetes", "sweep.kubernetes.mount_path=/elsewhere"], "would be lost"),
    ],
)
def test_what_cannot_be_submitted_is_named(config, words, cause):
    assert cause in knurl("sweep", config, MATRIX, *words, status=2, env={"PATH": "/nonexistent"}).stderr


def test_a_sweep_runs_through_sbatch(config):
    require("slurmctld", "slurmd", "sbatch", "munged", root=True)
    ranks = "--ranks=2" if (BUILD / "lib/knurl/mpi.so").exists() else "--ranks=1"
    options = "sweep.slurm=" + json.dumps({"comment": TEXT, "time": "5:00", "hold": True})
    with clusters.slurm(MaxArraySize=2) as env:
        assert (
            "partition"
            in knurl("sweep", config, MATRIX, "--on=slurm", "sweep.slurm.partition=no", env=env, status=1).stderr
        )
        reply = knurl("sweep", config, MATRIX, options, ranks, "--on=slurm", "--out", OUT, env=env).stdout
        first, second = re.findall(r"Submitted batch job (\d+)", reply)
        assert f"Comment={TEXT}" in run("scontrol", "show", "job", first, env=env).stdout
        settings = config.read_text()
        config.write_text("edited while the jobs wait")
        run("scontrol", "release", f"{first},{second}", env=env)
        wait_until(lambda: not run("squeue", "--noheader", env=env).stdout, 120)
    config.write_text(settings)
    logs = [file.read_text() for file in Path(OUT, "logs").glob("slurm-*.out")]
    assert ["Finished" in log for log in logs] == [True] * 3, logs
    check_runs(config, ranks)


def test_kubernetes_admits_the_job_and_its_pods_command_runs(config):
    require("kube-apiserver", "kubectl", "etcd", "openssl")
    command = ["sweep", config, MATRIX, "--on=kubernetes", "--out", OUT]
    with clusters.kubernetes() as env:
        assert "quantities must match" in knurl(*command, "sweep.kubernetes.memory=lots", env=env, status=1).stderr
        for _ in range(2):
            knurl(*command, env=env)
        [job] = json.loads(run("kubectl", "get", "jobs", "--output=json", env=env).stdout)["items"]
        pod = job["spec"]["template"]["spec"]
        name = pod["volumes"][0]["configMap"]["name"]
        files = json.loads(run("kubectl", "get", "configmap", name, "--output=json", env=env).stdout)["data"]
        knurl(*command, "--ranks=2", env=env)
        knurl(*command, "run.mirror=s3://runs/mine", "sweep.kubernetes.secret=keys", "sweep.halvings=1", env=env)
    assert job["spec"]["podFailurePolicy"]["rules"][0]["onPodConditions"][0]["type"] == "DisruptionTarget"
    assert job["spec"]["podReplacementPolicy"] == "Failed"
    assert pod["securityContext"]["fsGroupChangePolicy"] == "OnRootMismatch"
    assert pod["containers"][0]["imagePullPolicy"] == "IfNotPresent"
    assert (job["spec"]["completionMode"], job["spec"]["completions"]) == ("Indexed", 3)

    [container] = pod["containers"]
    members, runs = (mount["mountPath"] for mount in container["volumeMounts"])
    assert Path(OUT).absolute().is_relative_to(runs)
    for name, text in files.items():
        Path(name).write_text(text)
    for index in range(3):
        # As the kubelet expands them.
        words = [
            word.replace("$(JOB_COMPLETION_INDEX)", str(index)).replace("$$", "$") for word in container["command"]
        ]
        run(*(word.replace(members, ".") for word in words), env={"PATH": str(KNURL.parent)})
    check_runs(config)


def test_a_job_asks_for_the_memory_that_its_run_needs_and_is_judged_by_that(config):
    def dry_run(*words, status=0):
        return knurl("sweep", config, MATRIX, "memory.capacity=2e9", "--dry-run", *words, status=status)

    assert "cannot fit" in dry_run("env.wrappers=[{stack_frames: {frames: 50}}]", status=2).stderr
    asked = re.search(r'--mem="(\d+)M"', dry_run("--on=slurm").stdout)[1]
    assert 80_000 < int(asked) < 200_000
    assert f"memory: {asked}Mi" in dry_run("--on=kubernetes").stdout.replace('"', "")
    assert "a run needs" in dry_run("--on=slurm", "sweep.slurm.mem=8G", status=2).stderr
    assert "a run needs" in dry_run("--on=kubernetes", "sweep.kubernetes.memory=8Gi", status=2).stderr
    assert "#SBATCH --no-requeue\n" in dry_run("--on=slurm", "sweep.slurm.requeue=false").stdout


def test_jobs_prune_themselves_and_stay_pruned(config):
    words = ["matrix={optimizer.learning_rate: [0.003, 0, 1e-9]}", "sweep.halvings=1", "sweep.halving_factor=3"]
    words += ["train.steps=6000", "agent.n_step=10", "--on=slurm", "--out=out", "--dry-run"]
    script = knurl("sweep", config, *words).stdout
    for index in "0121":
        run("sh", input=script, env={**os.environ, "SLURM_ARRAY_TASK_ID": index})
    results = [json.loads(file.read_text()) for file in Path("out").glob("*/result.json")]
    assert sorted((one["status"], one["steps"]) for one in results) == [("finished", 6000), *[("pruned", 2000)] * 2]


def test_a_run_on_two_ranks_that_meets_its_time_limit_twice_finishes_unaided(config):
    """The environment hardly moves until the third start."""
    require("slurmctld", "slurmd", "sbatch", "munged", root=True, parts=["mpi"])
    Path("slow.py").write_text(
        "import os, time, gymnasium\n"
        "def make():\n"
        "    seconds = 0.2 * (int(os.environ.get('SLURM_RESTART_COUNT', 0)) < 2 and 'SLURM_JOB_ID' in os.environ)\n"
        "    env = gymnasium.make('CartPole-v1')\n"
        "    return gymnasium.wrappers.TransformReward(env, lambda r: time.sleep(seconds) or r)\n"
    )
    words = ["sweep", config, "env={gym: 'slow.py:make'}", "matrix={seed: [0]}", "--ranks=2", "eval.every_steps=0"]
    with clusters.slurm() as env:
        knurl(*words, "--on=slurm", "sweep.slurm={time: '1:00', signal: 'B:USR1@30'}", "--out=out", env=env)
        wait_until(lambda: time.sleep(1) or not run("squeue", "--noheader", env=env).stdout, 400)
    [log] = Path("out/logs").glob("slurm-*.out")
    assert (log.read_text().count("Interrupted after"), log.read_text().count("Finished after")) == (2, 1), (
        log.read_text()
    )
    knurl(*words, "--out=whole")
    assert weights_of("out/seed=0") == weights_of("whole/seed=0")
