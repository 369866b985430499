"""The arguments of a fit, checked before any row is read."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Real
from typing import Any, cast

import numpy as np

from batten.common import Array
from batten.data import Numbers, open_source
from batten.design import (
    Inputs,
    Plan,
    Reader,
    Response,
    Serial,
    SmoothOptions,
    Survey,
    narrowed,
    wanted,
    with_defaults,
)
from batten.engine import Smoothing, choose_criterion
from batten.families import Family
from batten.formula import Formula, Variable, column_variable, parse


@dataclass(frozen=True)
class Specification:
    formula: Formula
    family: Family
    smoothing: Smoothing
    options: SmoothOptions
    weights: Variable | None = None
    serial: Serial | None = None

    @property
    def response(self) -> Response:
        return Response(self.formula.response, self.family)

    @cached_property
    def reader(self) -> Reader:
        variables = wanted(self.formula)
        if self.serial and self.serial.series:
            variables[self.serial.series] = "label"
        return Reader(variables, self.response, self.weights)

    def plan(self, formula: Formula, survey: Survey) -> Plan:
        # Under AR(1) a row can touch two levels, so no block is diagonal.
        plan = Plan.of(formula, survey, self.options, tail=self.serial is None)
        if self._frees_tail(plan):  # it may then be aliased, which only dense columns can show
            plan = Plan.of(formula, survey, self.options, tail=False)
        return narrowed(plan)

    def _frees_tail(self, plan: Plan) -> bool:
        """Whether the λ that is held for the plan's tail is 0."""
        held = self.smoothing.held
        if held is None or held.all() or not plan.layout.tail:
            return False
        on_tail = plan.design().penalties.diagonals[:, -1]
        return len(held) == len(on_tail) and not held @ on_tail

    def inputs(self, names: Sequence[str], positional: bool) -> Inputs:
        used = {name for variable in wanted(self.formula) for name in variable.expression.columns}
        in_order = tuple(name for name in names if name in used)
        response = self.formula.response
        return Inputs(tuple(names), in_order, positional, response, self.weights, self.serial)


def specify(
    formula: Any,
    names: Sequence[str] | None,
    family: Family,
    *,
    response: tuple[Variable, ...] = (),
    weights: Variable | None = None,
    method: str = "REML",
    basis: str | None = None,
    knots: Mapping[Any, Any] | None = None,
    select: bool = False,
    gamma: float = 1.0,
    smoothing_params: Any = None,
    rho: float | None = None,
    series: str | int | None = None,
) -> Specification:
    """`response` is given if the formula has no left side. The rest is as in `gam`."""
    if isinstance(series, int) and names and 0 <= series < len(names):
        series = names[series]
    serial = _serial(rho, series, family)
    others = [*response, weights, serial and serial.series]
    reserved = [name for v in others if v for name in v.expression.columns]
    parsed = parse(formula, names, has_y=bool(response), reserved=reserved)
    options = SmoothOptions(basis, _knots(knots), bool(select))
    parsed = with_defaults(replace(parsed, response=response or parsed.response), options)
    if not (isinstance(gamma, Real) and 0 < gamma < np.inf):
        raise ValueError(f"gamma must be a positive number, such as 1.4, not {gamma!r}.")
    smoothing = Smoothing(choose_criterion(method, family, float(gamma)), _held(smoothing_params))
    return Specification(parsed, family, smoothing, options, weights, serial)


def _serial(rho: float | None, series: str | int | None, family: Family) -> Serial | None:
    if rho is None:
        if series is not None:
            raise ValueError(
                "series marks where AR(1) residuals start afresh, so it needs rho too."
            )
        return None
    if not (isinstance(rho, Real) and -1 < rho < 1):
        raise ValueError(f"rho is a correlation, so it must lie between -1 and 1, not {rho!r}.")
    if not family.quadratic:
        raise ValueError(
            "rho needs the gaussian family with the identity link. For other models, add a smooth "
            "of time or a random effect instead."
        )
    if series is not None and not isinstance(series, str | int):
        raise ValueError("series must be the name or position of a column of the data.")
    variable = None if series is None else replace(column_variable(str(series)), role="factor")
    return Serial(float(rho), variable)


def _knots(knots: Mapping[Any, Any] | None) -> dict[str, Array]:
    if knots is None:
        return {}
    if not isinstance(knots, Mapping):
        raise ValueError("knots must map a column to its values, such as {'hour': [0, 24]}.")
    found = {}
    for name, values in knots.items():
        label = f"knots[{name!r}]"
        given = open_source({label: values}).read({label: "quantity"})
        numbers = cast(Numbers, next(iter(given)).columns[label]).values
        if len(numbers) < 2 or not np.isfinite(numbers).all():
            raise ValueError(f"{label} must hold two or more finite values.")
        found[str(name)] = numbers
    return found


def _held(smoothing_params: Any) -> Array | None:
    if smoothing_params is None:
        return None
    try:
        held = np.array(smoothing_params, dtype=float, ndmin=1)
    except (TypeError, ValueError):
        held = np.array([np.nan])
    if held.ndim > 1 or not (np.isfinite(held) & (held >= 0)).all():
        raise ValueError(
            "smoothing_params must be a list of finite numbers, none negative, one for each "
            f"penalty, not {smoothing_params!r}. To hold only some, write sp= in those terms."
        )
    return held
