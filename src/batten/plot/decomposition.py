"""The overall fit, above a panel for each term."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import groupby, islice

from matplotlib.axes import Axes

from batten.common import warn
from batten.plot.group import Group
from batten.plot.overall import overall
from batten.plot.panels import bars, curves, random_effects
from batten.plot.scene import Scene
from batten.plot.style import Picture, new_figure
from batten.plot.surfaces import surfaces

MOST_PANELS = 60
_WIDTH, _HEIGHT, _TOP = 3.8, 2.9, 3.5  # inches


def decomposition(scene: Scene) -> Picture:
    """The figure's `axes` are the overall fit and then the terms, smooths first."""
    panels = list(islice(_panels(scene), MOST_PANELS + 1))
    if len(panels) > MOST_PANELS:
        warn(f"Only the first {MOST_PANELS} panels are drawn. partial_dependence gives any term.")
        panels.pop()
    count = len(panels)
    columns = max(count, 1) if count < 3 else 2 if count == 4 else 3 if count <= 12 else 4
    rows, width = -(-count // columns), _WIDTH * max(columns, 2)
    figure = new_figure(width, _TOP + _HEIGHT * rows)
    grid = figure.add_gridspec(1 + rows, columns, height_ratios=[1.25] + [1] * rows)
    overall(figure.add_subplot(grid[0, :]), scene, round(10.5 * width))
    for index, draw in enumerate(panels):
        row, column = divmod(index, columns)
        across = 2 if index == count - 1 and column else 1  # a last panel may take up a gap
        draw(figure.add_subplot(grid[1 + row, column : column + across]))
    return figure


def _panels(scene: Scene) -> Iterator[Callable[[Axes], None]]:
    terms = sorted(scene.terms, key=lambda placed: (placed.term.predictor, not placed.term.smooth))
    for _, levels in groupby(terms, key=lambda placed: placed.term.block):
        group = Group(scene, list(levels))
        if group.term.kind == "random" and not group.term.k:
            yield partial(random_effects, group=group)
        elif len(group.numbers) > 1:
            yield from surfaces(group)
        else:
            yield partial(curves if group.numbers else bars, group=group)
