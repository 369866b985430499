"""Smooth changes of scale, on which even bins resolve both a peak and its tails."""

from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np

from batten.common import Array
from batten.density.spline import Range


@dataclass(frozen=True)
class Scale:
    """u = Σ asinh((x − centre) / width) over the foci, or x itself if there are none.

    Even steps in u are about `width` long near a focus, and grow with the distance from it.
    """

    lower: float
    upper: float
    foci: tuple[tuple[float, float], ...] = ()

    @cached_property
    def range(self) -> Range:
        lower, upper = self.forward(np.array([self.lower, self.upper])).tolist()
        return lower, upper

    @property
    def sharpening(self) -> float:
        """How many times narrower its narrowest bins are than equal ones."""
        (lower, upper), centres = self.range, np.array([centre for centre, _ in self.foci])
        return float(self.slope(centres).max()) * (self.upper - self.lower) / (upper - lower)

    def forward(self, x: Array) -> Array:
        terms = [np.arcsinh((x - centre) / width) for centre, width in self.foci]
        return reduce(np.add, terms) if terms else x

    def slope(self, x: Array) -> Array:
        terms = [1 / np.hypot(x - centre, width) for centre, width in self.foci]
        return reduce(np.add, terms) if terms else np.ones_like(x)

    def backward(self, u: Array) -> Array:
        if not self.foci:
            return u
        if len(self.foci) == 1:
            ((centre, width),) = self.foci
            return (centre + width * np.sinh(u)).clip(self.lower, self.upper)
        known = np.sort(np.concatenate([self._steps_about(*focus) for focus in self.foci]))
        x = np.interp(u, self.forward(known), known)
        for _ in range(3):  # Newton's method, from a start that is good to three digits
            x -= (self.forward(x) - u) / self.slope(x)
        return x.clip(self.lower, self.upper)

    def edges(self, bins: int) -> Array:
        lower, upper = self.range
        edges = self.backward(np.arange(bins + 1) * ((upper - lower) / bins) + lower)
        edges[0], edges[-1] = self.lower, self.upper
        return edges

    def _steps_about(self, centre: float, width: float) -> Array:
        ends = np.arcsinh((np.array([self.lower, self.upper]) - centre) / width)
        return np.asarray(centre + width * np.sinh(np.linspace(ends[0], ends[1], 2000)))
