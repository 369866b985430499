"""Predictions, tests, intervals and checks, from a `Fit`."""

from batten.inference.effect import Effect, find_terms
from batten.inference.prediction import Prediction, predict

__all__ = ["Effect", "Prediction", "find_terms", "predict"]
