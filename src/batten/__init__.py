"""Generalized additive models: mgcv's answers, fast, on data of any size."""

from batten import families
from batten.additive import AdditiveGAMResult, fit_additive_gam
from batten.common import BattenWarning
from batten.density import DensityResult, PSpline, density_estimate
from batten.entry import gam
from batten.formula import ParametricTerm, SmoothTerm
from batten.model import GAM, compare

__all__ = [
    "GAM",
    "AdditiveGAMResult",
    "BattenWarning",
    "DensityResult",
    "PSpline",
    "ParametricTerm",
    "SmoothTerm",
    "compare",
    "density_estimate",
    "families",
    "fit_additive_gam",
    "gam",
]
