"""From a formula and a survey to a layout, and from the layout's first sums to a design."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

from batten.common import Array
from batten.design.blocks import Block
from batten.design.defaults import SmoothOptions, decided
from batten.design.design import Design
from batten.design.layout import SMALL_ROWS, Layout
from batten.design.parametric import ParametricPlan, Uncentring
from batten.design.requests import build_bases, pool_of, requested_size, requests
from batten.design.schema import Schema
from batten.design.smooth import SmoothPlan, smooth_label
from batten.design.survey import Survey
from batten.design.term import Term
from batten.formula import Formula, Smooth
from batten.smooths import Basis, Request

MOST_COEFFICIENTS = 10_000  # beside those of the one largest random effect
MOST_BORDER = 200_000_000  # that effect's levels times the other coefficients

# A random effect is worth eliminating from this many levels. The kernels then serve even a few
# rows, so a small fit, which should not wait for the compiler, holds out for longer.
_TAIL_LEVELS, _SMALL_FIT_TAIL_LEVELS = 64, 501

Builder = Callable[[Smooth, Sequence[tuple[str, Request]]], tuple[Basis, ...]]


@dataclass(frozen=True)
class Plan:
    """All of a design but the constraints on its smooths, which need sums over the rows."""

    formula: Formula
    schema: Schema
    layout: Layout
    parametric: tuple[Term, ...]
    uncentring: Uncentring
    smooths: tuple[tuple[SmoothPlan, tuple[int, ...]], ...]  # each with its blocks' places

    @classmethod
    def of(
        cls,
        formula: Formula,
        survey: Survey,
        options: SmoothOptions,
        tail: bool = True,
        build: Builder = build_bases,
    ) -> Self:
        """`tail` allows the largest random effect to be the layout's tail."""
        schema = Schema.of(survey)
        predictors = tuple(decided(p, survey, options) for p in formula.predictors)
        formula = replace(formula, predictors=predictors)
        parametric = [ParametricPlan(p, index, schema) for index, p in enumerate(predictors)]
        smooths = list(_smooth_plans(formula, survey, schema, options, build))
        least = _TAIL_LEVELS if survey.count > SMALL_ROWS else _SMALL_FIT_TAIL_LEVELS
        large = [plan for plan in smooths if tail and plan.is_diagonal and plan.size >= least]
        largest = max(large, key=lambda plan: plan.size, default=None)
        _check_size(parametric, smooths, largest)
        return cls.arranged(formula, schema, parametric, smooths, largest)

    @classmethod
    def arranged(
        cls,
        formula: Formula,
        schema: Schema,
        parametric: Sequence[ParametricPlan],
        smooths: Sequence[SmoothPlan],
        tail: SmoothPlan | None,
    ) -> Self:
        blocks: list[Block] = []
        terms: list[Term] = []
        uncentring: Uncentring = {}
        places: dict[int, tuple[int, ...]] = {}

        def place(index: int) -> None:
            own = smooths[index].blocks()
            places[index] = tuple(range(len(blocks), len(blocks) + len(own)))
            blocks.extend(own)

        for predictor, plan in enumerate(parametric):
            new_blocks, new_terms, new_uncentring = plan.build(len(blocks))
            blocks, terms = blocks + new_blocks, terms + new_terms
            uncentring |= new_uncentring
            for index, smooth in enumerate(smooths):
                if smooth.predictor == predictor and smooth is not tail:
                    place(index)
        for index, smooth in enumerate(smooths):
            if smooth is tail:
                place(index)
        offsets = tuple(predictor.offsets for predictor in formula.predictors)
        layout = Layout(tuple(blocks), offsets, tail.size if tail else 0)
        placed = tuple((smooth, places[index]) for index, smooth in enumerate(smooths))
        return cls(formula, schema, layout, tuple(terms), uncentring, placed)

    def design(self, totals: Array | None = None) -> Design:
        """`totals` are the raw columns' sums over all rows. Unset, they are all alike."""
        totals = self.layout.vector() + 1 if totals is None else totals
        terms = list(self.parametric)
        for smooth, places in self.smooths:
            terms += smooth.terms(places[0], [totals[self.layout.spans[i]] for i in places])
        terms.sort(key=lambda term: term.predictor)
        return Design(self.schema, self.layout, tuple(terms), self.uncentring)


def _smooth_plans(
    formula: Formula, survey: Survey, schema: Schema, options: SmoothOptions, build: Builder
) -> Iterator[SmoothPlan]:
    smooths = [(index, s) for index, p in enumerate(formula.predictors) for s in p.smooths]

    def linked(smooth: Smooth) -> list[Smooth]:
        return [smooth] if smooth.id is None else [s for _, s in smooths if s.id == smooth.id]

    pool = pool_of(survey)
    wanted = [requests(smooth, linked(smooth), pool, schema, options) for _, smooth in smooths]
    labels = [smooth_label(smooth, index) for index, smooth in smooths]
    _refuse_above_limit(list(zip(labels, map(requested_size, wanted), strict=True)))
    for (index, smooth), found in zip(smooths, wanted, strict=True):
        yield SmoothPlan(smooth, index, build(smooth, found), schema, options.select)


def _check_size(
    parametric: Sequence[ParametricPlan], smooths: Sequence[SmoothPlan], tail: SmoothPlan | None
) -> None:
    sizes = [size for plan in parametric for size in plan.sizes]
    sizes += [(smooth_label(s.smooth, s.predictor), s.size) for s in smooths if s is not tail]
    _refuse_above_limit(sizes)
    others = sum(size for _, size in sizes)
    if tail and tail.size * max(others, 1) > MOST_BORDER:
        raise ValueError(
            f"{smooth_label(tail.smooth, 0)} has {tail.size:,} levels and the rest of the model "
            f"{others:,} coefficients. The limit on their product is {MOST_BORDER:,}. "
            "Lower k, or merge rare levels."
        )


def _refuse_above_limit(sizes: Sequence[tuple[str, int]]) -> None:
    total = sum(size for _, size in sizes)
    if total > MOST_COEFFICIENTS:
        label, size = max(sizes, key=lambda pair: pair[1])
        raise ValueError(
            f"The model would have {total:,} coefficients, {size:,} of them for {label}, and the "
            f"limit is {MOST_COEFFICIENTS:,}. Lower k, or make a factor of many levels a random "
            "effect, s(g, bs='re'): the largest of those does not count."
        )
