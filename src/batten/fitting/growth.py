"""k='auto': a basis doubles until it is no longer what limits the fit."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from math import log2, prod
from typing import NamedTuple

from batten.data import Batches
from batten.design import MOST_COEFFICIENTS, Frame, Placed
from batten.engine import Fit
from batten.formula import Formula, Smooth
from batten.inference import (
    SIGNIFICANT,
    Pattern,
    is_exact,
    is_exhausted,
    is_held_back,
    is_saturated,
    margins,
    patterns,
)

_CROWDED = 0.8  # edf, as a share of the coefficients
_AMPLE, _IDLE = 50, 0.25  # so many coefficients, with an edf below this share, are enough
_MOST_FUNCTIONS = 1_700  # of one curve or surface

# A margin's place in a formula: its predictor, its smooth, and its place in that smooth.
Place = tuple[int, int, int]


class _Automatic(NamedTuple):
    place: tuple[int, int]  # of the smooth that sets its k: the first with its id
    smooth: Smooth
    levels: list[Placed]


def grown(formula: Formula, frames: Batches[Frame], fitted: Callable[[Formula], Fit]) -> Fit:
    """The fit whose automatic bases leave no pattern in the residuals and have room to spare."""
    sizes: dict[Place, int] = {}
    while True:
        current = _resized(formula, sizes)
        fit = fitted(current)
        larger = dict(_larger(formula, current, fit, frames))
        # A basis that stayed smaller than it was asked to be can grow no further.
        larger = {place: k for place, k in larger.items() if k > sizes.get(place, 0)}
        if not larger or fit.separated or is_exact(fit):
            return fit
        sizes |= larger


def _larger(
    formula: Formula, current: Formula, fit: Fit, frames: Batches[Frame]
) -> Iterator[tuple[Place, int]]:
    """The margins to grow next. Curves go before surfaces, which could stand in for them."""
    automatic = sorted(_automatic(formula, current, fit), key=lambda a: len(a.smooth.variables))
    if not automatic:
        return
    found = patterns(fit, frames, [placed for one in automatic for placed in one.levels])[0]
    spare, grown_variables = MOST_COEFFICIENTS - fit.design.size + fit.design.layout.tail, None
    for place, smooth, levels in automatic:
        if grown_variables not in (None, len(smooth.variables)):
            return
        size = sum(placed.term.size + placed.term.repeats for placed in levels)
        for index, k in _limiting(fit, smooth, levels, found):
            if size <= spare and 2 * size <= fit.count:
                spare, size, grown_variables = spare - size, 2 * size, len(smooth.variables)
                yield (*place, index), 2 * k


def _automatic(formula: Formula, current: Formula, fit: Fit) -> Iterator[_Automatic]:
    first_with_id: dict[str, tuple[int, int]] = {}
    for i, (given, now) in enumerate(zip(formula.predictors, current.predictors, strict=True)):
        for j, smooth in enumerate(given.smooths):
            place = (i, j) if smooth.id is None else first_with_id.setdefault(smooth.id, (i, j))
            if any(margin.k == "auto" for margin in smooth.margins):
                levels = [p for p in fit.design.placed if _belongs(p, i, now.smooths[j])]
                if levels and levels[0].term.k:
                    yield _Automatic(place, smooth, levels)


def _limiting(
    fit: Fit, smooth: Smooth, levels: list[Placed], found: dict[str, Pattern]
) -> list[tuple[int, int]]:
    """The place and k of each margin that seems to limit the smooth, and can grow."""
    own, term = [found[placed.term.label] for placed in levels], levels[0].term
    significant = SIGNIFICANT / len(levels)
    has_pattern = min(pattern.p_value for pattern in own) < significant
    if is_held_back(term) and term.size > _AMPLE:  # then no k may ever remove the pattern
        has_pattern &= any(is_saturated(fit, placed, _IDLE) for placed in levels)
    if not (has_pattern or any(is_saturated(fit, placed, _CROWDED) for placed in levels)):
        return []
    curved = [index for index, margin in enumerate(smooth.margins) if margin.bs != "re"]
    able, guilty = [], []
    for index, (margin, k) in zip(curved, margins(fit.design, term), strict=True):
        if smooth.margins[index].k == "auto" and not is_exhausted(fit.design, margin, k):
            able.append((index, k))
            if any(p.along.get(v, 1) < significant for p in own for v in margin.variables):
                guilty.append((index, k))
    doublings = max(int(log2(_MOST_FUNCTIONS / prod(term.k))), 0)
    return sorted(guilty or able, key=lambda pair: pair[1])[:doublings]


def _belongs(placed: Placed, predictor: int, smooth: Smooth) -> bool:
    return placed.term.predictor == predictor and placed.term.smooth == smooth


def _resized(formula: Formula, sizes: dict[Place, int]) -> Formula:
    if not sizes:
        return formula

    def resized(i: int, j: int, smooth: Smooth) -> Smooth:
        own = (replace(m, k=sizes.get((i, j, n), m.k)) for n, m in enumerate(smooth.margins))
        return replace(smooth, margins=tuple(own))

    predictors = (
        replace(p, smooths=tuple(resized(i, j, smooth) for j, smooth in enumerate(p.smooths)))
        for i, p in enumerate(formula.predictors)
    )
    return replace(formula, predictors=tuple(predictors))
