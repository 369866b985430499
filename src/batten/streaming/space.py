"""The columns that a stream sums over, and the maps between them and any other layout's."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from math import prod
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse

from batten.common import Array
from batten.design import (
    Block,
    Bordered,
    Curve,
    Layout,
    Plan,
    Quantity,
    SmoothOptions,
    Survey,
    Variables,
    spread,
    with_defaults,
)
from batten.formula import Formula, Margin, Parametric, Predictor, Smooth, Variable
from batten.smooths import Basis, Functions, Penalty, Request, default_size, settled_basis
from batten.streaming.grids import Line, grid, nearest, serves

MOST_COLUMNS = 20_000  # beside those of the largest random effect; their sums take 3 GB
_TERM_COLUMNS = 1_000  # a term that would have more gets a coarser grid
_LEAST_PIECES = 48


@dataclass(frozen=True)
class Space:
    """A layout, and the levels that its indicators stand for."""

    layout: Layout
    levels: dict[Variable, tuple[str, ...]]
    order: tuple[int, ...]  # of the blocks in the formula, which the tail does not change
    samples: Mapping[Variables, Array]  # a few of each smooth's values

    @classmethod
    def of(cls, plan: Plan) -> Self:
        levels = {v: plan.schema.levels(v) for b in plan.layout.blocks for v, _ in b.factors}
        order = [term.block for term in plan.parametric]
        order += [block for _, places in plan.smooths for block in places]
        return cls(plan.layout, levels, tuple(order), plan.schema.samples)

    @classmethod
    def roomy(cls, formula: Formula, survey: Survey, options: SmoothOptions) -> Self:
        """One in which the rows surveyed can be summed for whatever model comes of the formula."""
        predictors = tuple(_widest(predictor, survey) for predictor in formula.predictors)
        formula = with_defaults(replace(formula, predictors=predictors), options)
        plan = Plan.of(formula, survey, options, build=partial(_stand_ins, survey))
        blocks = list(plan.layout.blocks)
        for term in plan.parametric:  # a line's centre will move, so it needs its constant
            block = blocks[term.block]
            lines = tuple(Curve((v,), _line(survey, v)) for v, _ in block.multipliers)
            blocks[term.block] = replace(block, curves=lines, multipliers=())
        layout = replace(plan.layout, blocks=tuple(blocks))
        if (columns := layout.size - layout.tail) > MOST_COLUMNS:
            raise ValueError(
                f"The stream would keep sums over {columns:,} columns, and the limit is "
                f"{MOST_COLUMNS:,}. Lower k, use fewer margins, or merge rare levels."
            )
        return cls.of(replace(plan, layout=layout))

    def keeping(self, former: "Space") -> Self:
        """With the former's functions wherever they still serve, so that those sums stay put."""
        if (self.levels, self.order) != (former.levels, former.order):
            return self
        blocks, is_all = [], True
        for new, old in zip(self.layout.blocks, former.layout.blocks, strict=True):
            pairs = zip(old.curves, new.curves, strict=True)
            is_kept = all(serves(was.functions, now.functions) for was, now in pairs)
            blocks.append(old if is_kept else new)
            is_all &= is_kept
        layout = former.layout if is_all else replace(self.layout, blocks=tuple(blocks))
        return replace(self, layout=layout)


class _Link(NamedTuple):
    host: slice
    other: slice
    maps: list[Any]  # one for each axis of the block; their Kronecker product is the block's map


@dataclass(frozen=True)
class Translation:
    """M, such that on the rows of a roomy space (its columns) @ M are another space's columns."""

    host: Layout
    other: Layout
    links: tuple[_Link, ...]

    @classmethod
    def of(cls, host: Space, other: Space) -> Self:
        hosts, links = _named(host), []
        for name, (block, span) in _named(other).items():
            own, own_span = hosts[name]
            maps = [_matching(host.levels[v], other.levels[v]) for v, _ in block.factors]
            # Multipliers that the host has too are the same in both.
            numerics: list[Functions | float] = [curve.functions for curve in block.curves]
            numerics += [shift for _, shift in block.multipliers]
            for curve, functions in zip(own.curves, numerics, strict=False):
                sample = host.samples.get(curve.variables, np.empty(0))
                maps.append(nearest(curve.functions, functions, sample))
            links.append(_Link(own_span, span, maps))
        return cls(host.layout, other.layout, tuple(links))

    def forward(self, coefficients: Array) -> Array:
        """M @ coefficients."""
        result = self.host.vector()
        for host, other, maps in self.links:
            result[host] = _kronecker_times(maps, coefficients[other])
        return result

    def backward(self, sums: Array, rows: int | None = None) -> Array:
        """Mᵀ @ sums, for a vector or a matrix: padded, or only the first `rows`."""
        result = np.zeros((self.other.padded_size if rows is None else rows, *sums.shape[1:]))
        for host, other, maps in self.links:
            if other.start < len(result):
                result[other] = _kronecker_times([axis.T for axis in maps], sums[host])
        return result

    def sandwich(self, matrix: Bordered) -> Bordered:
        """Mᵀ @ matrix @ M."""
        size, head = self.other.size, self.other.size - self.other.tail
        columns = np.vstack([matrix.dense, matrix.border])
        in_tail = [link for link in self.links if link.host.start >= len(matrix.dense)]
        if any(link.other.start < head for link in in_tail):  # another effect is now the largest
            columns = np.hstack([columns, np.vstack([matrix.border.T, np.diag(matrix.tail)])])
        both = self.backward(self.backward(columns, size).T, head).T
        return Bordered(both[:head], both[head:], self.backward(matrix.diagonal())[head:size])


