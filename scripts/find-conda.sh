#!/usr/bin/env bash
# Prints the path of micromamba, mamba or conda, or nothing.

# An initialised conda or mamba is often a shell function, which leaves its program's path in a variable.
for tool in micromamba "${MAMBA_EXE:-}" mamba conda "${CONDA_EXE:-}"; do
  if command -v "$tool"; then break; fi
done
