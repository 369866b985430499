"""The look that all figures share. It is set on each artist, and never in `rcParams`."""

from collections.abc import Sequence
from io import BytesIO
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.cm import ScalarMappable
from matplotlib.figure import Figure
from matplotlib.ticker import AutoLocator
from matplotlib.typing import ColorType

from batten.common import Array

# Okabe and Ito's colours, which readers with any common colour blindness can tell apart.
PALETTE = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#000000")
BLUE, ORANGE = PALETTE[:2]
INK, GREY, RED = "#222222", "#666666", "#D62728"
DASHED: dict[str, Any] = {"color": GREY, "linestyle": "--", "linewidth": 0.8}
# Names come from the data, so `$x$` is not mathematics.
PLAIN: dict[str, Any] = {"parse_math": False, "usetex": False}


class Picture(Figure):
    """A figure that pyplot does not know of, and that a notebook shows all the same."""

    def png(self) -> bytes:
        """The figure as a PNG file, sharp on a dense screen."""
        file = BytesIO()
        self.savefig(file, format="png", dpi=160, metadata={"Software": None})
        return file.getvalue()

    def _repr_png_(self) -> tuple[bytes, dict[str, int]]:
        return self.png(), {"width": round(90 * self.get_figwidth())}


def new_figure(width: float, height: float) -> Picture:
    """An empty figure. Sizes are in inches."""
    figure = Picture((width, height), facecolor="white")
    figure.set_layout_engine("constrained", w_pad=0.1, h_pad=0.1)
    FigureCanvasAgg(figure)
    return figure


def short(text: str, most: int) -> str:
    """One line. A long one loses its middle, since names often differ only at the end."""
    text = "".join(letter if letter.isprintable() else " " for letter in text)
    return text if len(text) <= most else f"{text[: most - most // 3 - 1]}…{text[-(most // 3) :]}"


def dress(axes: Axes, title: str, x: str, y: str, note: str = "", width: int = 36) -> None:
    """Give a panel its frame and its words, of which `width` letters fit across."""
    size, pad = 10 if len(title) < 0.8 * width else 8.5, 16 if note else 6
    axes.set_title(short(title, width), size=size, weight="bold", color=INK, pad=pad, **PLAIN)
    axes.title.set(x=0, horizontalalignment="left")
    if note:
        text = short(note, width * 6 // 5)
        place: dict[str, Any] = {"xycoords": "axes fraction", "textcoords": "offset points"}
        axes.annotate(text, (0, 1), (0, 5), size=8, color=GREY, in_layout=False, **place, **PLAIN)
    axes.set_xlabel(short(x, width), size=9, color=INK, **PLAIN)
    axes.set_ylabel(short(y, 36), size=9, color=INK, **PLAIN)
    axes.spines[["top", "right"]].set_visible(False)
    axes.spines[["left", "bottom"]].set_color(GREY)
    axes.tick_params(labelsize=8, color=GREY, labelcolor=INK, length=3)
    if isinstance(locator := axes.xaxis.get_major_locator(), AutoLocator):
        locator.set_params(nbins=min(width // 6, 12), steps=[1, 2, 5, 10])
    for axis in (axes.xaxis, axes.yaxis):
        axis.get_offset_text().set_fontsize(8)
    axes.yaxis.get_offset_text().set(x=-0.03, horizontalalignment="right")  # clear of the note


def legend(axes: Axes, entries: Sequence[tuple[Artist, str]], **options: Any) -> None:
    """The texts are set afterwards, as Matplotlib drops those that start with an underscore."""
    handles = [handle for handle, _ in entries]
    look: dict[str, Any] = {"edgecolor": "none", "handlelength": 1.4, "labelspacing": 0.25}
    box = axes.legend(handles, ["-"] * len(handles), fontsize=8, **look, **options)
    box.set_in_layout(False)
    for text, (_, label) in zip(box.get_texts(), entries, strict=True):
        text.set(text=short(label, 22), **PLAIN)
    for line in box.get_lines():
        line.set(alpha=1, markersize=3.5)


def colour_bar(axes: Axes, image: ScalarMappable, label: str) -> None:
    """A scale beside the panel, which does not count among the figure's `axes`."""
    bar = axes.figure.colorbar(image, cax=axes.inset_axes((1.03, 0, 0.04, 1)))
    bar.set_label(short(label, 36), size=8, color=INK, **PLAIN)
    bar.ax.tick_params(labelsize=8, color=GREY, labelcolor=INK, length=2)
    bar.ax.spines[:].set_visible(False)


def colours(count: int) -> list[ColorType]:
    """Distinct colours for a few levels, and a ramp for many."""
    if count <= len(PALETTE):
        return list(PALETTE[:count])
    return [tuple(colour) for colour in colormaps["viridis"](np.linspace(0, 0.9, count))]


def key(axes: Axes, lines: Sequence[Artist], names: Sequence[str], **options: Any) -> None:
    """A legend for lines in `colours`. Of a ramp, it names a few steps."""
    count = len(lines) if len(lines) <= len(PALETTE) else 4
    steps = np.linspace(0, len(lines) - 1, count).round().astype(int)
    legend(axes, [(lines[i], names[i]) for i in steps], **options)


def points(axes: Axes, x: Array, y: Array) -> Artist:
    """Grey dots, which get smaller and fainter as they get many."""
    crowd = max(len(x), 1) ** -0.5
    size, alpha = np.clip(70 * crowd, 2, 4), np.clip(14 * crowd, 0.18, 0.6)
    look: dict[str, Any] = {"markersize": size, "markeredgewidth": 0, "alpha": alpha}
    return axes.plot(x, y, "o", color=GREY, rasterized=True, zorder=1.5, gid="points", **look)[0]


def band(
    axes: Axes, x: Array, limits: Array, colour: ColorType, alpha: float = 0.22, gid: str = "band"
) -> Artist:
    """Shade between the two columns of `limits`."""
    return axes.fill_between(x, *limits.T, color=colour, alpha=alpha, linewidth=0, gid=gid)


def frame_values(axes: Axes, values: Array, below: float = 0.05) -> None:
    """Fit the y axis to these values alone, so that a wild extrapolation cannot flatten them."""
    finite = values[np.isfinite(values)]
    if finite.size and (height := np.ptp(finite)) > 1e-12 * abs(finite).max():
        axes.set_ylim(finite.min() - below * height, finite.max() + 0.05 * height)
