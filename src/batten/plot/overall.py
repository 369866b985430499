"""The top panel: the whole fit along one variable, on the scale of the response."""

from dataclasses import replace
from textwrap import shorten
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from batten import inference
from batten.common import Array
from batten.data import LocalBatches, Numbers
from batten.design import Frame, as_quantity
from batten.formula import Variable
from batten.plot import style
from batten.plot.marks import binned, name_levels
from batten.plot.sample import SEED
from batten.plot.scene import MOST_POINTS, Scene
from batten.plot.span import Span

_LEVEL = 0.95
_MOST_LEVELS = 16
_DRAWS = 500
_FEW_VALUES, _CROWD = 60, 100  # so few values of x, with so many points at each, hide the points
_HALF_STEP = 0.3  # a level is drawn as a short stretch of curve about its place

Entries = list[tuple[Artist, str]]


def overall(axes: Axes, scene: Scene, width: int) -> None:
    """The fit with both bands and the observations, other variables held at typical values."""
    along = _first_variable(scene)
    variables = inference.Effect.whole(scene.fit).reader.variables
    held = {variable: scene.held(variable) for variable in variables if variable != along}
    if along is None or scene.schema.levels(along):
        entries = _by_level(axes, scene, along, held)
    else:
        followers = _followers(scene, along, held)
        held = {variable: value for variable, value in held.items() if variable not in followers}
        entries = _by_number(axes, scene, along, held, followers)
    settings = ", ".join(dict.fromkeys(scene.setting(*pair) for pair in held.items()))
    dots = "Dots are observed shares" if scene.is_labelled else scene.share_drawn(MOST_POINTS)
    note = ". ".join(
        filter(None, [dots if scene.has_response else "", settings and f"Held at {settings}"])
    )
    note = shorten(note, width, placeholder=" …")
    name = scene.name(along) if along else ""
    y = f"Probability of {scene.response}" if scene.is_labelled else scene.response
    style.dress(axes, f"Overall fit along {name}" if along else "Overall fit", name, y, note, width)
    bottom, top = axes.get_ylim()
    axes.set_ylim(bottom, top + 0.12 * (top - bottom))  # room for the legend
    style.legend(axes, entries, loc="upper center", ncols=len(entries), borderaxespad=0.1)


def _first_variable(scene: Scene) -> Variable | None:
    """That of the first smooth. Failing that, the first number, and then the first factor."""
    terms = sorted((placed.term for placed in scene.terms), key=lambda term: not term.k)
    variables = [variable for term in terms for variable in term.variables]
    first = min(variables, key=lambda variable: bool(scene.schema.levels(variable)), default=None)
    # Beside x itself, log(x) cannot move alone.
    inputs = (v for v in variables if first and (v.expression.column,) == first.expression.columns)
    return next((v for v in inputs if not scene.schema.levels(v)), first)


def _followers(scene: Scene, along: Variable, held: dict[Variable, float]) -> list[Variable]:
    """The variables, such as I(x^2), that are worked out from the one that moves."""
    known = {v.expression.column for v in (along, *held) if not scene.schema.levels(v)}
    return [
        variable
        for variable in held
        if along.expression.column in variable.expression.columns
        and set(variable.expression.columns) <= known
        and not scene.schema.levels(variable)
    ]


def _by_number(
    axes: Axes,
    scene: Scene,
    along: Variable,
    held: dict[Variable, float],
    followers: list[Variable],
) -> Entries:
    terms = [placed for placed in scene.terms if along in placed.term.variables]
    span = Span.of(scene, along, terms)
    seen = span.wrapped(scene.sample.rows.numbers(along)) if scene.sample else None
    grid = span.grid(seen)
    rows = scene.frame({**held, along: grid})
    inputs = {
        name: column.values
        for variable, column in rows.columns.items()
        if (name := variable.expression.column) and isinstance(column, Numbers)
    }
    defined = np.ones(rows.size, bool)  # log(x) may not be, in a margin
    for variable in followers:
        values = variable.expression.evaluate(inputs).astype(float)
        rows.columns[variable], defined = Numbers(values), defined & np.isfinite(values)
    x = grid[defined]
    entries, heights = _fit(axes, scene, replace(rows.where(defined), source=None), span.placed(x))
    observed: Array = np.empty(0)
    if seen is not None and scene.has_response:
        observed = _observations(axes, scene, span.placed(seen), entries)
    style.frame_values(axes, np.append(heights[span.inside(x)], observed))
    return entries + [(shade, "Extrapolation") for shade in span.mark(axes, grid)[:1]]


