"""The plan of a model with one smooth, for callers that bring their own bases."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

from batten.common import Array
from batten.design.design import Design
from batten.design.layout import Layout
from batten.design.parametric import ParametricPlan
from batten.design.plan import Plan
from batten.design.schema import Schema
from batten.design.smooth import SmoothPlan
from batten.design.survey import Quantity
from batten.formula import Formula, Margin, Predictor, Smooth, Variable
from batten.smooths import Basis


@dataclass(frozen=True)
class LoneSmooth:
    """An intercept, then the tensor product of some bases on [0, 1].

    The product's coefficients sum to zero, so the design does not depend on any data.
    """

    fixed: Design

    @classmethod
    def of(cls, bases: Mapping[Variable, Basis]) -> Self:
        smooth = Smooth("te", tuple(Margin((variable,)) for variable in bases))
        predictor = Predictor(smooths=(smooth,))
        schema = Schema(dict.fromkeys(bases, Quantity(1, 1 / 2, 1 / 12, 0, 1)), None, {})
        plan = Plan.arranged(
            Formula((), (predictor,), ""),
            schema,
            [ParametricPlan(predictor, 0, schema)],
            [SmoothPlan(smooth, 0, tuple(bases.values()), schema, select=False)],
            tail=None,
        )
        return cls(plan.design())

    @property
    def layout(self) -> Layout:
        return self.fixed.layout

    def design(self, totals: Array) -> Design:
        return self.fixed