def numeric_spread(formula: Formula, survey: Survey) -> list[Variables]:
    """The variables, alone and together, whose distinct values a plan needs."""
    facts = survey.variables
    return [key for key in spread(formula) if all(isinstance(facts[v], Quantity) for v in key)]


def _widest(predictor: Predictor, survey: Survey) -> Predictor:
    """Make each column that `.` stands for the most that it could become."""
    numeric = [v for v in predictor.undecided if isinstance(survey.variables[v], Quantity)]
    factors = [Parametric((v,)) for v in predictor.undecided if v not in numeric]
    return replace(
        predictor,
        parametric=(*predictor.parametric, *factors),
        smooths=(*predictor.smooths, *(Smooth("s", (Margin((v,)),)) for v in numeric)),
        undecided=(),
    )


def _line(survey: Survey, variable: Variable) -> Line:
    facts = survey.variables[variable]
    assert isinstance(facts, Quantity)
    return Line(facts.mean, facts.highest - facts.lowest)


def _stand_ins(
    survey: Survey, smooth: Smooth, found: Sequence[tuple[str, Request]]
) -> tuple[Basis, ...]:
    """For each margin its own basis if the knots settle that, and otherwise a finer grid."""
    facts = [survey.variables[v] for v in (*smooth.variables, smooth.by) if v]
    cells = prod(len(own.levels) for own in facts if not isinstance(own, Quantity))
    bases = []
    for code, request in found:
        if request.values.ndim > 1:
            raise unsummable(request.label)
        if settled := settled_basis(code, request):
            bases.append(settled)
            continue
        k = request.k or default_size(code, 1)
        ample = max(4 * k, _LEAST_PIECES if len(found) == 1 else 0)
        pieces = int(np.clip((_TERM_COLUMNS / cells) ** (1 / len(found)), 2 * k, ample))
        functions = grid(request.values, pieces, request.period)
        unpenalised = Penalty(np.empty((0, k)), np.empty((0, 0)))
        bases.append(Basis(functions, np.eye(functions.size, k), unpenalised))
    return tuple(bases)


def unsummable(label: str) -> ValueError:
    return ValueError(
        f"{label} is a thin plate in several variables. Its basis depends on where all the rows "
        "lie, so a stream cannot keep it as sums. Use te() with a margin for each variable."
    )


def _named(space: Space) -> dict[object, tuple[Block, slice]]:
    """Blocks by their variables, whether those enter as lines or as curves."""
    named: dict[object, tuple[Block, slice]] = {}
    repeats: Counter[object] = Counter()
    for index in space.order:
        block, span = space.layout.blocks[index], space.layout.spans[index]
        name = block.predictor, frozenset(block.variables)
        repeats[name] += 1
        named[name, repeats[name]] = block, span
    return named


def _matching(host: Sequence[str], other: Sequence[str]) -> Any:
    places = {level: place for place, level in enumerate(other)}
    entries = np.ones(len(host)), (np.arange(len(host)), [places[level] for level in host])
    return sparse.csr_array(entries, shape=(len(host), len(other)))


def _kronecker_times(maps: Sequence[Any], operand: Array) -> Array:
    """(maps[0] ⊗ maps[1] ⊗ …) @ operand, one axis at a time."""
    columns = operand.shape[1:]
    for axis in maps:
        operand = (axis @ operand.reshape(axis.shape[1], -1)).T
    return operand.reshape(*columns, -1).T if maps else operand
