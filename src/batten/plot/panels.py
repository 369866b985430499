"""The panels of terms with at most one numeric variable."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.typing import ColorType

from batten.common import Array
from batten.plot import style
from batten.plot.group import Group
from batten.plot.marks import name_levels, normal_quantiles
from batten.plot.span import Span

_MOST_CURVES = 100
_MOST_BARS, _LARGEST_BARS = 64, 15
_MOST_RUG_MARKS = 250


def curves(axes: Axes, group: Group) -> None:
    """A curve with its band and rug, for each level if the term has a factor."""
    scene, (variable,) = group.scene, group.numbers
    span, cells = Span.of(scene, variable, group.terms), group.cells(_MOST_CURVES)
    grid, origin, note = span.grid(), 0.0, group.note(len(cells))
    if group.term.smooth is None and not span.low <= 0 <= span.high:
        origin = scene.quantity(variable).mean  # a line's own zero would be far off the panel
        note = ", ".join(filter(None, [f"against {scene.setting(variable, origin)}", note]))
    x, inside, is_crowded = span.placed(grid), span.inside(grid), len(cells) > len(style.PALETTE)
    has_bands = not (is_crowded and group.term.kind == "random")
    tables, lines = group.effects(cells, {variable: grid - origin}), []
    for row, (cell, colour) in enumerate(zip(cells, style.colours(len(cells)), strict=True)):
        width = 0.8 if is_crowded else 1.6
        lines += axes.plot(x, tables[row, :, 0], color=colour, linewidth=width, gid="effect")
        if has_bands:
            style.band(axes, x, tables[row, :, 1:], colour, np.clip(0.5 / len(cells), 0.03, 0.22))
        if scene.sample and 1 < len(cells) <= len(style.PALETTE):
            _rug(axes, span, scene.seen((variable,), cell), colour, row)
    rugs = len(cells) if scene.sample and not is_crowded else 1
    if rugs == 1:
        _rug(axes, span, scene.seen((variable,), {}), style.INK, 0)
    axes.axhline(0, **style.DASHED, gid="zero")
    heights = tables[:, inside, : 3 if has_bands else 1]
    style.frame_values(axes, np.append(heights, 0), below=0.05 + 0.04 * rugs)
    span.mark(axes, grid)
    if group.factors and has_bands:
        above_rugs = (0, 0.03 * rugs, 1, 1 - 0.03 * rugs)
        style.key(
            axes, lines, [group.name(cell) for cell in cells], loc="best", bbox_to_anchor=above_rugs
        )
    style.dress(axes, group.title, scene.name(variable), group.effect, note)


def bars(axes: Axes, group: Group) -> None:
    """Each level against the reference, with its interval."""
    cells = group.cells(None)
    table, kept = group.effects(cells, {})[:, 0], np.arange(len(cells))
    names = [group.name(cell) for cell in cells]
    is_reference = not table[0].any()
    note = f"against {names[0]}" if is_reference and len(group.factors) == 1 else ""
    if len(cells) > _MOST_BARS:
        kept = np.argsort(-abs(table[:, 0]), kind="stable")[:_LARGEST_BARS]
        kept = kept[np.argsort(-table[kept, 0], kind="stable")]
        note = f"the {len(kept)} largest of {len(cells):,} levels {note}"
    (estimate, lower, upper), places = table[kept].T, np.arange(len(kept))
    axes.use_sticky_edges = False  # or zero would hide on the frame
    axes.barh(places, estimate, 0.62, color=style.BLUE, alpha=0.6, gid="effect")
    axes.hlines(places, lower, upper, color=style.INK, linewidth=1, gid="band")
    axes.plot(estimate, places, "o", color=style.INK, markersize=3 if len(kept) < 20 else 1.5)
    axes.axvline(0, **style.DASHED, gid="zero")
    axes.set_ylim(len(kept) - 0.4, -0.6)
    name_levels(axes.yaxis, [names[i] for i in kept], 16)
    style.dress(axes, group.title, group.effect, "", note)


def random_effects(axes: Axes, group: Group) -> None:
    """A normal Q-Q plot of the levels' intercepts or slopes."""
    fit, lines, count = group.scene.fit, [], 0
    for (term, _, columns), colour in zip(
        group.terms, style.colours(len(group.terms)), strict=True
    ):
        effects = term.to_raw(fit.coefficients[columns])
        if effects.any():
            effects = effects[effects != 0]  # combinations of levels that have no rows
        lines.append(normal_quantiles(axes, effects, colour))
        reach = np.array([-1, 1]) * np.sqrt(2 * np.log(len(effects) + 1)) * 0.85
        axes.plot(reach, effects.mean() + effects.std() * reach, color=colour, linewidth=0.8)
        count += len(effects)
    axes.axhline(0, **style.DASHED, gid="zero")
    if len(lines) > 1:
        style.key(axes, lines, [placed.term.label for placed in group.terms], loc="upper left")
    slopes = " × ".join(map(group.scene.name, group.numbers))
    note = f"{count:,} slopes in {slopes}" if slopes else f"{count:,} levels"
    style.dress(axes, group.title, "Normal quantile", group.effect, note)


def _rug(axes: Axes, span: Span, seen: Array | None, colour: ColorType, row: int) -> None:
    if seen is None or not seen.size:
        return
    values = np.sort(span.wrapped(seen[:, 0]))
    ranks = np.linspace(0, len(values) - 1, min(len(values), _MOST_RUG_MARKS)).round().astype(int)
    x, foot = span.placed(np.unique(values[ranks])), 0.03 * row
    place = axes.get_xaxis_transform()
    width = 0.9 if len(x) < 100 else 0.4
    axes.vlines(x, foot, foot + 0.028, colour, linewidth=width, transform=place, gid="rug")
