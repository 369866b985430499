"""Turn a formula into terms. A formula is data: nothing in it is ever run as code."""

from batten.formula.expression import Expression
from batten.formula.objects import ParametricTerm, SmoothTerm
from batten.formula.parser import mentioned, parse
from batten.formula.syntax import quoted
from batten.formula.terms import Formula, Margin, Parametric, Predictor, Smooth, Variable
from batten.formula.variables import column_variable

__all__ = [
    "Expression",
    "Formula",
    "Margin",
    "Parametric",
    "ParametricTerm",
    "Predictor",
    "Smooth",
    "SmoothTerm",
    "Variable",
    "column_variable",
    "mentioned",
    "parse",
    "quoted",
]
