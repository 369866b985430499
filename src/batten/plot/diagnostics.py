"""Four views of the residuals."""

import numpy as np
from matplotlib.axes import Axes

from batten import inference
from batten.common import Array
from batten.data import LocalBatches
from batten.plot import style
from batten.plot.marks import binned, normal_quantiles
from batten.plot.sample import MOST_ROWS, SEED
from batten.plot.scene import MOST_POINTS, Scene

_WIDTH = 44


def diagnostics(scene: Scene) -> style.Picture:
    """Observed and residuals against fitted, then the residuals' histogram and Q-Q plot."""
    sample, family = scene.sample, scene.fit.family
    if sample is None or not scene.has_response:
        raise ValueError("Diagnostics need rows and their response: plot_diagnostics(data, y).")
    effect, frames = inference.Effect.whole(scene.fit), LocalBatches.of([sample.rows])
    _, y, weights, eta = inference.gathered(effect, frames)
    kind, name = _kind_of_residual(scene)
    residuals = inference.residuals(effect, frames, kind, SEED)
    fitted, many = family.moments(eta)[0], scene.share_drawn(MOST_ROWS)
    x = "Fitted class, as a mean position" if scene.is_labelled else f"Fitted {scene.response}"

    figure = style.new_figure(8.6, 6.8)
    agreement, pattern, histogram, quantiles = figure.subplots(2, 2).flat
    if scene.is_labelled:
        _calibration(agreement, scene, family.response(eta), y, weights)
        words = "Fitted probability", f"Observed share of {scene.response}", many
    else:
        words = x, f"Observed {scene.response}", _cloud(agreement, scene, fitted, y, weights)
    middle = float(np.mean(agreement.get_xlim()))
    agreement.axline((middle, middle), slope=1, **style.DASHED, gid="equality")
    style.dress(agreement, "Observed against fitted", *words, _WIDTH)

    note = _cloud(pattern, scene, fitted, residuals, np.ones(len(y)))
    pattern.axhline(0, **style.DASHED, gid="zero")
    style.dress(pattern, "Residuals against fitted", x, name, note, _WIDTH)

    finite = residuals[np.isfinite(residuals)]
    mean, sd = (0.0, 1.0) if kind == "quantile" else (finite.mean(), finite.std() or 1.0)
    _histogram(histogram, finite, mean, sd)
    below = f"{np.average(y < fitted, weights=weights):.1%} lie below the fit"
    note = below if family.name == "quantile" else many
    style.dress(histogram, "Histogram of residuals", name, "Density", note, _WIDTH)

    normal_quantiles(quantiles, finite)
    quantiles.axline((0, mean), slope=sd, **style.DASHED, gid="normal")
    style.dress(quantiles, "Normal Q-Q plot", "Normal quantile", name, many, _WIDTH)
    return figure


def _kind_of_residual(scene: Scene) -> tuple[str, str]:
    family = scene.fit.family
    if family.name == "gaussian":
        return "deviance", "Residual"  # which allows for weights
    if family.name == "quantile":
        return "response", "Residual"
    kind = "quantile" if family.has_distribution else "deviance"
    return kind, f"{kind.capitalize()} residual"


def _cloud(axes: Axes, scene: Scene, x: Array, y: Array, weights: Array) -> str:
    """Points, and the means that they hide, unless the fit is of a quantile. Gives the note."""
    assert scene.sample is not None
    drawn, notes = scene.sample.chosen(MOST_POINTS), [scene.share_drawn(MOST_POINTS)]
    style.points(axes, x[drawn], y[drawn])
    if scene.fit.family.name != "quantile":
        axes.plot(*binned(x, y, weights), "o-", color=style.BLUE, ms=3, lw=1.2, gid="trend")
        notes.append("blue: means in bins")
    return "; ".join(filter(None, notes))


def _calibration(axes: Axes, scene: Scene, chances: Array, y: Array, weights: Array) -> None:
    lines = []
    for c, colour in enumerate(style.colours(len(scene.classes))):
        means = binned(chances[:, c], (y == c).astype(float), weights)
        lines += axes.plot(*means, "o-", color=colour, markersize=3, linewidth=1, gid="trend")
    style.key(axes, lines, scene.classes, loc="upper left")


def _histogram(axes: Axes, residuals: Array, mean: float, sd: float) -> None:
    bins = int(np.clip(2 * len(residuals) ** (1 / 3), 5, 60))
    heights, edges = np.histogram(residuals, bins, density=True)
    axes.stairs(heights, edges, fill=True, color=style.BLUE, alpha=0.45, gid="histogram")
    z = np.linspace(-3.5, 3.5, 141)
    normal = np.exp(-(z**2) / 2) / (sd * np.sqrt(2 * np.pi))
    axes.plot(mean + sd * z, normal, **style.DASHED, gid="normal")
