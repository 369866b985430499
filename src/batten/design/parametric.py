"""Intercepts, lines, factors and their interactions, coded as R codes them."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from math import prod

import numpy as np

from batten.common import Array
from batten.design.blocks import Block
from batten.design.schema import Schema
from batten.design.survey import Quantity
from batten.design.term import Term
from batten.formula import Predictor, Variable

# A column is a product of numeric variables (with None) and of indicators (with their level).
Monomial = frozenset[tuple[Variable, int | None]]
# For a coefficient that is fitted on centred variables: its column in terms of the plain ones.
Uncentring = dict[str, dict[str, float]]


@dataclass(frozen=True)
class _Coding:
    label: str
    variables: tuple[Variable, ...]
    levels: dict[Variable, range]  # those of each factor that get a column

    @property
    def lines(self) -> list[Variable]:
        return [variable for variable in self.variables if variable not in self.levels]

    def cells(self) -> Iterator[dict[Variable, int]]:
        """The levels of each column, the first factor's changing fastest."""
        for cell in product(*reversed(self.levels.values())):
            yield dict(zip(reversed(self.levels), cell, strict=True))

    def monomial(self, cell: dict[Variable, int]) -> Monomial:
        return frozenset((variable, cell.get(variable)) for variable in self.variables)


class ParametricPlan:
    """One predictor's parametric terms.

    Sums of products lose the digits of a variable that is far from zero. So a line is fitted on
    its centred variable wherever the lower-order terms make that the same model.
    """

    def __init__(self, predictor: Predictor, index: int, schema: Schema) -> None:
        self._index, self._schema = index, schema
        self._suffix = f".{index}" if index else ""
        self._codings = _codings(predictor, schema)
        self.sizes = [(c.label, prod(map(len, c.levels.values()))) for c in self._codings]

    def build(self, first_block: int) -> tuple[list[Block], list[Term], Uncentring]:
        names = {c.monomial(cell): self._name(c, cell) for c in self._codings for cell in c.cells()}
        blocks: list[Block] = []
        terms: list[Term] = []
        uncentring: Uncentring = {}
        for coding in self._codings:
            shifts, expansions = self._centring(coding, names)
            factors = tuple((v, len(self._schema.levels(v))) for v in reversed(coding.levels))
            multipliers = tuple((v, shifts.get(v, 0.0)) for v in coding.lines)
            blocks.append(Block(self._index, factors, multipliers=multipliers))
            uncentring |= expansions
            # The factor that varies slowest only repeats the others' matrix, and needs none itself.
            slowest, *others = list(reversed(coding.levels.values())) or [range(1)]
            transform: Array = np.ones((1, 1))
            for levels in others:
                transform = np.kron(transform, np.eye(levels.stop)[:, levels.start :])
            term = Term(
                coding.label + self._suffix,
                "parametric" if coding.variables else "intercept",
                self._index,
                first_block + len(terms),
                transform,
                repeats=len(slowest),
                start=slowest.start * len(transform),
                variables=coding.variables,
                names=tuple(names[coding.monomial(cell)] for cell in coding.cells()),
            )
            terms.append(term)
        return blocks, terms, uncentring

    def _name(self, coding: _Coding, cell: dict[Variable, int]) -> str:
        parts = [
            v.text + (self._schema.levels(v)[cell[v]] if v in cell else "")
            for v in coding.variables
        ]
        return (":".join(parts) or coding.label) + self._suffix

    def _centring(
        self, coding: _Coding, names: dict[Monomial, str]
    ) -> tuple[dict[Variable, float], Uncentring]:
        shifts: dict[Variable, float] = {}
        expansions: Uncentring = {}
        for variable in coding.lines:
            facts = self._schema.variables[variable]
            assert isinstance(facts, Quantity)
            trial = shifts | {variable: facts.mean}
            try:
                expansions = {
                    names[column]: self._expand(column, trial, names)
                    for column in map(coding.monomial, coding.cells())
                }
            except LookupError:
                continue
            shifts = trial
        return shifts, expansions

    def _expand(
        self, column: Monomial, shifts: dict[Variable, float], names: dict[Monomial, str]
    ) -> dict[str, float]:
        """Multiply out Π (x − shift), in the model's columns."""
        total: dict[str, float] = defaultdict(float)
        for taken in product([False, True], repeat=len(shifts)):
            constants = [variable for variable, take in zip(shifts, taken, strict=True) if take]
            factor = prod(-shifts[variable] for variable in constants)
            rest = column - {(variable, None) for variable in constants}
            for name, weight in self._express(rest, names):
                total[name] += factor * weight
        return dict(total)

    def _express(self, monomial: Monomial, names: dict[Monomial, str]) -> list[tuple[str, float]]:
        """A monomial as a sum of the model's columns, or a LookupError."""
        if monomial in names:
            return [(names[monomial], 1.0)]
        for variable, level in monomial:
            if level == 0:  # the reference level is the whole less the other levels
                rest = monomial - {(variable, level)}
                others = range(1, len(self._schema.levels(variable)))
                parts = [self._express(rest | {(variable, other)}, names) for other in others]
                return self._express(rest, names) + [(n, -w) for part in parts for n, w in part]
        for coding in self._codings:  # or the sum over all levels of one more factor
            for variable, levels in coding.levels.items():
                whole = [monomial | {(variable, level)} for level in levels]
                if levels.start == 0 and all(part in names for part in whole):
                    return [(names[part], 1.0) for part in whole]
        raise LookupError


def _codings(predictor: Predictor, schema: Schema) -> list[_Coding]:
    """A factor leaves out its first level where an earlier term covers the rest of its term."""
    codings = [_Coding("(Intercept)", (), {})] if predictor.intercept else []
    has_constant = predictor.intercept
    for term in predictor.parametric:
        levels = {}
        for variable in filter(schema.levels, term.variables):
            rest = set(term.variables) - {variable}
            covered = not rest or any(rest <= set(earlier.variables) for earlier in codings)
            levels[variable] = range(int(covered and has_constant), len(schema.levels(variable)))
            has_constant = True
        codings.append(_Coding(term.label, term.variables, levels))
    return codings
