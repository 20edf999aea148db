#!/usr/bin/env bash
# Creates .env/ anew: from environment.yml where there is a conda tool, or else from the system's packages and pip.
set -euo pipefail
cd "$(dirname "$0")/.."

fail() {
  echo "error: $*" >&2
  exit 1
}

with_conda() {
  echo "Creating .env/ from environment.yml with $1 (about 2.5 GB on disk)."
  # With the file itself, conda would add the user's own channels, and conda 26.7 fails on `nodefaults`.
  mapfile -t packages < <(sed -n '/^dependencies:/,$ { s/ *#.*//; s/^  - //p }' environment.yml)
  "$1" create --yes --prefix "$PWD/.env" --override-channels --channel conda-forge "${packages[@]}"
}

with_apt_and_pip() {
  command -v apt-get >/dev/null ||
    fail "found neither micromamba, mamba, conda nor apt-get. Install one of the first three, or see docs/building.md."
  local wanted=(g++ cmake ninja-build ccache git python3-venv python3-dev catch2 libcli11-dev libfmt-dev libhwy-dev libyaml-cpp-dev
    nlohmann-json3-dev cppzmq-dev libmsgpack-cxx-dev libboost-dev zlib1g-dev libpng-dev libturbojpeg0-dev libprotobuf-dev
    protobuf-compiler libcurl4-openssl-dev libssl-dev libarchive-dev libopenmpi-dev libcpp-httplib-dev libgif-dev
    libexif-dev libutf8proc-dev
    pkgconf cargo time)
  local wheels=("torch>=2.8,<2.12" "gymnasium>=1.0,<2" "msgpack>=1.0,<2")
  local missing=() as_root=()
  for package in "${wanted[@]}"; do
    [[ $(dpkg-query --show --showformat='${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
  done

  echo "Found no micromamba, mamba or conda, so this will install:"
  echo "  with apt-get, for the whole system: ${missing[*]:-nothing}"
  echo "  with pip, in .env/ (several GB):    ${wheels[*]}"
  if [[ -t 0 ]]; then
    read -rp "Go on? [Y/n] " answer
    [[ $answer != [nN]* ]] || fail "nothing was installed"
  fi

  if ((${#missing[@]} > 0)); then
    ((EUID == 0)) || as_root=(sudo)
    "${as_root[@]}" apt-get update
    "${as_root[@]}" apt-get install --yes --no-install-recommends "${missing[@]}"
  fi
  /usr/bin/python3 -m venv .env
  .env/bin/python -m pip install "${wheels[@]}"
  # Where the `env` preset looks for LibTorch.
  ln -s "$(.env/bin/python -c 'import sysconfig; print(sysconfig.get_path("platlib"))')/torch" .env/libtorch
}

if [[ -e .env ]]; then
  [[ -d .env/conda-meta || -f .env/pyvenv.cfg ]] || fail ".env is in the way and is no environment; move it"
  rm -rf .env
fi
# CMake's cache holds paths and versions from the old environment.
rm -f build/CMakeCache.txt

conda=$(scripts/find-conda.sh)
if [[ -n $conda ]]; then with_conda "$conda"; else with_apt_and_pip; fi
