#!/usr/bin/env bash
# Installs the real programs that some tests drive: Chromium and Slurm from Debian, and the rest from conda-forge.
set -euo pipefail
cd "$(dirname "$0")/.."

as_root=()
((EUID == 0)) || as_root=(sudo)
"${as_root[@]}" apt-get update
"${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends \
  chromium chromium-driver slurmctld slurmd slurm-client munge iproute2

conda=$(scripts/find-conda.sh)
if [[ -n $conda && ! -x .env/kubernetes/bin/kubectl ]]; then
  "$conda" create --yes --prefix "$PWD/.env/kubernetes" --override-channels --channel conda-forge \
    'kubernetes-server>=1.33' kubernetes-client etcd
fi
if [[ -n $conda && ! -x .env/storage/bin/minio ]]; then
  "$conda" create --yes --prefix "$PWD/.env/storage" --override-channels --channel conda-forge rclone minio-server
fi
