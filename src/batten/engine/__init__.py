"""Sweeps over the rows, and the search for β, λ and the family's parameters."""

from batten.engine.criteria import Criterion, choose_criterion
from batten.engine.fit import Fit
from batten.engine.fitter import Smoothing, Sweeper, fit_plan
from batten.engine.observations import Observations, observe

__all__ = [
    "Criterion",
    "Fit",
    "Observations",
    "Smoothing",
    "Sweeper",
    "choose_criterion",
    "fit_plan",
    "observe",
]
