"""A term as it was written: a smooth with all the levels of its `by`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from math import prod

import numpy as np
from numpy.typing import ArrayLike

from batten.common import Array
from batten.design import Frame, Placed, Term, concatenate, smooth_label
from batten.formula import Variable
from batten.inference import term_table
from batten.plot.scene import Scene
from batten.plot.style import PALETTE, short

Cell = dict[Variable, int]  # a level of each factor
Values = Mapping[Variable, ArrayLike]


@dataclass(frozen=True)
class Group:
    scene: Scene
    terms: Sequence[Placed]

    @property
    def term(self) -> Term:
        return self.terms[0].term

    @property
    def numbers(self) -> tuple[Variable, ...]:
        return tuple(v for v in self.term.variables if not self.scene.schema.levels(v))

    @property
    def factors(self) -> tuple[Variable, ...]:
        return tuple(v for v in (*self.term.variables, *self._by) if self.scene.schema.levels(v))

    def cells(self, most: int | None) -> list[Cell]:
        """The combinations of levels, or about `most` combinations of the commonest ones."""
        codes = [self._codes(variable) for variable in self.factors]
        if most and prod(map(len, codes)) > most:
            each = round(most ** (1 / len(codes)))
            common = (self.scene.commonest(variable, each) for variable in self.factors)
            codes = [np.intersect1d(*both).tolist() for both in zip(codes, common, strict=True)]
        return [dict(zip(self.factors, cell, strict=True)) for cell in product(*codes)]

    def rows(self, cell: Cell, values: Values) -> Frame:
        """A numeric `by` is 1."""
        return self.scene.frame({**dict.fromkeys(self._by, 1), **cell, **values})

    def effects(self, cells: Sequence[Cell], values: Values) -> Array:
        """(cells, combinations of values, 3): the estimate and its limits."""
        rows = concatenate([self.rows(cell, values) for cell in cells])
        table = term_table(self.scene.fit, self.terms, rows)[["estimate", "lower", "upper"]]
        return np.reshape(table.to_numpy(), (len(cells), -1, 3))

    @property
    def title(self) -> str:
        """The label, with the edf of a smooth or the coefficient of a line."""
        fit, (term, _, columns) = self.scene.fit, self.terms[0]
        if term.smooth:
            edf = sum(fit.freedom[placed.columns].sum() for placed in self.terms)
            return f"{short(smooth_label(term.smooth, term.predictor), 26)}, edf {edf:.1f}"
        if self.factors:
            return term.label
        coefficient = fit.design.centring.reported(fit.coefficients)[columns.start]
        return f"{short(term.label, 18)}, coef = {coefficient:.4g}"

    @property
    def effect(self) -> str:
        return self.scene.effect(self.term.predictor)

    def name(self, cell: Cell) -> str:
        return ", ".join(self.scene.schema.levels(v)[code] for v, code in cell.items())

    def note(self, drawn: int) -> str:
        """What a reader must know of a panel with this many cells."""
        total = prod(len(self._codes(variable)) for variable in self.factors)
        notes = [f"per unit of {self.scene.name(v)}" for v in self._by if v not in self.factors]
        if drawn < total:
            notes.append(f"the {drawn} commonest of {total:,} levels")
        elif total > len(PALETTE):
            notes.append(f"{total} levels")
        return ", ".join(notes)

    @property
    def _by(self) -> tuple[Variable, ...]:
        by = self.term.smooth and self.term.smooth.by
        return (by,) if by and by not in self.term.variables else ()

    def _codes(self, factor: Variable) -> Sequence[int]:
        if factor in self._by:  # an ordered factor has no smooth for its first level
            return [placed.term.level or 0 for placed in self.terms]
        return range(len(self.scene.schema.levels(factor)))
