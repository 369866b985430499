"""B-splines that go on as straight lines outside their range, or wrap round."""

from dataclasses import dataclass, replace
from functools import cached_property
from math import factorial, inf, nextafter
from typing import NamedTuple

import numpy as np
from numpy.polynomial.polynomial import polyder
from scipy.interpolate import BSpline

from batten.common import Array, Indices

MIN_WIDTH = 4


class Pieces(NamedTuple):
    """The B-splines as polynomials. A point's piece is the number of `edges` at or below it."""

    edges: Array
    origins: Array  # each polynomial is in x less its origin
    starts: Indices  # the first B-spline that is not zero on the piece
    polynomials: Array  # (piece, power, B-spline), both padded to at least MIN_WIDTH


@dataclass(frozen=True)
class BSplines:
    """The B-splines on `knots`, used from `lower` to `upper`, which the inner knots must cover."""

    knots: Array
    degree: int
    lower: float
    upper: float
    cyclic: bool = False  # x wraps into the range; a basis's coordinates make the ends meet

    @property
    def size(self) -> int:
        return len(self.knots) - self.degree - 1

    @cached_property
    def pieces(self) -> Pieces:
        order, width = self.degree + 1, max(self.degree + 1, MIN_WIDTH)
        knots, lower, upper = self.knots, self.lower, self.upper
        inner = knots[1:][(knots[1:] > knots[:-1]) & (knots[1:] > lower) & (knots[1:] < upper)]
        origins = np.concatenate([[lower, lower], inner, [upper]])
        # The upper end belongs to the last piece inside, as the lower end does to the first.
        edges = origins[1:].copy()
        edges[-1] = nextafter(upper, inf)
        starts = knots.searchsorted(origins, "right") - order
        starts[-1] = starts[-2]

        # B-splines `order` apart never overlap, so `order` splines hold them all.
        combs = np.eye(order)[np.arange(self.size) % order]
        splines = BSpline.construct_fast(knots, combs, self.degree)
        powers = np.arange(order)
        taylor = np.array([splines(origins, power) / factorial(power) for power in range(order)])
        piece, comb = np.arange(len(origins))[:, None], (starts[:, None] + powers) % order
        polynomials = np.zeros((len(origins), width, width))
        polynomials[:, :order, :order] = taylor[:, piece, comb].swapaxes(0, 1)
        # Both lines are tangents from the inside, even where the slope jumps at the end.
        last, reach = polynomials[-2, :order], (upper - origins[-2]) ** powers
        polynomials[-1, :2] = reach @ last, (powers[1:] * reach[:-1]) @ last[1:]
        polynomials[0, 2:] = polynomials[-1, 2:] = 0
        return Pieces(edges, origins, starts, polynomials)

    def derivative(self, coefficients: Array) -> tuple["BSplines", Array]:
        """The derivatives of the splines in the columns, as B-splines of one degree less."""
        knots = self.knots[1:-1]
        spans = (knots[self.degree :] - knots[: -self.degree]) / self.degree
        slopes = np.diff(coefficients, axis=0) / spans[:, None]
        return replace(self, knots=knots, degree=self.degree - 1), slopes

    def wrapped(self, x: Array) -> Array:
        return self.lower + (x - self.lower) % (self.upper - self.lower) if self.cyclic else x

    def located(self, x: Array) -> tuple[Indices, Array]:
        """Each x's piece, and its distance from that piece's origin."""
        x = self.wrapped(x)
        piece = self.pieces.edges.searchsorted(x, "right")
        return piece, x - self.pieces.origins.take(piece)

    def local(self, x: Array, derivative: int = 0) -> tuple[Indices, Array]:
        """For each x, the first B-spline that is not zero, and a column of values from that on."""
        piece, offsets = self.located(x)
        table = self.pieces.polynomials.transpose(1, 2, 0)
        return self.pieces.starts.take(piece), polynomials_at(table, piece, offsets, derivative)

    def gram(self, ascending: Array) -> Array:
        """BᵀB, for B = values(ascending), without building B."""
        starts, local = self.local(ascending)
        firsts = np.concatenate([[0], (starts[1:] != starts[:-1]).nonzero()[0] + 1])
        blocks = np.add.reduceat(local[:, None] * local, firsts, axis=2)
        places, side = starts[firsts] + np.arange(len(local))[:, None], self.size + len(local)
        gram = np.bincount((side * places[:, None] + places).ravel(), blocks.ravel(), side * side)
        return gram.reshape(side, side)[: self.size, : self.size].astype(float)

    def values(self, x: Array, derivative: int = 0) -> Array:
        starts, local = self.local(x, derivative)
        values = np.zeros((len(x), self.size + len(local)))
        firsts = np.arange(0, values.size, values.shape[1]) + starts
        values.put(firsts + np.arange(len(local))[:, None], local)
        return values[:, : self.size]


def polynomials_at(table: Array, piece: Indices, offsets: Array, derivative: int = 0) -> Array:
    """(function, *piece.shape), from coefficients that are (power, function, piece)."""
    table = polyder(table, derivative) if derivative else table
    values: Array = table[-1].take(piece, axis=1)
    for power in range(len(table) - 2, -1, -1):
        values *= offsets
        values += table[power].take(piece, axis=1)
    return values
