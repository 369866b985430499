"""A density over its histogram."""

from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from batten.common import Array
from batten.density.scale import Scale
from batten.plot import BLUE, INK, ORANGE, dress, new_figure

if TYPE_CHECKING:
    from batten.density.result import DensityResult

_BARS = "#D9D9D9"
_SHARES = (0.99, 0.95, 0.8, 0.5, 0.25)
_LONG_TAIL = 30  # the widest bin over the narrowest, past which an axis is worth stretching


def draw(result: "DensityResult") -> Figure:
    first, *others = result.smoothed.histogram.axes
    if others:
        figure = new_figure(6.0, 4.4)
        dress(panel := figure.subplots(), "", first.name, others[0].name, width=48)
        _surface(panel, result)
        return figure
    has_tails = _is_stretched(first.scale)
    figure = new_figure(9.0 if has_tails else 6.0, 3.6)
    panels = figure.subplots(1, 1 + has_tails, squeeze=False)[0]
    titles = ["The bulk", "The whole range, on stretched axes"] if has_tails else [""]
    for panel, title, fill in zip(panels, titles, (_bulk, _tails), strict=False):
        dress(panel, title, first.name, "Density", width=48)
        fill(panel, result)
    return figure


def _bulk(panel: Axes, result: "DensityResult") -> None:
    histogram, (lower, upper) = result.smoothed.histogram, result.domain
    (axis,), total = histogram.axes, histogram.counts.sum()
    if _is_stretched(axis.scale):
        first, third = axis.counted[1:][
            histogram.counts.cumsum().searchsorted([total / 4, total * 3 / 4])
        ]
        reach = max(4 * (third - first), np.diff(axis.counted).min())
        lower, upper = max(lower, first - reach), min(upper, third + reach)
    even = np.linspace(lower, upper, 600)
    in_view = ((axis.counted > lower) & (axis.counted < upper)).sum()
    bars = _curve(panel, result, np.union1d(even, axis.scale.edges(1000)), in_view)
    for j, (value, count) in enumerate(result.spikes.T):
        share = count / (total + result.spikes[1].sum())
        label = f"{share:.0%} at {value:g}" if j < 4 else None
        panel.axvline(
            value, color=ORANGE, linewidth=2, label=label, clip_on=not lower <= value <= upper
        )
    # A pole or a spike may run off the top.
    limits = result.confidence_intervals(even)[2:-2, 1]
    usual, top = np.quantile(limits, 0.95), min(bars.max(), 1.3 * limits.max())
    top = 5 * usual if 15 * usual < top < 1000 * usual else max(top, min(limits.max(), 2 * top))
    panel.set(xlim=(lower, upper), ylim=(0, 1.08 * top))
    panel.legend(frameon=False, fontsize=8)


def _tails(panel: Axes, result: "DensityResult") -> None:
    (axis,) = result.smoothed.histogram.axes
    bars = _curve(panel, result, axis.scale.edges(1000), len(axis.centres))
    panel.set_ylim(bars[bars > 0].min() / 10, bars.max() * 3)
    panel.set_yscale("log")
    _stretch(panel, "x", axis.scale)


def _curve(panel: Axes, result: "DensityResult", x: Array, in_view: int) -> Array:
    """Draws the line, its band, and the bins in view as fewer bars, whose heights it returns."""
    histogram = result.smoothed.histogram
    wanted = np.clip(2.5 * max(np.cbrt(histogram.counts.sum()), result.smoothed.spline.ED), 16, 80)
    merged = int(in_view / wanted)
    starts = np.arange(0, len(histogram.counts) - merged // 2, max(merged, 1))
    edges, counts = (
        histogram.axes[0].counted[[*starts, -1]],
        np.add.reduceat(histogram.counts, starts),
    )
    widths = np.diff(edges)
    bars: Array = counts / (counts.sum() + result.spikes[1].sum()) / widths
    panel.bar(edges[:-1], bars, widths, align="edge", fc=_BARS, ec="white", lw=0.5, label="Data")
    panel.plot(x, result.pdf(x), color=BLUE, linewidth=1.6, label="Estimate")
    lower, upper = result.confidence_intervals(x).T
    panel.fill_between(x, lower, upper, color=BLUE, alpha=0.2, linewidth=0, label="95% band")
    return bars


def _surface(panel: Axes, result: "DensityResult") -> None:
    """Contours that enclose set shares of the probability, over a dot for each occupied bin."""
    axes, counts = result.smoothed.histogram.axes, result.smoothed.histogram.counts
    x, y = (
        s.edges(240) if _is_stretched(s) else np.linspace(s.lower, s.upper, 241)
        for s in (axis.scale for axis in axes)
    )
    masses = result.pdf(np.stack(np.meshgrid(x, y), -1)) * np.outer(np.gradient(y), np.gradient(x))
    levels = np.quantile(masses, 1 - np.array(_SHARES), weights=masses, method="inverted_cdf")
    levels, kept = np.unique(levels, return_index=True)
    shades = [(BLUE, 0.08 + 0.13 * j) for j in kept]
    filled = panel.contourf(x, y, masses, [*levels, 2 * masses.max()], colors=shades)
    panel.contour(x, y, masses, levels, colors=BLUE, linewidths=0.6)
    across, up = ((axis.counted[:-1] + axis.counted[1:]) / 2 for axis in axes)
    rows, columns = counts.nonzero()
    sizes = counts[rows, columns] / max(counts.max(), 3) * (170 / max(*counts.shape, 40)) ** 2
    panel.scatter(across[rows], up[columns], sizes, INK, linewidths=0)
    handles, labels = filled.legend_elements()[0], [f"{_SHARES[j]:.0%}" for j in kept]
    legend = panel.legend(handles, labels, frameon=False, fontsize=8, loc=2, bbox_to_anchor=(1, 1))
    legend.set_title("Probability\nwithin")
    legend.get_title().set_fontsize(8)
    for which, axis in zip("xy", axes, strict=True):
        _stretch(panel, which, axis.scale)


def _is_stretched(scale: Scale) -> bool:
    widths = np.diff(scale.edges(100))
    return bool(widths.max() > _LONG_TAIL * widths.min())


def _stretch(panel: Axes, which: str, scale: Scale) -> None:
    """Lay an axis out as the bins are, with ticks at round values."""
    if _is_stretched(scale):
        set_scale = panel.set_xscale if which == "x" else panel.set_yscale
        set_scale("function", functions=(scale.forward, scale.backward))
        marks = scale.edges(24)
        ticks = [_roundest(low, high) for low, high in zip(marks[1::4], marks[3::4], strict=True)]
        panel.set(**{f"{which}ticks": ticks, f"{which}ticklabels": list(map(_label, ticks))})
    panel.set(**{f"{which}lim": (scale.lower, scale.upper)})


def _roundest(low: float, high: float) -> float:
    """The number between them that has the fewest digits."""
    digits = range(-int(np.log10(abs(low) + abs(high))) - 2, 200)
    nearest = (round(float(low + high) / 2, count) + 0.0 for count in digits)
    return next(value for value in nearest if low <= value <= high)


def _label(value: float) -> str:
    short = np.format_float_scientific(value, trim="-", exp_digits=1).replace("+", "")
    plain = f"{value:.15g}"
    return (plain if len(plain) <= len(short) + 2 else short).replace("-", "−")
