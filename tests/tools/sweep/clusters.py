"""A one-node Slurm cluster, a Kubernetes API server and MinIO, on loopback, with their files in one folder."""

import os
import socket
import subprocess
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path

import yaml
from processes import wait_until
from program import run


def free_ports(count):
    with ExitStack() as held:
        return [held.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


@contextmanager
def daemons():
    """Yields a short folder, as sockets need, and a function that starts a process and waits until it is ready."""
    with tempfile.TemporaryDirectory() as name, ExitStack() as stack:

        def start(*command, is_ready, **options):
            log = Path(name, f"{command[0]}.log")
            output = stack.enter_context(log.open("w"))
            process = stack.enter_context(
                subprocess.Popen(list(map(str, command)), stdout=output, stderr=output, **options)
            )
            stack.callback(process.kill)
            wait_until(lambda: process.poll() is not None or is_ready(), 120)
            assert process.poll() is None, log.read_text()
            return process

        yield Path(name), start


def printed(*command, env):
    return subprocess.run(command, capture_output=True, text=True, env=env).stdout


@contextmanager
def slurm(**more):
    """Yields the environment variables of its users."""
    with daemons() as (folder, start):
        host, (control, node) = socket.gethostname().split(".")[0], free_ports(2)
        settings = {
            "ClusterName": "knurl",
            "SlurmctldHost": f"{host}(127.0.0.1)",
            "SlurmctldPort": control,
            "SlurmdPort": node,
            "CommunicationParameters": "NoInAddrAny,NoCtldInAddrAny",
            "AuthInfo": f"socket={folder}/munge,cred_expire=5",
            "ProctrackType": "proctrack/pgid",
            "SelectType": "select/cons_tres",
            "SelectTypeParameters": "CR_CPU",
            "SlurmdParameters": "config_overrides",
            "SchedulerParameters": "sched_interval=1,batch_sched_delay=0",
            **{
                key: folder / key
                for key in ("StateSaveLocation", "SlurmdSpoolDir", "SlurmctldPidFile", "SlurmdPidFile")
            },
            "NodeName": f"{host} NodeAddr=127.0.0.1 CPUs=2",
            "PartitionName": f"main Nodes={host} Default=YES",
            **more,
        }
        (folder / "slurm.conf").write_text("".join(f"{key}={value}\n" for key, value in settings.items()))
        (folder / "key").write_bytes(os.urandom(128))
        (folder / "key").chmod(0o400)
        env = {**os.environ, "SLURM_CONF": str(folder / "slurm.conf")}
        files = [f"--{name}-file={folder}/{name}" for name in ("key", "pid", "seed")]
        start(
            "munged", "--foreground", "--force", f"--socket={folder}/munge", *files, is_ready=(folder / "munge").exists
        )
        start("slurmctld", "-D", env=env, is_ready=lambda: "UP" in printed("scontrol", "ping", env=env))
        start("slurmd", "-D", env=env, is_ready=lambda: "idle" in printed("sinfo", env=env))
        yield env


@contextmanager
def kubernetes():
    """Yields the environment variables of its users. It has no nodes, so it admits Jobs and runs none."""
    with daemons() as (folder, start):
        clients, peers, port = free_ports(3)
        store, peer, token = f"http://127.0.0.1:{clients}", f"http://127.0.0.1:{peers}", os.urandom(16).hex()
        urls = [f"--listen-client-urls={store}", f"--advertise-client-urls={store}", f"--listen-peer-urls={peer}"]
        start("etcd", f"--data-dir={folder}/etcd", *urls, is_ready=(folder / "etcd/member").exists)

        run("openssl", "genrsa", "-out", folder / "key", 2048)
        (folder / "tokens").write_text(f"{token},test,1,system:masters\n")
        cluster = {"server": f"https://127.0.0.1:{port}", "certificate-authority": str(folder / "apiserver.crt")}
        config = {
            "clusters": [{"name": "test", "cluster": cluster}],
            "users": [{"name": "test", "user": {"token": token}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
            "current-context": "test",
        }
        (folder / "config").write_text(yaml.safe_dump(config))
        env = {**os.environ, "KUBECONFIG": str(folder / "config"), "KUBECACHEDIR": str(folder / "cache")}
        flags = {
            "etcd-servers": store,
            "bind-address": "127.0.0.1",
            "advertise-address": "127.0.0.1",
            "endpoint-reconciler-type": "none",
            "secure-port": port,
            "cert-dir": folder,
            "token-auth-file": folder / "tokens",
            "service-account-key-file": folder / "key",
            "service-account-signing-key-file": folder / "key",
            "service-account-issuer": "test",
            "service-cluster-ip-range": "10.0.0.0/24",
        }
        words = [f"--{name}={value}" for name, value in flags.items()]
        start("kube-apiserver", *words, is_ready=lambda: "default" in printed("kubectl", "get", "namespaces", env=env))
        yield env


@contextmanager
def minio():
    """Yields its users' environment variables, which allow no other credentials, and its process. It has a bucket."""
    with daemons() as (folder, start):
        port, console = free_ports(2)
        env = {name: value for name, value in os.environ.items() if not name.startswith(("AWS_", "RCLONE_"))}
        keys = "made-up-user", "made-up-" + os.urandom(8).hex()
        (folder / "rclone.conf").write_text(
            f"[store]\ntype = s3\nprovider = Minio\nendpoint = http://127.0.0.1:{port}\n"
            f"access_key_id = {keys[0]}\nsecret_access_key = {keys[1]}\n"
        )
        env |= {
            "AWS_ACCESS_KEY_ID": keys[0],
            "AWS_SECRET_ACCESS_KEY": keys[1],
            "AWS_ENDPOINT_URL": f"http://127.0.0.1:{port}",
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_CONFIG_FILE": os.devnull,
            "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
            "RCLONE_CONFIG": str(folder / "rclone.conf"),
            "XDG_CACHE_HOME": str(folder / "cache"),
        }
        own = {
            "MINIO_ROOT_USER": keys[0],
            "MINIO_ROOT_PASSWORD": keys[1],
            "MINIO_UPDATE": "off",
            "MINIO_BROWSER": "off",
        }
        addresses = [f"--address=127.0.0.1:{port}", f"--console-address=127.0.0.1:{console}"]
        make_bucket = ["rclone", "mkdir", "store:runs", "--retries=1", "--low-level-retries=1"]
        server = start(
            *("minio", "server", "--quiet", *addresses, f"--certs-dir={folder}/certs", folder / "data"),
            env={**env, **own},
            is_ready=lambda: subprocess.run(make_bucket, capture_output=True, env=env).returncode == 0,
        )
        yield env, server
