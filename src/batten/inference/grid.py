"""The rows at which a term is shown, and their values as users wrote them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from math import prod
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from batten.common import Array
from batten.data import Column, Labels, Numbers, open_source
from batten.design import Design, Frame, NewData, Placed, Quantity, Reader, Term, concatenate
from batten.formula import Variable, column_variable
from batten.smooths import BSplines

MOST_ROWS = 10_000_000
_POINTS = (100, 40, 15, 8)  # along each of one, two, three and more numeric variables
_MICROSECONDS_IN_A_DAY = 86_400e6


def term_grid(
    design: Design, terms: Sequence[Placed], at: Any = None, n: int | None = None
) -> Frame:
    """`at`, or else every level by `n` even steps of each number, for each level of a `by`.

    The last variable changes fastest. A numeric `by` is 1.
    """
    term = terms[0].term
    if not term.variables:
        raise ValueError(f"{term.label} has no variables. Find it in summary().parametric_terms.")
    frame = _even_rows(design, term, n) if at is None else _given_rows(design, term, at)
    by = term.smooth.by if term.smooth else None
    if by is None or by in term.variables:
        return frame

    def with_by(level: int | None) -> Frame:
        column: Column = Numbers(np.ones(frame.size))
        if level is not None:
            column = Labels(np.full(frame.size, level, np.int32), design.schema.levels(by))
        return Frame({**frame.columns, by: column}, frame.size)

    return concatenate([with_by(placed.term.level) for placed in terms])


def shown(design: Design, frame: Frame, variable: Variable) -> Any:
    """A variable's values, with levels as text and times as times."""
    facts = design.schema.variables[variable]
    if not isinstance(facts, Quantity):
        return np.array([*facts.levels, None], object)[frame.codes(variable)]
    if not facts.is_time:
        return frame.numbers(variable)
    ticks = np.rint(frame.numbers(variable) * _MICROSECONDS_IN_A_DAY)
    times = pd.DatetimeIndex(ticks.astype("datetime64[us]"))
    return times if facts.zone is None else times.tz_localize("UTC").tz_convert(facts.zone)


def _even_rows(design: Design, term: Term, n: int | None) -> Frame:
    levels = [design.schema.levels(variable) for variable in term.variables]
    if n is None:
        is_large = not term.k and max(map(len, levels)) > _POINTS[0]  # a line needs only its ends
        n = 2 if is_large else _POINTS[min(levels.count(()), len(_POINTS)) - 1]
    if not isinstance(n, Integral) or n < 2:
        raise ValueError(f"n is the number of points along each variable, 2 or more, not {n!r}.")
    shape = [len(own) or int(n) for own in levels]
    if prod(shape) > MOST_ROWS:
        raise ValueError(
            f"A grid for {term.label} would have {prod(shape):,} rows, and the limit is "
            f"{MOST_ROWS:,}. Lower n, or choose the rows with at=."
        )
    steps = np.indices(shape, np.int32).reshape(len(shape), -1)
    columns: dict[Variable, Column] = {
        variable: Labels(step, own) if own else Numbers(_span(design, term, variable, n)[step])
        for variable, own, step in zip(term.variables, levels, steps, strict=True)
    }
    return Frame(columns, prod(shape))


def _span(design: Design, term: Term, variable: Variable, n: int) -> Array:
    for curve in design.layout.blocks[term.block].curves:
        functions = curve.functions
        if curve.variables == (variable,) and isinstance(functions, BSplines) and functions.cyclic:
            return np.linspace(functions.lower, functions.upper, n)
    facts = design.schema.variables[variable]
    assert isinstance(facts, Quantity)
    return np.linspace(facts.lowest, facts.highest, n)


def _given_rows(design: Design, term: Term, at: Any) -> Frame:
    """Values are those of the variables themselves, unless a table has only their inputs."""
    texts = [variable.text for variable in term.variables]
    if not (isinstance(at, Mapping | str) or hasattr(at, "columns")):
        parts = [at if np.ndim(at) else [at]] if np.ndim(at) < 2 else list(np.asarray(at).T)
        if len(parts) != len(texts):
            raise ValueError(f"at needs a column for each of {', '.join(texts)}.")
        at = dict(zip(texts, parts, strict=True))
    source, schema = open_source(at), design.schema
    read = {
        v: replace(v, expression=column_variable(v.text).expression)
        if v.text in source.names
        else v
        for v in term.variables
    }
    schema = replace(schema, variables={read[v]: schema.variables[v] for v in read})
    reader = Reader({variable: schema.want(variable) for variable in read.values()})
    frames = list(NewData(source, {}).frames(reader, schema, schema.variables))
    if any(frame.positions is not None for frame in frames):
        raise ValueError(f"at has a missing value in {' or '.join(texts)}. Remove that row.")
    whole = concatenate(frames)
    return Frame({variable: whole.columns[read[variable]] for variable in read}, whole.size)
