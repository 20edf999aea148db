"""Knurl's `evaluate_policy` uses masks wherever the model does."""

from knurl.common.evaluation import evaluate_policy as evaluate_policy
