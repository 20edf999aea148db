from pathlib import Path

import pytest
import yaml
from jsonschema import Draft202012Validator
from program import ROOT, knurl, knurl_json

FOLDERS = ["configs", "benchmarks", "examples", "tests/runners/store/stored_runs/*"]
SHIPPED = [file for folder in FOLDERS for file in sorted(ROOT.glob(f"{folder}/*.yaml"))]


@pytest.fixture(scope="module")
def validator():
    schema = knurl_json("config", "schema")
    Draft202012Validator.check_schema(schema)
    return Draft202012Validator(schema)


@pytest.mark.parametrize("file", SHIPPED, ids=lambda file: str(file.relative_to(ROOT)))
def test_every_shipped_config_is_valid(validator, file):
    validator.validate(yaml.safe_load(file.read_text()))


@pytest.mark.parametrize(
    ("text", "is_valid"),
    [
        ("agent: DDQN", True),
        ("agent: {ddqn: {gamma: 0.9}}", True),
        ("agent: {gamma: null}", True),
        ("train: {steps: 1e6}", True),
        ("optimizer: {learning_rate: {decay: Inverse_Time, start: 1e-3, steps: 1_000}}", True),
        ("net: {layers: [{Residual: {layers: [LayerNorm, {type: dense, units: 4}]}}]}", True),
        ("exports: c", True),
        ("exports: [onnx, {format: c, prefix: a}]", True),
        ("agent: {gama: 0.9}", False),
        ("agent: {gamma: 1.5}", False),
        ("agent: sarsa", False),
        ("train: {steps: 1.5}", False),
        ("train: {steps: many}", False),
        ("train: {epochs: 3}", False),
        ("data: {train: a.csv}", False),
        ("task: classifier", False),
        ("optimizer: {type: sgd, beta1: 0.9}", False),
        ("optimizer: {learning_rate: -1e-3}", False),
        ("exploration: {epsilon: {decay: linear, start: 2, steps: 5}}", False),
        ("net: {layers: [dense]}", False),
        ("net: {layers: [{residual: {layers: [{dense: {units: 0}}]}}]}", False),
        ("exports: [{format: onnx, prefix: a}]", False),
        ("colour: red", False),
    ],
)
def test_the_schema_and_knurl_agree(validator, text, is_valid):
    Path("a.yaml").write_text(f"env: {{id: CartPole-v1}}\n{text}\n")
    assert validator.is_valid(yaml.safe_load(Path("a.yaml").read_text())) == is_valid
    knurl("config", "check", "a.yaml", status=0 if is_valid else 2)
