"""A density over its histogram."""

from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from batten.common import Array
from batten.density.histogram import Axis

if TYPE_CHECKING:
    from batten.density.result import DensityResult

_INK, _BARS = "#1f5a96", "#d5d8dc"
_SHARES = (0.99, 0.95, 0.8, 0.5, 0.25)


def draw(result: "DensityResult") -> Figure:
    axes = result.smoothed.histogram.axes
    has_tail = len(axes) == 1 and _view(result) != result.domain
    figure = Figure(
        figsize=(9.6 if has_tail else 6.0, 3.8 if len(axes) == 1 else 4.8), layout="constrained"
    )
    panels = figure.subplots(1, 1 + has_tail, squeeze=False)[0]
    if len(axes) > 1:
        _surface(panels[0], result)
    else:
        _body(panels[0], result)
    if has_tail:
        _tails(panels[1], result)
    for panel in panels:
        panel.spines[["top", "right"]].set_visible(False)
        panel.set_xlabel(axes[0].name, parse_math=False, usetex=False)
        panel.set_ylabel(axes[1].name if axes[1:] else "Density", parse_math=False, usetex=False)
    return figure


def _view(result: "DensityResult") -> tuple[float, float]:
    """The domain, less any tail so long that it would squeeze the rest to a line."""
    (lower, upper), (low, first, third, high) = (
        result.domain,
        result.quantile([0.02, 0.25, 0.75, 0.98]),
    )
    reach = 5 * (third - first)
    if not result.smoothed.histogram.axes[0].scale.foci or upper - lower < 4 * reach:
        return lower, upper
    return max(lower, first - reach), min(upper, third + reach)


def _curve(panel: Axes, result: "DensityResult", x: Array, merged: int) -> tuple[Array, Array]:
    """Draws bars of `merged` bins, the band and the line. Returns the heights of the first and last."""
    (axis,), (values, extra) = result.smoothed.histogram.axes, result.spikes
    starts = np.arange(max(len(axis.centres) // merged, 1)) * merged
    edges = axis.counted[np.append(starts, -1)]
    counts = np.add.reduceat(result.smoothed.histogram.counts, starts)
    bars = counts / (counts.sum() + extra.sum()) / np.diff(edges)
    line = result.pdf(x)
    panel.bar(
        edges[:-1],
        bars,
        np.diff(edges),
        align="edge",
        color=_BARS,
        edgecolor="white",
        linewidth=0.4,
        label="Data",
    )
    panel.plot(x, line, color=_INK, linewidth=1.6, label="Estimate")
    panel.fill_between(
        x, *result.confidence_intervals(x).T, color=_INK, alpha=0.2, linewidth=0, label="95% band"
    )
    return bars, line


def _body(panel: Axes, result: "DensityResult") -> None:
    (axis,), view = result.smoothed.histogram.axes, _view(result)
    x = np.union1d(np.linspace(*view, 600), axis.scale.edges(1000).clip(*view))
    wanted = max(
        2 * np.cbrt(result.smoothed.histogram.counts.sum()),
        2.5 * result.smoothed.spline.ED,
        20 * (1 + bool(axis.scale.foci)),
    )
    bars, line = _curve(panel, result, x, max(int(len(axis.centres) / wanted), 1))
    # A pole or a spike may run off the top.
    usual = np.quantile(result.pdf(np.linspace(*view, 600)), 0.98)
    top = max(bars.max(), line.max())
    panel.set(xlim=view, ylim=(0, 1.1 * (top if usual < 1e-3 * top else min(top, 4 * usual))))
    panel.legend(frameon=False)


def _tails(panel: Axes, result: "DensityResult") -> None:
    (axis,) = result.smoothed.histogram.axes
    bars, _ = _curve(panel, result, axis.scale.edges(1000), max(len(axis.centres) // 50, 1))
    panel.set(yscale="log", ylim=(bars[bars > 0].min() / 10, bars.max() * 3))
    _stretch(panel, "x", axis)


def _stretch(panel: Axes, which: str, axis: Axis) -> None:
    """Logarithmic away from zero, if that is where the bins are finest."""
    scale = axis.scale
    if scale.foci:
        centre, width = min(scale.foci, key=lambda focus: abs(focus[0]))
        set_scale = panel.set_xscale if which == "x" else panel.set_yscale
        if scale.lower > 0:
            set_scale("log")
        else:
            set_scale("symlog", linthresh=10 ** np.ceil(np.log10(max(width, abs(centre)))))
    panel.set(**{f"{which}lim": (scale.lower, scale.upper)})


def _surface(panel: Axes, result: "DensityResult") -> None:
    """Contours that enclose set shares of the probability, over a dot for each occupied bin."""
    axes, counts = result.smoothed.histogram.axes, result.smoothed.histogram.counts
    x, y = (axis.scale.edges(200) for axis in axes)
    heights = result.pdf(np.stack(np.meshgrid(x, y), axis=-1))
    masses = heights * np.outer(np.gradient(y), np.gradient(x))
    levels = np.quantile(heights, 1 - np.array(_SHARES), weights=masses, method="inverted_cdf")
    levels, first = np.unique(levels, return_index=True)
    shades = [(_INK, 0.08 + 0.13 * j) for j in range(len(levels))]
    filled = panel.contourf(x, y, heights, [*levels, 2 * heights.max()], colors=shades)
    panel.contour(x, y, heights, levels, colors=_INK, linewidths=0.6)
    rows, columns = counts.nonzero()
    middles = [(axis.counted[:-1] + axis.counted[1:]) / 2 for axis in axes]
    sizes = 14 * counts[rows, columns] / max(counts.max(), 3) * (40 / max(*counts.shape, 40)) ** 2
    panel.scatter(middles[0][rows], middles[1][columns], sizes, "#222222", linewidths=0)
    labels = [f"{_SHARES[j]:.0%}" for j in first]
    panel.legend(
        filled.legend_elements()[0],
        labels,
        title="Probability\nwithin",
        frameon=False,
        loc="upper left",
        bbox_to_anchor=(1, 1),
    )
    for which, axis in zip("xy", axes, strict=True):
        _stretch(panel, which, axis)
