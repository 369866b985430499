"""The panels of terms with two or more numeric variables."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.ticker import MaxNLocator
from scipy.spatial import KDTree

from batten.common import Array, Mask
from batten.design import Frame
from batten.formula import Variable
from batten.plot import style
from batten.plot.group import Cell, Group, Values
from batten.plot.span import Span

_STEPS = 80
_TOO_FAR = 0.07  # from the nearest row, as a share of the ranges
_DEPTH = 0.4  # how much a distance counts in a variable that is held
_TOO_THIN = 60  # leverage, against that of the best supported twentieth of a map
_MOST_MAPS = 6
_QUARTILES = (0.25, 0.5, 0.75)
# Without the darkest ends, on which contours would be lost.
_COLOURS = ListedColormap(colormaps["RdBu_r"](np.linspace(0.1, 0.9, 255)))


def surfaces(group: Group) -> Iterator[Callable[[Axes], None]]:
    """A heat map for each level, and for each quartile of a third variable, on one scale."""
    scene, (_, _, *others) = group.scene, group.numbers
    spans = [Span.of(scene, variable, group.terms) for variable in group.numbers]
    plane: dict[Variable, Array] = {
        span.variable: np.linspace(span.low, span.high, _STEPS) for span in spans[:2]
    }
    slices: list[dict[Variable, float]] = [{v: scene.held(v) for v in others}]
    if others:
        slices = [slices[0] | {others[0]: value} for value in _quartiles(group, spans[2])]
    cells, maps = group.cells(_MOST_MAPS // len(slices)), []
    for cell in cells:
        for held in slices:
            heights = group.effects([cell], {**plane, **held})[0, :, 0]
            far = _is_far(group, spans, cell, {**plane, **held})
            settings = [scene.setting(*pair) for pair in (cell | held).items()]
            note = ", ".join(filter(None, [*settings, group.note(len(cells))]))
            maps.append((np.ma.masked_array(heights, far).reshape(_STEPS, _STEPS).T, note))
    reach = max(abs(heights).filled(0).max() for heights, _ in maps) or 1.0
    for heights, note in maps:
        yield partial(_heat_map, group, plane, heights, reach, note)


def _quartiles(group: Group, span: Span) -> Array:
    seen = group.scene.seen(group.numbers, {})
    if seen is None:
        return np.quantile([span.low, span.high], _QUARTILES)
    return np.unique(np.quantile(span.wrapped(seen[:, 2]), _QUARTILES, method="nearest"))


def _is_far(group: Group, spans: list[Span], cell: Cell, values: Values) -> Mask:
    seen, rows = group.scene.seen(group.numbers, cell), group.rows(cell, values)
    if seen is None:
        return _is_unsupported(group, cell, rows)
    seen = np.column_stack([span.wrapped(own) for span, own in zip(spans, seen.T, strict=True)])
    units = np.array([span.high - span.low or 1 for span in spans])
    units[2:] /= _DEPTH
    tree = KDTree(np.unique((seen / units).round(2), axis=0))
    return np.asarray(tree.query(rows.points(group.numbers) / units)[0] > _TOO_FAR)


def _is_unsupported(group: Group, cell: Cell, rows: Frame) -> Mask:
    """Where the fit's sums show few rows or none: leverage falls as the rows' density grows."""
    fit = group.scene.fit
    leverage = np.zeros(rows.size)
    for placed in group.terms if group.term.kind == "smooth" else ():
        if placed.term.level in (None, *cell.values()):
            sizes, axes = np.linalg.eigh(fit.information.dense[placed.columns, placed.columns])
            scores = fit.design.matrix(rows, placed) @ axes
            leverage += scores**2 @ (1 / np.maximum(abs(sizes), 1e-12 * sizes[-1]))
    return np.asarray(leverage > _TOO_THIN * np.quantile(leverage, 0.05))


def _heat_map(
    group: Group, plane: dict[Variable, Array], heights: Array, reach: float, note: str, axes: Axes
) -> None:
    scene = group.scene
    x, y = (scene.placed(variable, values) for variable, values in plane.items())
    image = axes.pcolormesh(
        x, y, heights, cmap=_COLOURS, vmin=-reach, vmax=reach, rasterized=True, gid="effect"
    )
    steps = np.asarray(MaxNLocator(10, symmetric=True).tick_values(-reach, reach))
    drawn = np.ma.compressed(heights)
    steps = steps[(drawn.min(initial=np.inf) < steps) & (steps < drawn.max(initial=-np.inf))]
    if steps.size:
        dashes = ["--" if abs(step) < 1e-9 * reach else "-" for step in steps]
        lines = axes.contour(
            x, y, heights, steps, colors=style.INK, linewidths=0.5, linestyles=dashes
        )
        axes.clabel(lines, fontsize=7, fmt="%.3g", inline_spacing=2)
    axes.set_facecolor("#E0E0E0")  # so that no data does not look like no effect
    style.colour_bar(axes, image, group.effect)
    for axis, variable in zip((axes.xaxis, axes.yaxis), plane, strict=True):
        scene.graduate(axis, variable)
    across, up = map(scene.name, plane)
    style.dress(axes, group.title, across, up, note)
