"""Knurl's `EvalCallback` uses masks wherever the model does."""

from knurl.common.callbacks import EvalCallback

MaskableEvalCallback = EvalCallback
