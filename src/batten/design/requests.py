"""What each basis of a smooth is built from: its code, its size, its knots and its values."""

from collections.abc import Callable, Sequence
from functools import cache
from math import prod

import numpy as np

from batten.common import Array
from batten.design.defaults import SmoothOptions, knot_names
from batten.design.schema import Schema
from batten.design.smooth import GROUPED, curved_margins, smooth_label
from batten.design.survey import Survey, Variables
from batten.formula import Smooth
from batten.smooths import (
    Basis,
    Request,
    as_margin,
    build_basis,
    default_size,
)

_MARGIN_SIZE = 5

Pool = Callable[..., Array]


def pool_of(survey: Survey) -> Pool:
    """Gives the distinct values of some margins together, once for all that share them."""

    @cache
    def pool(*margins: Variables) -> Array:
        values = [survey.values(variables) for variables in margins]
        return np.unique(np.concatenate(values), axis=0) if values[1:] else values[0]

    return pool


def requests(
    smooth: Smooth, linked: Sequence[Smooth], pool: Pool, schema: Schema, options: SmoothOptions
) -> list[tuple[str, Request]]:
    """The code and request of each basis. Smooths `linked` by an id share the first one's."""
    label = smooth_label(smooth, 0)
    _check_variables(label, smooth, schema)
    shapes = [curved_margins(other, schema) for other in linked]
    if len({tuple(len(margin.variables) for margin in shape) for shape in shapes}) > 1:
        raise ValueError(
            f"The smooths with id={smooth.id} have different numbers of variables, so they cannot "
            "share smoothing parameters. Give them different ids."
        )
    found = []
    for margins in zip(*shapes, strict=True):
        first = margins[0]
        values = pool(*(margin.variables for margin in margins))
        k = first.k if isinstance(first.k, int) else None
        if k is None and smooth.kind != "s":
            k = _MARGIN_SIZE ** len(first.variables)
        knots = _knots(first.variables, options)
        if first.k == "auto" and knots is not None and len(knots) > 2:
            raise ValueError(f"{label} has k='auto', so knots can give only its two ends.")
        request = Request(label, values, k, first.m, knots, first.period, first.quantile_knots)
        found.append((first.bs or "tp", request))
    return found


def requested_size(found: Sequence[tuple[str, Request]]) -> int:
    """About how many functions these would be, known before they are built."""
    sizes = []
    for code, request in found:
        k = request.k or default_size(code, np.atleast_2d(request.values.T).shape[0])
        sizes.append(k if request.knots is not None else min(k, len(request.values)))
    return prod(sizes)


def build_bases(smooth: Smooth, found: Sequence[tuple[str, Request]]) -> tuple[Basis, ...]:
    bases = [build_basis(code, request) for code, request in found]
    if smooth.kind == "s":
        return tuple(bases)
    return tuple(as_margin(c, b, r.values) for (c, r), b in zip(found, bases, strict=True))


def _check_variables(label: str, smooth: Smooth, schema: Schema) -> None:
    for margin in smooth.margins:
        factors = [variable for variable in margin.variables if schema.levels(variable)]
        if margin.bs not in GROUPED and factors:
            raise ValueError(
                f"{label} needs numbers, and {factors[0].text!r} is a factor. Use it as by=, "
                "or with bs='re' or bs='fs'."
            )
        if margin.bs in GROUPED and not factors:
            raise ValueError(
                f"{label} with bs={margin.bs!r} needs a factor, and all its variables are numbers. "
                "Write factor(...) around the one that names the groups."
            )
        if margin.bs in ("fs", "sz") and len(factors) == len(margin.variables):
            raise ValueError(
                f"{label} with bs={margin.bs!r} needs a numeric variable as well as the factor. "
                "For a random intercept use bs='re'."
            )


def _knots(variables: Variables, options: SmoothOptions) -> Array | None:
    given = [
        next((options.knots[name] for name in knot_names(v) if name in options.knots), None)
        for v in variables
    ]
    known = [knots for knots in given if knots is not None]
    if not known or len(variables) == 1:
        return given[0]
    if len(known) < len(variables) or len({len(knots) for knots in known}) > 1:
        names = " and ".join(repr(variable.text) for variable in variables)
        raise ValueError(f"knots must give {names} the same number of values, or none of them any.")
    return np.column_stack(known)
