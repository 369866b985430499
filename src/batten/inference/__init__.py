"""Predictions, tests, intervals and checks, from a `Fit`."""

from batten.inference.effect import Effect, find_terms
from batten.inference.freedom import aic
from batten.inference.prediction import Prediction, predict
from batten.inference.summary import Summary, comparison, fit_faults, summarise

__all__ = [
    "Effect",
    "Prediction",
    "Summary",
    "aic",
    "comparison",
    "find_terms",
    "fit_faults",
    "predict",
    "summarise",
]
