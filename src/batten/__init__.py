"""Generalized additive models: mgcv's answers, fast, on data of any size."""

from batten import families
from batten.additive import AdditiveGAMResult, fit_additive_gam
from batten.common import BattenWarning
from batten.entry import gam
from batten.formula import ParametricTerm, SmoothTerm
from batten.model import GAM, compare

__all__ = [
    "GAM",
    "AdditiveGAMResult",
    "BattenWarning",
    "ParametricTerm",
    "SmoothTerm",
    "compare",
    "families",
    "fit_additive_gam",
    "gam",
]
