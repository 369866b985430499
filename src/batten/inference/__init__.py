"""Predictions, tests, intervals and checks, from a `Fit`."""

from batten.inference.check import Check, check
from batten.inference.effect import Effect, find_terms
from batten.inference.freedom import aic
from batten.inference.grid import shown, term_grid
from batten.inference.intervals import confidence_intervals, prediction_intervals, sample
from batten.inference.observed import gathered, innovations, observed, residuals, weighted
from batten.inference.partial import term_table
from batten.inference.pattern import SIGNIFICANT, Pattern, patterns
from batten.inference.prediction import Prediction, predict
from batten.inference.sizes import (
    basis_size,
    is_exact,
    is_exhausted,
    is_held_back,
    is_saturated,
    margins,
)
from batten.inference.summary import Summary, comparison, fit_faults, summarise

__all__ = [
    "SIGNIFICANT",
    "Check",
    "Effect",
    "Pattern",
    "Prediction",
    "Summary",
    "aic",
    "basis_size",
    "check",
    "comparison",
    "confidence_intervals",
    "find_terms",
    "fit_faults",
    "gathered",
    "innovations",
    "is_exact",
    "is_exhausted",
    "is_held_back",
    "is_saturated",
    "margins",
    "observed",
    "patterns",
    "predict",
    "prediction_intervals",
    "residuals",
    "sample",
    "shown",
    "summarise",
    "term_grid",
    "term_table",
    "weighted",
]