def _by_level(
    axes: Axes, scene: Scene, along: Variable | None, held: dict[Variable, float]
) -> Entries:
    """For a model of factors alone, or of none."""
    codes = scene.commonest(along, _MOST_LEVELS) if along else np.zeros(1, int)
    rows = scene.frame({**held, along: codes} if along else held)
    x = np.arange(len(codes))[:, None] + np.array([-_HALF_STEP, _HALF_STEP, np.nan])
    entries, _ = _fit(axes, scene, rows, x.ravel())
    if scene.sample and scene.has_response:
        own = scene.sample.rows.codes(along) if along else np.zeros(scene.sample.rows.size, int)
        places = np.where(np.isin(own, codes), np.searchsorted(codes, own), np.nan)
        _observations(axes, scene, places, entries)
    names = [scene.schema.levels(along)[code] for code in codes] if along else ["All rows"]
    name_levels(axes.xaxis, names, max(80 // len(names), 6))
    axes.set_xlim(-0.5, len(codes) - 0.5)
    return entries


@np.errstate(over="ignore", invalid="ignore")  # far outside the data
def _fit(axes: Axes, scene: Scene, rows: Frame, x: Array) -> tuple[Entries, Array]:
    """Draw each row at its share of `x`. Gives the legend, and the heights drawn at each x."""
    family, effect = scene.fit.family, inference.Effect.whole(scene.fit)
    frames = LocalBatches.of([replace(rows, weights=np.full(rows.size, _weight(scene)))])
    eta, spread = effect.eta(rows)[0], np.arange(len(x)) * rows.size // len(x)
    if scene.is_labelled:
        draws = inference.sample(effect, frames, _DRAWS, SEED, noisy=False)[spread]
        limits = np.quantile(draws, [(1 - _LEVEL) / 2, (1 + _LEVEL) / 2], axis=1).T
        chances, entries = family.response(eta)[spread], Entries()
        for c, colour in enumerate(style.colours(len(scene.classes))):
            style.band(axes, x, limits[c], colour)
            line = axes.plot(x, chances[:, c], color=colour, gid="fit")[0]
            entries.append((line, scene.classes[c]))
        return entries[:: -(-len(entries) // len(style.PALETTE))], np.hstack(list(limits))
    heights = inference.confidence_intervals(effect, frames, _LEVEL)[spread]
    mean = family.moments(eta)[0][spread]
    entries = [
        (axes.plot(x, mean, color=style.BLUE, linewidth=1.8, gid="fit")[0], "Fit"),
        (style.band(axes, x, heights, style.BLUE, 0.35, "confidence"), "95% confidence"),
    ]
    if family.has_distribution:
        limits = inference.prediction_intervals(effect, frames, _LEVEL)[spread]
        entries += [(style.band(axes, x, limits, style.BLUE, 0.12, "prediction"), "95% prediction")]
        heights = np.hstack([heights, limits])
    return entries, heights


def _weight(scene: Scene) -> float:
    """That of a typical row. For a binomial response it is a number of trials."""
    assert scene.schema.response is not None
    weight = as_quantity(scene.schema.response).total_weight / scene.fit.count
    if scene.sample and scene.has_response:
        weight = float(np.median(scene.sample.rows.row_weights()))
    return max(round(weight), 1) if scene.fit.family.name == "binomial" else weight


def _observations(axes: Axes, scene: Scene, x: Array, entries: Entries) -> Array:
    """Points, or for classes their shares in bins of x. Gives the heights drawn."""
    assert scene.sample is not None
    y, weights = scene.sample.rows.response()
    if not scene.is_labelled:
        kept = scene.sample.chosen(MOST_POINTS)
        x, label = x[kept], "Observations"
        gaps = np.diff(np.unique(x[np.isfinite(x)]))
        if 0 < len(gaps) < _FEW_VALUES and len(x) > _CROWD * len(gaps):
            jitter = np.random.default_rng(SEED).uniform(-_HALF_STEP, _HALF_STEP, len(x))
            x, label = x + np.median(gaps) * jitter, f"{label}, jittered"
        entries.append((style.points(axes, x, y[kept]), label))
        return y[kept]
    kept, heights = np.isfinite(x), []
    look: dict[str, Any] = {"markersize": 3.5, "markeredgewidth": 0, "alpha": 0.7, "gid": "points"}
    for c, colour in enumerate(style.colours(len(scene.classes)) if kept.any() else []):
        middles, shares = binned(x[kept], (y[kept] == c).astype(float), weights[kept])
        axes.plot(middles, shares, "o", color=colour, **look)
        heights.append(shares)
    return np.ravel(heights)
