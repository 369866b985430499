"""The plan of a model with one smooth, for callers that bring their own bases."""

from collections.abc import Mapping

from batten.design.parametric import ParametricPlan
from batten.design.plan import Plan
from batten.design.schema import Schema
from batten.design.smooth import SmoothPlan
from batten.design.survey import Quantity
from batten.formula import Formula, Margin, Predictor, Smooth, Variable
from batten.smooths import Basis


def lone_smooth(bases: Mapping[Variable, Basis]) -> Plan:
    """An intercept, then the tensor product of these bases on [0, 1]. It needs no survey."""
    smooth = Smooth("te", tuple(Margin((variable,)) for variable in bases))
    predictor = Predictor(smooths=(smooth,))
    schema = Schema(dict.fromkeys(bases, Quantity(1, 1 / 2, 1 / 12, 0, 1)), None, {})
    return Plan.arranged(
        Formula((), (predictor,), ""),
        schema,
        [ParametricPlan(predictor, 0, schema)],
        [SmoothPlan(smooth, 0, tuple(bases.values()), schema, select=False)],
        tail=None,
    )
