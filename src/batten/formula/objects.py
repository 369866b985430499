"""Terms as objects, for those who build a model in code instead of writing a formula."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral, Real

from batten.formula.algebra import check_distinct
from batten.formula.expression import Expression
from batten.formula.terms import Formula, Margin, Parametric, Predictor, Smooth, Variable
from batten.formula.variables import Scope

# What comes before the penalty's order in `m`, for the bases that have a choice of penalty.
_CUBIC_ORDER = {"bs": (3,), "ps": (2,), "cp": (2,), "tp": (), "ts": ()}


@dataclass(frozen=True)
class SmoothTerm:
    """A smooth of one column.

    `variable` and `by` are a column's position or name. `basis_type` is "bspline" (cubic
    B-splines, on "quantile" or "uniform" knots as `knot_method` says), "cubic" (a cubic regression
    spline) or any `bs` code. `n_basis` is the number of basis functions, and `penalty_order` the
    derivative or difference that is penalised. `lambda_` fixes the smoothing parameter.
    """

    variable: int | str
    basis_type: str = "bspline"
    n_basis: int = 10
    penalty_order: int = 2
    by: int | str | None = None
    lambda_: float | None = None
    knot_method: str = "quantile"

    def __post_init__(self) -> None:
        _require(self, "variable", _is_column(self.variable), _COLUMN)
        _require(self, "by", self.by is None or _is_column(self.by), _COLUMN)
        _require(self, "basis_type", isinstance(self.basis_type, str), "a name such as 'bspline'")
        _require(self, "n_basis", _is_whole(self.n_basis, 3), "a whole number, 3 or more")
        _require(self, "penalty_order", _is_whole(self.penalty_order, 0), "a whole number from 0")
        has_order = self.penalty_order == 2 or _code(self) in _CUBIC_ORDER
        _require(self, "penalty_order", has_order, f"2 with the basis {self.basis_type!r}")
        is_weight = isinstance(self.lambda_, Real) and 0 <= self.lambda_ < math.inf
        _require(self, "lambda_", self.lambda_ is None or is_weight, "finite and not negative")
        is_method = self.knot_method in ("quantile", "uniform")
        _require(self, "knot_method", is_method, "'quantile' or 'uniform'")


@dataclass(frozen=True)
class ParametricTerm:
    """A column, by position or name: a straight line if it is numeric, otherwise a factor."""

    variable: int | str

    def __post_init__(self) -> None:
        _require(self, "variable", _is_column(self.variable), _COLUMN)


TermObject = SmoothTerm | ParametricTerm
_COLUMN = "a column's name, or its position counted from 0"


def from_objects(terms: Sequence[TermObject], scope: Scope) -> Formula:
    smooths = [_smooth(term, scope) for term in terms if isinstance(term, SmoothTerm)]
    check_distinct(smooths)
    parametric = dict.fromkeys(
        Parametric((_variable(term.variable, scope),))
        for term in terms
        if isinstance(term, ParametricTerm)
    )
    text = " + ".join([*map(_describe, smooths), *(term.label for term in parametric)])
    return Formula((), (Predictor(tuple(parametric), tuple(smooths)),), text)


def _smooth(term: SmoothTerm, scope: Scope) -> Smooth:
    code = _code(term)
    margin = Margin(
        (_variable(term.variable, scope),),
        bs=code,
        k=None if code == "re" else int(term.n_basis),
        m=(*_CUBIC_ORDER[code], int(term.penalty_order)) if code in _CUBIC_ORDER else (),
        quantile_knots=term.basis_type == "bspline" and code == "bs",
    )
    by = None if term.by is None else _variable(term.by, scope)
    return Smooth("s", (margin,), by, sp=() if term.lambda_ is None else (float(term.lambda_),))


def _code(term: SmoothTerm) -> str:
    bspline = "ps" if term.knot_method == "uniform" else "bs"
    return {"bspline": bspline, "cubic": "cr"}.get(term.basis_type, term.basis_type)


def _variable(column: int | str, scope: Scope) -> Variable:
    return scope.variable(Expression("name" if isinstance(column, str) else "number", str(column)))


def _describe(smooth: Smooth) -> str:
    by = f", by={smooth.by.text}" if smooth.by else ""
    return f"s({smooth.variables[0].text}, bs={smooth.margins[0].bs!r}{by})"


def _is_whole(value: object, least: int) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool) and int(value) >= least


def _is_column(value: object) -> bool:
    return isinstance(value, str) or _is_whole(value, 0)


def _require(term: TermObject, field: str, holds: bool, wanted: str) -> None:
    if not holds:
        given = getattr(term, field)
        raise ValueError(f"{type(term).__name__}'s {field} must be {wanted}, not {given!r}.")
