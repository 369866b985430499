"""Settling what a formula leaves open: default bases, each variable's type, and `.`."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

from batten.common import Array, suggestion
from batten.data import Want
from batten.design.smooth import GROUPED, smooth_label
from batten.design.survey import Factor, Survey, Variables
from batten.formula import Formula, Margin, Parametric, Predictor, Smooth, Variable
from batten.smooths import (
    basis_codes,
    is_cyclic,
)

_VALUES_FOR_A_SMOOTH = 10


@dataclass(frozen=True)
class SmoothOptions:
    """The arguments of a fit that bear on every smooth."""

    basis: str | None = None
    knots: Mapping[str, Array] = field(default_factory=dict)
    select: bool = False


def with_defaults(formula: Formula, options: SmoothOptions) -> Formula:
    """Give every margin its basis code, and check the codes and the names in `knots`."""
    if options.basis is not None and options.basis not in basis_codes():
        hint = suggestion(str(options.basis), basis_codes())
        raise ValueError(f"There is no default basis {options.basis!r}. {hint}")
    predictors = tuple(
        replace(p, smooths=tuple(_smooth_with_defaults(s, options.basis) for s in p.smooths))
        for p in formula.predictors
    )
    smoothed = [v for p in predictors for v in p.undecided]
    smoothed += [v for p in predictors for smooth in p.smooths for v in smooth.variables]
    known = [name for variable in smoothed for name in knot_names(variable)]
    for name in options.knots:
        if name not in known:
            hint = suggestion(name, known) if known else "Leave knots out."
            raise ValueError(f"knots names {name!r}, which no smooth uses. {hint}")
    return replace(formula, predictors=predictors)


def wanted(formula: Formula) -> dict[Variable, Want]:
    """Every variable on the right, and what it must be."""
    wants: dict[Variable, Want] = {}
    for variable, want in _uses(formula):
        if variable.role != "any":
            want = "label" if variable.role == "factor" else "quantity"
        if wants.get(variable, "any") == "any":
            wants[variable] = want
    return wants


def spread(formula: Formula) -> set[Variables]:
    """The variables, alone and together, whose distinct values may decide a basis."""
    keys: set[Variables] = {(v,) for p in formula.predictors for v in p.undecided}
    for margin in (m for p in formula.predictors for s in p.smooths for m in s.margins):
        if margin.bs != "re":
            keys |= {margin.variables, *((variable,) for variable in margin.variables)}
        if margin.bs in GROUPED and margin.bs != "re" and len(margin.variables) == 3:
            keys |= {tuple(v for v in margin.variables if v != out) for out in margin.variables}
    return keys


def decided(predictor: Predictor, survey: Survey, options: SmoothOptions) -> Predictor:
    """Make each column that `.` stands for a smooth, a line or a factor, or nothing if constant."""
    lines, smooths = [], []
    for variable in predictor.undecided:
        facts = survey.variables[variable]
        count = len(facts.levels if isinstance(facts, Factor) else survey.values((variable,)))
        if count >= _VALUES_FOR_A_SMOOTH and not isinstance(facts, Factor):
            smooth = Smooth("s", (Margin((variable,)),))
            smooths.append(_smooth_with_defaults(smooth, options.basis))
        elif count > 1:
            lines.append(Parametric((variable,)))
    parametric = sorted([*predictor.parametric, *lines], key=lambda term: len(term.variables))
    return replace(
        predictor,
        parametric=tuple(parametric),
        smooths=(*predictor.smooths, *smooths),
        undecided=(),
    )


def _smooth_with_defaults(smooth: Smooth, basis: str | None) -> Smooth:
    margins = []
    for margin in smooth.margins:
        single = len(margin.variables) == 1
        usual = "ps" if smooth.shape else "tp" if smooth.kind == "s" else "cr"
        code = margin.bs or ((basis or usual) if single else "ts" if basis == "ts" else "tp")
        allowed = [*basis_codes(), *(GROUPED if smooth.kind == "s" else ["re"])]
        if code not in allowed:
            hint = suggestion(code, allowed)
            raise ValueError(f"{smooth_label(smooth, 0)} cannot have the basis {code!r}. {hint}")
        if margin.period is not None and not is_cyclic(smooth.xt or code):
            raise ValueError(
                f"{smooth_label(smooth, 0)} has a period, and its basis {code!r} is not cyclic. "
                "Add bs='cc', or take the period out."
            )
        if code == "re" and single:
            margin = replace(margin, variables=(replace(margin.variables[0], role="factor"),))
        margins.append(replace(margin, bs=code))
    if smooth.shape and (len(smooth.variables) > 1 or margins[0].bs in GROUPED):
        raise ValueError(
            f"{smooth_label(smooth, 0)} cannot have a shape. Only a smooth of one numeric "
            "variable can, with or without by=."
        )
    return replace(smooth, margins=tuple(margins))


def _uses(formula: Formula) -> Iterator[tuple[Variable, Want]]:
    for predictor in formula.predictors:
        for term in predictor.parametric:
            yield from ((variable, "any") for variable in term.variables)
        for smooth in predictor.smooths:
            for margin in smooth.margins:
                want: Want = "any" if margin.bs in GROUPED else "quantity"
                yield from ((variable, want) for variable in margin.variables)
            if smooth.by:
                yield smooth.by, "any"
        yield from ((variable, "number") for variable in predictor.offsets)
        yield from ((variable, "any") for variable in predictor.undecided)


def knot_names(variable: Variable) -> list[str]:
    """What `knots=` may call it."""
    column = variable.expression.column
    return [variable.text] if column is None else [variable.text, column]
