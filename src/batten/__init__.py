"""Generalized additive models: mgcv's answers, fast, on data of any size."""

from batten import families
from batten.common import BattenWarning
from batten.entry import gam
from batten.formula import ParametricTerm, SmoothTerm
from batten.model import GAM, compare

__all__ = ["GAM", "BattenWarning", "ParametricTerm", "SmoothTerm", "compare", "families", "gam"]
