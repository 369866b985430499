"""Drawings that more than one panel uses."""

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.typing import ColorType
from scipy.special import ndtri

from batten.common import Array
from batten.plot.style import BLUE, PLAIN, short

_MOST_QUANTILES, _TAIL = 1000, 100
_MOST_NAMES = 16


def normal_quantiles(axes: Axes, values: Array, colour: ColorType = BLUE) -> Artist:
    """A normal Q-Q plot. Of many values it draws both tails whole, and thins the middle."""
    count = len(values)
    ranks = np.arange(count)
    ranks = ranks[
        (ranks % (count // _MOST_QUANTILES + 1) == 0) | (np.minimum(ranks, ranks[::-1]) < _TAIL)
    ]
    scores, size = ndtri((ranks + 0.5) / count), 4 if count < 100 else 3
    return axes.plot(
        scores,
        np.sort(values)[ranks],
        "o",
        color=colour,
        ms=size,
        mew=0,
        alpha=0.8,
        gid="quantiles",
    )[0]


def binned(x: Array, y: Array, weights: Array) -> tuple[Array, Array]:
    """The means of x and y in bins of about equal count. Equal values of x share a bin."""
    count = int(np.clip(len(x) ** 0.5 / 3, 2, 25))
    bins = np.searchsorted(np.quantile(x, np.arange(1, count) / count), x)
    totals = np.bincount(bins, weights)
    x, y = (np.bincount(bins, weights * own)[totals > 0] / totals[totals > 0] for own in (x, y))
    return x, y


def name_levels(axis: Axis, names: list[str], letters: int) -> None:
    """Label the places 0, 1, 2, ..., or as many of them as can be read."""
    step = -(-len(names) // _MOST_NAMES)
    axis.set_ticks(range(0, len(names), step), [short(x, letters) for x in names[::step]], **PLAIN)
