"""The first pass: what must be known about all rows before any basis can be built."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from typing import Self

import numpy as np

from batten.common import Array, Indices
from batten.data import Column, Labels, Times, in_parallel, level_key, sort_levels
from batten.design.distinct import Distinct
from batten.design.frame import Frame
from batten.families import ResponseFacts
from batten.formula import Variable

MOST_LEVELS = 1_000_000
_WORTH_THREADS = 100_000

Variables = tuple[Variable, ...]


@dataclass(frozen=True)
class Quantity:
    """A numeric variable or a time."""

    total_weight: float
    mean: float
    variance: float
    lowest: float
    highest: float
    is_time: bool = False
    zone: str | None = None
    whole: bool = False  # whether all values are whole numbers

    def __add__(self, other: Self) -> Self:
        total = self.total_weight + other.total_weight
        share, gap = other.total_weight / total, other.mean - self.mean
        return replace(
            self,
            total_weight=total,
            mean=self.mean + share * gap,
            variance=(1 - share) * (self.variance + share * gap**2) + share * other.variance,
            lowest=min(self.lowest, other.lowest),
            highest=max(self.highest, other.highest),
            whole=self.whole and other.whole,
        )


@dataclass(frozen=True)
class Factor:
    counts: Mapping[str, float]  # also of levels that were declared and never used
    declared: bool = False
    ordered: bool = False

    @cached_property
    def levels(self) -> tuple[str, ...]:
        used = [level for level, count in self.counts.items() if count]
        return tuple(used if self.declared else sort_levels(used))

    def exceeds(self, levels: int) -> bool:
        return len(self.counts) > levels and sum(map(bool, self.counts.values())) > levels

    def codes(self, levels: Iterable[str]) -> Indices:
        """The place of each among this factor's levels, in any spelling, or -1."""
        exact = self._codes
        found = [
            exact[x] if x in exact else self._loose_codes.get(level_key(x), -1) for x in levels
        ]
        return np.array(found, np.int32)

    @cached_property
    def _codes(self) -> dict[str, int]:
        return {level: code for code, level in enumerate(self.levels)}

    @cached_property
    def _loose_codes(self) -> dict[str, int]:
        return {level_key(level): code for code, level in enumerate(self.levels)}

    def __add__(self, other: Self) -> Self:
        counts = {**other.counts, **self.counts}
        for level in compress(other.counts, other.counts.values()):  # a batch may use few of many
            counts[level] = self.counts.get(level, 0) + other.counts[level]
        # Chunks that declare different levels agree on no order.
        declared = self.declared and other.declared and list(self.counts) == list(other.counts)
        return type(self)(counts, declared, self.ordered and other.ordered)


Facts = Quantity | Factor


@dataclass(frozen=True)
class Survey:
    count: float
    missing: int
    variables: Mapping[Variable, Facts]
    distinct: Mapping[Variables, Distinct]
    response: Facts | None

    def __post_init__(self) -> None:
        for variable, facts in self.variables.items():
            if isinstance(facts, Factor) and facts.exceeds(MOST_LEVELS):
                raise ValueError(
                    f"{variable.text!r} has more than {MOST_LEVELS:,} levels, which is the limit. "
                    "If it identifies rows, leave it out; otherwise merge its rare levels."
                )

    @classmethod
    def of(cls, read: tuple[Frame, int], spread: Collection[Variables]) -> Self:
        """`spread` names the variables, alone or together, whose distinct values are needed."""
        frame, missing = read
        if not frame.size:
            return cls(0, missing, {}, {}, None)
        variables = {variable: _facts(column) for variable, column in frame.columns.items()}
        numeric = [key for key in spread if all(isinstance(variables[v], Quantity) for v in key)]
        run = in_parallel if frame.size >= _WORTH_THREADS else map
        distinct = dict(zip(numeric, run(Distinct.of, map(frame.points, numeric)), strict=True))
        response = None if frame.y is None else _facts(frame.y, frame.weights, fully=True)
        return cls(frame.size, missing, variables, distinct, response)

    def __add__(self, other: Self) -> Self:
        missing = self.missing + other.missing
        if not (self.count and other.count):
            return replace(self if self.count else other, missing=missing)
        return type(self)(
            self.count + other.count,
            missing,
            {v: _joined(v.text, facts, other.variables[v]) for v, facts in self.variables.items()},
            {key: values + other.distinct[key] for key, values in self.distinct.items()},
            self.response and other.response and _joined("y", self.response, other.response),
        )

    def values(self, variables: Variables) -> Array:
        """Distinct values or points. Those of one variable always include its extremes."""
        distinct, facts = self.distinct[variables], self.variables[variables[0]]
        if len(variables) > 1 or not distinct.halvings:
            return distinct.values
        assert isinstance(facts, Quantity)
        return np.concatenate([[facts.lowest], distinct.values[1:-1], [facts.highest]])

    def response_facts(self, name: str) -> ResponseFacts:
        y = self.response
        if isinstance(y, Quantity):
            return ResponseFacts(
                name, self.count, y.mean, y.variance**0.5, y.lowest, y.highest, whole=y.whole
            )
        assert y is not None
        codes = as_quantity(y)
        shares = tuple(y.counts[level] / codes.total_weight for level in y.levels)
        return ResponseFacts(
            name, self.count, codes.mean, codes.variance**0.5, 0, codes.highest, y.levels, shares
        )


def as_quantity(facts: Facts) -> Quantity:
    """Levels count as their codes."""
    if isinstance(facts, Quantity):
        return facts
    counts = np.array([facts.counts[level] for level in facts.levels])
    return _quantity(np.arange(len(counts), dtype=float), counts, fully=True)


def _facts(column: Column, weights: Array | None = None, fully: bool = False) -> Facts:
    if isinstance(column, Labels):
        counts = np.bincount(column.codes, weights, len(column.levels)).tolist()
        return Factor(
            dict(zip(column.levels, counts, strict=True)), column.declared, column.ordered
        )
    quantity = _quantity(column.values, weights, fully)
    if isinstance(column, Times):
        return replace(quantity, is_time=True, zone=column.zone)
    return quantity


def _quantity(values: Array, weights: Array | None, fully: bool) -> Quantity:
    """Only a response is described `fully`, with its variance and whether it is whole."""
    total = len(values) if weights is None else float(weights.sum())

    def average(of: Array) -> float:
        return float(of.sum() if weights is None else of @ weights) / total

    lowest, highest = float(values.min()), float(values.max())
    mean = min(max(average(values), lowest), highest)
    if not fully:
        return Quantity(total, mean, 0.0, lowest, highest)
    whole = lowest.is_integer() and highest.is_integer() and np.array_equal(values, values.round())
    return Quantity(total, mean, average((values - mean) ** 2), lowest, highest, whole=whole)


def _joined(name: str, first: Facts, second: Facts) -> Facts:
    if isinstance(first, Quantity) and isinstance(second, Quantity):
        return first + second
    if isinstance(first, Factor) and isinstance(second, Factor):
        return first + second
    raise ValueError(
        f"{name!r} holds numbers in some rows and labels in others. "
        f"Give it one type throughout, or write factor({name})."
    )
