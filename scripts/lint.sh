#!/usr/bin/env bash
# Checks format, lint and types, with warnings as errors. With --fix, it only formats.
set -euo pipefail
cd "$(dirname "$0")/.."

list() { git ls-files --cached --others --exclude-standard -- "$@"; }
mapfile -t code < <(list '*.c' '*.h' '*.cpp' '*.hpp' '*.cu' '*.cuh' ':!*/first_header/*')
mapfile -t units < <(list '*.c' '*.cpp')
mapfile -t python_source < <(list '*.py' ':!tests')
rust_template=envs/templates/rust/src/lib.rs

if [[ ${1:-} == --fix ]]; then
  clang-format -i "${code[@]}"
  rustfmt --edition 2021 "$rust_template"
  ruff format
  biome check --write
  exit
fi

clang-format --dry-run --Werror "${code[@]}"
rustfmt --edition 2021 --check "$rust_template"
clippy-driver --edition 2021 --crate-type cdylib --emit metadata -o build-files/template.rmeta -D warnings "$rust_template"
ruff format --check
ruff check
biome ci --error-on-warnings
CONDA_PREFIX=$PWD/.env tsc --noEmit --allowJs --checkJs --strict --target esnext --module esnext \
  tools/board/page/*.js
mypy "${python_source[@]}"
python scripts/tidy.py "${units[@]}"
echo "Lint passed: ${#code[@]} C and C++ files, and all Python, JavaScript and Rust."
