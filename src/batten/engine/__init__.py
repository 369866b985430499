"""Sweeps over the rows, and the search for β, λ and the family's parameters."""

from batten.engine import jets
from batten.engine.criteria import Criterion, choose_criterion, freedom
from batten.engine.fit import Fit
from batten.engine.fitter import fit_plan
from batten.engine.observations import Observations, observe
from batten.engine.problem import Problem, Smoothing
from batten.engine.sums import RawSums, add
from batten.engine.sweep import Closing, ClosingSweep, Opening, OpeningSweep, Sweep, Totals
from batten.engine.sweeper import Sweeper, Sweeps

__all__ = [
    "Closing",
    "ClosingSweep",
    "Criterion",
    "Fit",
    "Observations",
    "Opening",
    "OpeningSweep",
    "Problem",
    "RawSums",
    "Smoothing",
    "Sweep",
    "Sweeper",
    "Sweeps",
    "Totals",
    "add",
    "choose_criterion",
    "fit_plan",
    "freedom",
    "jets",
    "observe",
]
