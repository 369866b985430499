"""Smooth changes of scale, on which even bins resolve both a peak and its tails."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from batten.common import Array
from batten.density.spline import Range

_MOST_FOCI = 8
_WORTH_A_FOCUS = 0.08  # in log-likelihood for each point


@dataclass(frozen=True)
class Scale:
    """u = Σ asinh((x − centre) / width) over the foci, or x itself if there are none.

    Even steps in u are about `width` long near a focus, and grow with the distance from it.
    """

    lower: float
    upper: float
    foci: tuple[tuple[float, float], ...] = ()

    @property
    def range(self) -> Range:
        lower, upper = self.forward(np.array([self.lower, self.upper])).tolist()
        return lower, upper

    def forward(self, x: Array) -> Array:
        terms = [np.arcsinh((x - centre) / width) for centre, width in self.foci]
        return np.sum(terms, axis=0) if terms else x

    def slope(self, x: Array) -> Array:
        terms = [1 / np.hypot(x - centre, width) for centre, width in self.foci]
        return np.sum(terms, axis=0) if terms else np.ones_like(x)

    def backward(self, u: Array) -> Array:
        if not self.foci:
            return u
        known = np.sort(np.concatenate([self._steps_about(*focus) for focus in self.foci]))
        x = np.interp(u, self.forward(known), known)
        for _ in range(3):  # Newton's method, from a start that is good to three digits
            x -= (self.forward(x) - u) / self.slope(x)
        return x.clip(self.lower, self.upper)

    def edges(self, bins: int) -> Array:
        edges = self.backward(np.linspace(*self.range, bins + 1))
        edges[[0, -1]] = self.lower, self.upper
        return edges

    def _steps_about(self, centre: float, width: float) -> Array:
        ends = np.arcsinh((np.array([self.lower, self.upper]) - centre) / width)
        return np.asarray(centre + width * np.sinh(np.linspace(ends[0], ends[1], 2000)))


def focused(domain: Range, quantiles: Array, finest: float, count: float) -> Iterator[Scale]:
    """Scales worth trying on points with these evenly spaced quantiles.

    The first makes them most nearly normal, which suits one peak. The second gains foci for as
    long as that spreads them much more evenly, which suits several peaks or poles.
    """
    centres, widths = _possible_foci(domain, quantiles, finest, count)
    gaps = np.append(quantiles, domain) - centres[:, None]
    places, slopes = np.arcsinh(gaps / widths[:, None]), 1 / np.hypot(gaps, widths[:, None])[:, :-2]

    def scale(chosen: list[int]) -> Scale:
        return Scale(*domain, tuple((float(centres[j]), float(widths[j])) for j in chosen))

    normality = np.log(slopes).mean(axis=1) - np.log(places[:, :-2].std(axis=1) + 1e-300)
    yield scale([int(normality.argmax())])

    lengths = places[:, -1] - places[:, -2]
    chosen: list[int] = []
    reached = -np.log(domain[1] - domain[0])
    while len(chosen) < _MOST_FOCI:
        evenness = np.log(slopes + slopes[chosen].sum(axis=0)).mean(axis=1)
        evenness -= np.log(lengths + lengths[chosen].sum())
        if evenness.max() < reached + _WORTH_A_FOCUS + 3 / count:
            break
        reached = evenness.max()
        chosen.append(int(evenness.argmax()))
    if chosen:
        yield scale(chosen)


def _possible_foci(
    domain: Range, quantiles: Array, finest: float, count: float
) -> tuple[Array, Array]:
    """Centres among the points and at the ends, each with widths that take in more and more."""
    centres = np.append(quantiles[2::4], domain)
    distances = np.sort(abs(quantiles - centres[:, None]), axis=1)
    few = min(int(len(quantiles) * max(0.04, 5 / count)), len(quantiles) // 2)
    least, most = distances[:, few], 2 * distances[:, len(quantiles) * 3 // 4]
    least[-2:] = distances[-2:, int(len(quantiles) / count)] / 4
    floor = np.maximum(finest, 1e4 * np.spacing(abs(centres)) + 1e-100 * (domain[1] - domain[0]))
    widths = np.geomspace(np.maximum(least, floor), np.maximum(most, floor), 12, axis=1)
    return centres.repeat(widths.shape[1]), widths.ravel()
