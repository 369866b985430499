"""The stretch of a variable that a panel covers."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from batten.common import Array, Mask
from batten.design import Placed, curved_margins
from batten.formula import Variable
from batten.inference import term_grid
from batten.plot.scene import Scene
from batten.plot.style import RED
from batten.smooths import is_cyclic

_MARGIN = 0.05  # of the range, on each side


@dataclass(frozen=True)
class Span:
    """The fitted range, or one cycle, which has no outside."""

    scene: Scene
    variable: Variable
    low: float
    high: float
    cyclic: bool
    steps: int  # enough for the most flexible term

    @classmethod
    def of(cls, scene: Scene, variable: Variable, terms: Sequence[Placed]) -> Self:
        """`terms` are those that are drawn along the variable."""
        facts = scene.quantity(variable)
        cyclic = all(_is_cyclic(scene, placed, variable) for placed in terms)
        low, high = facts.lowest, facts.highest
        if cyclic:
            cycle = term_grid(scene.fit.design, terms[:1], n=2).numbers(variable)
            low, high = float(cycle.min()), float(cycle.max())
        steps = 200 + 3 * max(sum(placed.term.k) for placed in terms)
        return cls(scene, variable, low, high, cyclic, steps)

    def grid(self, including: Array | None = None) -> Array:
        """Even steps across the range and its margins, and on to any other values."""
        margin = 0 if self.cyclic else _MARGIN * (self.high - self.low or 1)
        ends = np.append(
            [self.low - margin, self.high + margin], [] if including is None else including
        )
        return np.linspace(ends.min(), ends.max(), self.steps)

    def inside(self, values: Array) -> Mask:
        return (self.low <= values) & (values <= self.high)

    def wrapped(self, values: Array) -> Array:
        if not self.cyclic:
            return values
        turned = self.low + (values - self.low) % (self.high - self.low)
        return np.where(self.inside(values), values, turned)

    def placed(self, values: Array) -> Array:
        return self.scene.placed(self.variable, values)

    def mark(self, axes: Axes, grid: Array) -> list[Artist]:
        """Lay the x axis along `grid`, and shade where that is an extrapolation."""
        start, low, high, stop = self.placed(np.array([grid[0], self.low, self.high, grid[-1]]))
        axes.set_xlim(start, stop)
        self.scene.graduate(axes.xaxis, self.variable)
        return [
            axes.axvspan(a, b, color=RED, alpha=0.1, linewidth=0, zorder=0, gid="extrapolation")
            for a, b in ((start, low), (high, stop))
            if a < b
        ]


def _is_cyclic(scene: Scene, placed: Placed, variable: Variable) -> bool:
    smooth = placed.term.smooth
    margins = curved_margins(smooth, scene.schema) if smooth else []
    return any(is_cyclic(str(m.bs)) and variable in m.variables for m in margins)
