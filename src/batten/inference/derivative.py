"""A term's exact derivative, as the same coefficients on differentiated functions."""

from dataclasses import dataclass, replace
from numbers import Integral

import numpy as np

from batten.common import Array
from batten.data import Numbers
from batten.design import Design, Frame, Quantity, Term
from batten.formula import Variable
from batten.inference.effect import Effect
from batten.smooths import Functions, ThinPlates


def differentiated(
    effect: Effect, rows: Frame, along: str | None, order: int
) -> tuple[Effect, Frame, float]:
    """An effect, rows and a factor, which together give the derivative."""
    if not isinstance(order, Integral) or order < 1:
        raise ValueError(f"order must be a whole number, 1 or more, not {order!r}.")
    design, term = effect.fit.design, effect.terms[0].term
    block, variable = design.layout.blocks[term.block], _variable(design, term, along)
    if block.variables.count(variable) > 1:
        raise ValueError(
            f"{term.label} uses {variable.text} twice. Give a copy of that column as by=, and the "
            "derivative is that of the curve that multiplies it."
        )
    if any(variable == line for line, _ in block.multipliers):
        # A line passes through zero. Its slope is read off within the data, where no digit is lost.
        facts = design.schema.variables[variable]
        assert isinstance(facts, Quantity)
        far = max(facts.highest, -facts.lowest) or 1.0
        columns = {**rows.columns, variable: Numbers(np.full(rows.size, far))}
        return effect, replace(rows, columns=columns), (order == 1) / far
    (curve,) = (curve for curve in block.curves if variable in curve.variables)
    if len(curve.variables) > 1 and order > 1:
        raise ValueError(
            f"{term.label} is a thin plate in several variables, whose curvature can be infinite "
            "at the data. Use order=1, or fit it with te()."
        )
    functions = _Derivatives(curve.functions, order, curve.variables.index(variable))
    curves = tuple(replace(c, functions=functions) if c is curve else c for c in block.curves)
    blocks = list(design.layout.blocks)
    blocks[term.block] = replace(block, curves=curves)
    return replace(effect, layout=replace(design.layout, blocks=tuple(blocks))), rows, 1.0


def _variable(design: Design, term: Term, along: str | None) -> Variable:
    numeric = {v.text: v for v in term.variables if not design.schema.levels(v)}
    if not numeric:
        raise ValueError(
            f"{term.label} has no numeric variable, so it has no derivative. "
            "Use partial_dependence for the effect of each level."
        )
    if along is None and len(numeric) == 1:
        return next(iter(numeric.values()))
    if str(along) not in numeric:
        choices = " or ".join(f"along={text!r}" for text in numeric)
        raise ValueError(f"Say in which variable to differentiate {term.label}: {choices}.")
    return numeric[str(along)]


@dataclass(frozen=True)
class _Derivatives:
    functions: Functions
    order: int
    axis: int

    @property
    def size(self) -> int:
        return self.functions.size

    def values(self, x: Array, derivative: int = 0) -> Array:
        if isinstance(self.functions, ThinPlates):
            return self.functions.slopes(x, self.axis)
        return self.functions.values(x, self.order + derivative)
