"""The frozen recipe that turns any rows into rows of the model matrix."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from batten.common import Array
from batten.design.centring import Centring
from batten.design.frame import Frame
from batten.design.layout import Layout
from batten.design.parametric import Uncentring
from batten.design.schema import Schema
from batten.design.term import Placed, Term
from batten.design.transform import Transform
from batten.smooths import Basis, Penalty, shape_constraints


@dataclass(frozen=True)
class Penalties:
    diagonals: Array  # (m, coefficients)
    held: Array  # (m,): λ where it is given, NaN where it is to be estimated
    labels: tuple[str, ...]


@dataclass(frozen=True)
class Design:
    """Coefficients are in the order of the layout, so a tail's come last."""

    schema: Schema
    layout: Layout
    terms: tuple[Term, ...]  # in the formula's order, each predictor's parametric terms first
    uncentring: Uncentring
    dropped: tuple[str, ...] = ()  # parametric columns that earlier ones determine

    @cached_property
    def placed(self) -> tuple[Placed, ...]:
        """The terms, in their order, with their places."""
        places, done = {}, 0
        for index in sorted(range(len(self.terms)), key=lambda i: self.terms[i].block):
            term = self.terms[index]
            start = self.layout.spans[term.block].start + term.start
            raw = slice(start, start + term.raw_size)
            places[index] = Placed(term, raw, slice(done, done + term.size))
            done += term.size
        return tuple(places[index] for index in range(len(self.terms)))

    @cached_property
    def transform(self) -> Transform:
        return Transform(self.layout, self.placed)

    @cached_property
    def size(self) -> int:
        return sum(term.size for term in self.terms)

    @cached_property
    def penalties(self) -> Penalties:
        """Each λ's diagonal. Terms with the same `id` share theirs."""
        found: dict[object, tuple[Array, float, str]] = {}
        for index, (term, _, columns) in enumerate(self.placed):
            owner = term.smooth.id if term.smooth and term.smooth.id is not None else index
            for j, (diagonal, held) in enumerate(zip(term.penalties, term.held, strict=True)):
                label = term.label + (str(j + 1) if len(term.held) > 1 else "")
                found.setdefault((owner, j), (np.zeros(self.size), held, label))
                found[owner, j][0][columns] = diagonal
        diagonals, held_values, labels = zip(*found.values(), strict=True) if found else [()] * 3
        shape = len(found), self.size
        return Penalties(np.reshape(diagonals, shape), np.array(held_values, float), labels)

    @cached_property
    def constraints(self) -> Array:
        """A, such that A @ β ≥ 0 gives every smooth its shape."""
        return np.concatenate([np.empty((0, self.size)), *self._shape_rows()])

    @cached_property
    def names(self) -> tuple[str, ...]:
        """Of the coefficients."""
        names = [""] * self.size
        for term, _, columns in self.placed:
            names[columns] = term.names or [f"{term.label}.{j + 1}" for j in range(term.size)]
        return tuple(names)

    @cached_property
    def centring(self) -> Centring:
        places = [(p.term.names, p.columns.start) for p in self.placed]
        positions = {name: start + j for names, start in places for j, name in enumerate(names)}
        return Centring.of(self.uncentring, positions)

    def intercepts(self, constant: Array) -> Array:
        """The coefficients that give each predictor with an intercept its `constant`."""
        coefficients = np.zeros(self.size)
        for term, _, columns in self.placed:
            if term.kind == "intercept":
                coefficients[columns] = constant[term.predictor]
        return coefficients

    def matrix(self, frame: Frame, placed: Placed) -> Array:
        """One term's columns of X."""
        term = placed.term
        raw = self.layout.blocks[term.block].dense(frame)
        return term.from_raw(raw.T[term.start : term.start + term.raw_size]).T

    def _shape_rows(self) -> Iterator[Array]:
        for term, _, columns in self.placed:
            if term.smooth and term.smooth.shape:
                functions = self.layout.blocks[term.block].curves[0].functions
                unpenalised = Penalty(np.empty((0, term.size)), np.empty((0, 0)))
                basis = Basis(functions, term.transform, unpenalised)
                own = shape_constraints(basis, term.smooth.shape)
                rows = np.zeros((len(own), self.size))
                rows[:, columns] = own
                yield rows
