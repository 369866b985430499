"""Figures and the report. Importing this package imports Matplotlib, so do it only when needed."""

from batten.plot.decomposition import decomposition
from batten.plot.diagnostics import diagnostics
from batten.plot.report import report
from batten.plot.scene import Scene
from batten.plot.style import BLUE, INK, ORANGE, dress, new_figure

__all__ = [
    "BLUE",
    "INK",
    "ORANGE",
    "Scene",
    "decomposition",
    "diagnostics",
    "dress",
    "new_figure",
    "report",
]
