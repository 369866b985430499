"""Predictions, tests, intervals and checks, from a `Fit`."""

from batten.inference.effect import Effect, find_terms
from batten.inference.freedom import aic
from batten.inference.grid import term_grid
from batten.inference.intervals import confidence_intervals, prediction_intervals, sample
from batten.inference.observed import gathered, observed, residuals, weighted
from batten.inference.partial import term_table
from batten.inference.prediction import Prediction, predict
from batten.inference.summary import Summary, comparison, fit_faults, summarise

__all__ = [
    "Effect",
    "Prediction",
    "Summary",
    "aic",
    "comparison",
    "confidence_intervals",
    "find_terms",
    "fit_faults",
    "gathered",
    "observed",
    "predict",
    "prediction_intervals",
    "residuals",
    "sample",
    "summarise",
    "term_grid",
    "term_table",
    "weighted",
]
