"""What a figure is drawn from: a fit, any rows that came with it, and the names of things."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from math import prod
from typing import Any, Self

import numpy as np
from matplotlib import dates
from matplotlib.axis import Axis
from numpy.typing import ArrayLike

from batten.common import Array, Indices
from batten.data import Column, Labels, Numbers
from batten.design import Factor, Frame, Inputs, Placed, Quantity, Schema, is_apart
from batten.engine import Fit
from batten.formula import Variable
from batten.inference import Effect, observed, shown
from batten.plot.sample import Sample
from batten.plot.style import short

MOST_POINTS = 10_000


@dataclass(frozen=True)
class Scene:
    """A fit and a sample of rows. Without rows, what the fit remembers stands in for them."""

    fit: Fit
    inputs: Inputs
    sample: Sample | None

    @classmethod
    def of(cls, fit: Fit, inputs: Inputs, data: Any, y: Any, weights: Any) -> Self:
        """An array without its `y` still gives medians and rugs."""
        if data is None:
            if y is not None or weights is not None:
                raise ValueError("y and weights belong to rows of data. Give the data too.")
            return cls(fit, inputs, None)
        effect = Effect.whole(fit)
        if y is None and is_apart(inputs.response[0]):
            frames = inputs.open(data).frames(effect.reader, fit.design.schema, effect.fixed)
        else:
            frames = observed(effect, inputs, data, y, weights)
        return cls(fit, inputs, Sample.of(frames))

    @property
    def schema(self) -> Schema:
        return self.fit.design.schema

    @property
    def terms(self) -> list[Placed]:
        """All but the intercepts, and those of which other terms left nothing."""
        return [p for p in self.fit.design.placed if p.term.variables and p.term.size]

    @property
    def has_response(self) -> bool:
        return self.sample is not None and self.sample.rows.y is not None

    # Values

    def frame(self, values: Mapping[Variable, ArrayLike]) -> Frame:
        """Every combination of these numbers and codes, the last changing fastest."""
        arrays = {variable: np.atleast_1d(own) for variable, own in values.items()}
        size = run = prod(map(len, arrays.values()))
        columns: dict[Variable, Column] = {}
        for variable, own in arrays.items():
            run //= len(own)
            spread, levels = own[np.arange(size) // run % len(own)], self.schema.levels(variable)
            columns[variable] = (
                Labels(spread.astype(np.int32), levels) if levels else Numbers(spread.astype(float))
            )
        return Frame(columns, size)

    def seen(self, variables: tuple[Variable, ...], levels: Mapping[Variable, int]) -> Array | None:
        """(n, d): where there was data, at these levels if that is known."""
        if self.sample is None:
            remembered = self.schema.samples.get(variables)
            return None if remembered is None else remembered.reshape(-1, len(variables))
        rows = self.sample.rows
        kept = np.ones(rows.size, bool)
        for variable, code in levels.items():
            kept &= rows.codes(variable) == code
        return np.column_stack([rows.numbers(variable)[kept] for variable in variables])

    def commonest(self, variable: Variable, most: int) -> Indices:
        """The codes of a factor's commonest levels, in the levels' order."""
        facts = self.schema.variables[variable]
        assert isinstance(facts, Factor)
        if self.sample is None:
            counts = np.array([facts.counts[level] for level in facts.levels])
        else:
            counts = np.bincount(self.sample.rows.codes(variable) + 1, None, len(facts.levels) + 1)
            counts = counts[1:]  # levels that the fit never saw are -1
        return np.sort(np.argsort(-counts, kind="stable")[:most])

    def held(self, variable: Variable) -> float:
        """The median, or the commonest level. Distinct values tell a median only if few repeat."""
        facts = self.schema.variables[variable]
        if isinstance(facts, Factor):
            return int(self.commonest(variable, 1)[0])
        is_known = self.sample or self.schema.distinct.get((variable,), 0) > self.fit.count / 2
        values = self.seen((variable,), {})
        return float(np.median(values)) if is_known and values is not None else facts.mean

    def quantity(self, variable: Variable) -> Quantity:
        facts = self.schema.variables[variable]
        assert isinstance(facts, Quantity)
        return facts

    # Axes

    def placed(self, variable: Variable, values: Array) -> Array:
        """Values as an axis counts them. Matplotlib's day zero may differ from ours."""
        return values + self._epoch if self.quantity(variable).is_time else values

    def graduate(self, axis: Axis, variable: Variable) -> None:
        """Write times as dates, in their own zone."""
        facts = self.quantity(variable)
        if facts.is_time:
            zone = shown(self.fit.design, self.frame({variable: 0}), variable).tz or "UTC"
            locator = dates.AutoDateLocator(zone, minticks=3, maxticks=7)  # type: ignore[no-untyped-call]
            axis.set_major_locator(locator)
            axis.set_major_formatter(dates.ConciseDateFormatter(locator, zone))  # type: ignore[no-untyped-call]

    @cached_property
    def _epoch(self) -> float:
        return float(dates.date2num(np.datetime64("1970-01-01")))  # type: ignore[no-untyped-call]

    # Words

    def name(self, variable: Variable) -> str:
        """A column's own name, without the formula's backticks."""
        column = variable.expression.column
        return f"column {column}" if column and column.isdigit() else column or variable.text

    def setting(self, variable: Variable, value: float) -> str:
        """Such as "temp = 0.48"."""
        written: Any = shown(self.fit.design, self.frame({variable: value}), variable)[0]
        if isinstance(written, float):
            written = f"{written:.4g}" if abs(written) < 1e4 else f"{written:,.7g}"
        elif not isinstance(written, str):
            written = f"{written:%Y-%m-%d %H:%M}".removesuffix(" 00:00")
        return f"{short(self.name(variable), 20)} = {short(written, 20)}"

    @property
    def classes(self) -> tuple[str, ...]:
        facts = self.schema.response
        return facts.levels if isinstance(facts, Factor) else ()

    @property
    def response(self) -> str:
        """The name of the response, as it is drawn."""
        first, *failures = self.inputs.response
        name = first.text if is_apart(first) else self.name(first)
        if failures:
            return f"share of {name}"
        return f"{name} = {self.classes[1]}" if self.classes and not self.is_labelled else name

    @property
    def is_labelled(self) -> bool:
        return self.fit.family.labelled

    def effect(self, predictor: int) -> str:
        """What a term of this predictor adds to."""
        family = self.fit.family
        if family.name == "multinomial":
            return f"Log odds, {self.classes[predictor + 1]} against {self.classes[0]}"
        if predictor:
            return f"Effect on log(sd of {self.response})"
        if family.link == "identity":
            return f"Effect on {self.response}"
        return f"Effect on {family.link}({self.response})"

    def share_drawn(self, most: int) -> str:
        """A remark for a figure that leaves rows out."""
        total = self.sample.total if self.sample else 0
        return f"{most:,} of {total:,} rows" if total > most else ""
