#!/usr/bin/env bash
# Adds the tools for `test` or for `lint` to .env/. What is already there keeps its version, so nothing is rebuilt.
set -euo pipefail
cd "$(dirname "$0")/.."

if [[ -d .env/conda-meta ]]; then
  "$(scripts/find-conda.sh)" install --yes --quiet --prefix "$PWD/.env" --override-channels --channel conda-forge \
    --freeze-installed --file "scripts/$1-packages.txt"
elif [[ $1 == test ]]; then
  .env/bin/python -m pip install "pytest>=8" "pytest-xdist>=3" "pyyaml>=6" "safetensors>=0.4" "scikit-learn>=1.4" \
    "pillow>=10" "onnx>=1.16" "onnxruntime>=1.18" "tensorboard>=2.16" "setuptools<81" "jsonschema>=4.18" "selenium>=4.11" \
    "huggingface_hub>=0.34" "pyzmq>=25"
else
  # Other versions format and warn differently.
  echo "error: the linters come from conda-forge. Install micromamba, mamba or conda, and remove .env/." >&2
  exit 1
fi

if [[ $1 == test ]]; then
  .env/bin/python -m pip install --quiet "minari[hdf5]>=0.5" "minigrid>=3" "pettingzoo>=1.25" "mpe2>=1.2" "open_spiel>=1.6" \
    "popgym>=1.0.7"
  # What builds the Python package, and what its tests put beside it.
  .env/bin/python -m pip install --quiet "nanobind>=3.1,<4" "nanobind-backend>=1" "scikit-build-core>=1,<2" "tqdm>=4.66" \
    "stable-baselines3>=2.7,<3" "sb3-contrib>=2.7,<3" "pandas>=2" "nbclient>=0.10" "ipykernel>=6" "optuna>=4"
  # The oldest and the newest that Knurl supports. A test puts one on PYTHONPATH.
  for version in 1.0.0 1.4.0; do
    .env/bin/python -m pip install --quiet --upgrade --no-deps --target ".env/gymnasium/$version" "gymnasium==$version"
  done
fi
