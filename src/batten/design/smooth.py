"""Smooth terms: their bases from the survey, then their constraints from the first sweep."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from math import prod

import numpy as np

from batten.common import Array
from batten.design.blocks import Block, Curve
from batten.design.coordinates import diagonalise, restricted
from batten.design.schema import Schema
from batten.design.survey import Factor
from batten.design.term import Term
from batten.formula import Margin, Smooth, Variable
from batten.smooths import Basis, Penalty, complement, tensor_penalty

GROUPED = ("re", "fs", "sz")  # the codes whose variables include factors


@dataclass(frozen=True)
class SmoothPlan:
    """A smooth whose bases are known."""

    smooth: Smooth
    predictor: int
    bases: tuple[Basis, ...]  # one for each of `curved_margins`
    schema: Schema
    select: bool

    def blocks(self) -> list[Block]:
        """The smooth's own block, then one for each margin that is centred by itself."""
        schema, by = self.schema, self.smooth.by
        lines = [v for m in self.smooth.margins if m.bs == "re" for v in m.variables]
        lines = [v for v in [*lines, by] if v and not schema.levels(v)]
        factors = [by, *self._factors] if by and schema.levels(by) else self._factors
        curves = [
            Curve(margin.variables, basis.functions)
            for margin, basis in zip(curved_margins(self.smooth, schema), self.bases, strict=True)
        ]
        own = Block(
            self.predictor,
            tuple((variable, len(schema.levels(variable))) for variable in factors),
            tuple(curves),
            tuple((variable, 0.0) for variable in lines),
        )
        centred = [c for c, m in zip(curves, self._curved, strict=True) if m.centred]
        return [own, *(Block(None, curves=(curve,)) for curve in centred)]

    @property
    def size(self) -> int:
        """The number of coefficients, before constraints."""
        return prod(basis.size for basis in self.bases) * self._copies

    @property
    def raw_size(self) -> int:
        return prod(basis.functions.size for basis in self.bases) * self._copies

    @property
    def is_diagonal(self) -> bool:
        """Whether this could be the layout's tail."""
        whole = self._by_levels == [None] and not self.smooth.fx and 0 not in self.smooth.sp
        return self._code == "re" and whole and self.predictor == 0

    def terms(self, block: int, totals: Sequence[Array]) -> Iterator[Term]:
        """`totals` are the column sums of each of `blocks()`."""
        builders: dict[str | None, Callable[[Sequence[Array]], tuple[Array, Array, int]]]
        builders = {"re": self._random, "fs": self._random_curves, "sz": self._deviations}
        transform, penalties, repeats = builders.get(self._code, self._curve)(totals)
        unpenalised = ~penalties.any(axis=0)
        if self.smooth.fx:
            penalties = penalties[:0]
        elif self.select and unpenalised.any():
            penalties = np.vstack([penalties, unpenalised])
        if repeats > 1:
            penalties = np.tile(penalties, repeats)
        for level in self._by_levels:
            yield Term(
                smooth_label(self.smooth, self.predictor, self.schema, level),
                "random" if self._code in ("re", "fs") else "smooth",
                self.predictor,
                block,
                transform,
                repeats,
                start=(level or 0) * repeats * len(transform),
                variables=self.smooth.variables,
                smooth=self.smooth,
                level=level,
                penalties=penalties,
                held=self._held(len(penalties)),
                k=tuple(
                    basis.size + (margin.bs == "cc")  # whose two end knots share a function
                    for margin, basis in zip(self._curved, self.bases, strict=True)
                ),
            )

    @cached_property
    def _copies(self) -> int:
        return len(self._by_levels) * prod(self._level_counts)

    @property
    def _code(self) -> str | None:
        return self.smooth.margins[0].bs if self.smooth.kind == "s" else None

    @property
    def _curved(self) -> list[Margin]:
        return curved_margins(self.smooth, self.schema)

    @property
    def _factors(self) -> list[Variable]:
        return [variable for variable in self.smooth.variables if self.schema.levels(variable)]

    @property
    def _level_counts(self) -> list[int]:
        return [len(self.schema.levels(variable)) for variable in self._factors]

    @property
    def _by_levels(self) -> Sequence[int | None]:
        facts = self.schema.variables[self.smooth.by] if self.smooth.by else None
        return range(facts.ordered, len(facts.levels)) if isinstance(facts, Factor) else [None]

    def _held(self, penalties: int) -> tuple[float, ...]:
        sp = self.smooth.sp
        if sp and len(sp) != penalties:
            raise ValueError(
                f"{smooth_label(self.smooth, self.predictor)} has {penalties} "
                f"{'penalty' if penalties == 1 else 'penalties'}, and sp= gives {len(sp)} "
                "values. Give one for each; a negative one is estimated."
            )
        return tuple(np.nan if value < 0 else value for value in sp or [-1] * penalties)

    def _curve(self, totals: Sequence[Array]) -> tuple[Array, Array, int]:
        """A plain smooth or a tensor product."""
        maps, penalties = self._margins(totals)
        transform = reduce(np.kron, maps)
        penalty = penalties[0] if len(penalties) == 1 else tensor_penalty(penalties)
        has_numeric_by = self.smooth.by is not None and not self.schema.levels(self.smooth.by)
        if self.smooth.kind != "ti" and not has_numeric_by:
            centred = complement(totals[0].reshape(-1, len(transform)).sum(axis=0) @ transform)
            transform, penalty = transform @ centred, restricted(penalty, centred)
        coordinates, diagonals = diagonalise(penalty)
        return transform @ coordinates, diagonals, 1

    def _margins(self, totals: Sequence[Array]) -> tuple[list[Array], list[Penalty]]:
        """Each margin's map from raw columns and its penalty: first the factors', as in a block."""
        maps: list[Array] = []
        penalties, margin_totals = [], iter(totals[1:])
        for margin in self.smooth.margins:
            if margin.bs == "re":
                size = prod(len(self.schema.levels(v)) or 1 for v in margin.variables)
                maps.append(np.eye(size))
                penalties.append(Penalty(np.eye(size), np.ones((1, size))))
        for margin, basis in zip(self._curved, self.bases, strict=True):
            kept: Array = np.eye(basis.size)
            if margin.centred:
                kept = complement(next(margin_totals) @ basis.coordinates)
            maps.append(basis.coordinates @ kept if margin.centred else basis.coordinates)
            penalties.append(restricted(basis.penalty, kept) if margin.centred else basis.penalty)
        return maps, penalties

    def _random(self, totals: Sequence[Array]) -> tuple[Array, Array, int]:
        return np.ones((1, 1)), np.ones((1, 1)), prod(self._level_counts)

    def _random_curves(self, totals: Sequence[Array]) -> tuple[Array, Array, int]:
        """A curve for each level, with a variance each for its wiggles, height and slope."""
        (basis,) = self.bases
        coordinates, diagonals = diagonalise(basis.penalty)
        transform, wiggly = basis.coordinates @ coordinates, diagonals.any(axis=0)
        if wiggly.all():
            return transform, diagonals, prod(self._level_counts)
        # Over the data the three parts must not overlap, or their variances would be confounded.
        sample = basis.functions.values(self.schema.samples[self._curved[0].variables]) @ transform
        null, root = np.linalg.qr(sample[:, ~wiggly] / np.sqrt(len(sample)))
        constant = null.sum(axis=0)
        rotation = np.column_stack([constant / np.linalg.norm(constant), complement(constant)])
        plain = transform[:, ~wiggly] @ np.linalg.solve(root, rotation)
        overlap = (null @ rotation).T @ sample[:, wiggly] / np.sqrt(len(sample))
        transform = np.hstack([transform[:, wiggly] - plain @ overlap, plain])
        penalties = np.vstack([diagonals, np.eye(basis.size)[~wiggly]])
        return transform, penalties, prod(self._level_counts)

    def _deviations(self, totals: Sequence[Array]) -> tuple[Array, Array, int]:
        """A curve for each level, such that the curves sum to zero over each factor."""
        (basis,) = self.bases
        coordinates, diagonals = diagonalise(basis.penalty)
        curve, wiggly = basis.coordinates @ coordinates, diagonals.any(axis=0)
        contrasts = reduce(np.kron, [complement(np.ones(count)) for count in self._level_counts])
        if contrasts.shape[1] < 2 or self.smooth.id is not None or self.smooth.fx:
            return np.kron(contrasts, curve), np.tile(diagonals, contrasts.shape[1]), 1
        # For a λ of its own, each level's wiggles are a curve of its own less the mean of them all.
        wiggles = np.kron(contrasts @ contrasts.T, curve[:, wiggly])
        transform = np.hstack([wiggles, np.kron(contrasts, curve[:, ~wiggly])])
        penalties = np.kron(np.eye(len(contrasts)), diagonals[:, wiggly])
        return transform, np.pad(penalties, [(0, 0), (0, transform.shape[1] - wiggles.shape[1])]), 1


def curved_margins(smooth: Smooth, schema: Schema) -> list[Margin]:
    """The margins that need a basis, each with only its numeric variables."""
    margins = []
    for margin in smooth.margins:
        if margin.bs in ("fs", "sz"):
            numeric = tuple(v for v in margin.variables if not schema.levels(v))
            margins.append(replace(margin, variables=numeric, bs=smooth.xt or "tp"))
        elif margin.bs != "re":
            margins.append(margin)
    return margins


def smooth_label(
    smooth: Smooth, predictor: int, schema: Schema | None = None, level: int | None = None
) -> str:
    """As mgcv labels it: s(x), te(x,z), s(age):gendermale, s.1(age)."""
    suffix = f".{predictor}" if predictor else ""
    label = f"{smooth.kind}{suffix}({','.join(variable.text for variable in smooth.variables)})"
    if smooth.by is None:
        return label
    level_text = schema.levels(smooth.by)[level] if schema and level is not None else ""
    return f"{label}:{smooth.by.text}{level_text}"
