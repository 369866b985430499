"""Generalized additive models: mgcv's answers, fast, on data of any size."""

from importlib import import_module
from os import PathLike
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

# Each name is imported when it is first used, so that `batten --help` need not wait for SciPy.
_HOMES = {
    "AdditiveGAMResult": "additive",
    "fit_additive_gam": "additive",
    "BattenWarning": "common",
    "CSV": "data",
    "DensityResult": "density",
    "PSpline": "density",
    "density_estimate": "density",
    "gam": "entry",
    "ParametricTerm": "formula",
    "SmoothTerm": "formula",
    "GAM": "model",
    "compare": "model",
    "PredictionResult": "streaming",
    "StreamingGAM": "streaming",
    "StreamingSnapshot": "streaming",
}

if TYPE_CHECKING:
    from batten import families as families
    from batten.additive import AdditiveGAMResult as AdditiveGAMResult
    from batten.additive import fit_additive_gam as fit_additive_gam
    from batten.common import BattenWarning as BattenWarning
    from batten.data import CSV as CSV
    from batten.density import DensityResult as DensityResult
    from batten.density import PSpline as PSpline
    from batten.density import density_estimate as density_estimate
    from batten.entry import gam as gam
    from batten.formula import ParametricTerm as ParametricTerm
    from batten.formula import SmoothTerm as SmoothTerm
    from batten.model import GAM as GAM
    from batten.model import compare as compare
    from batten.streaming import PredictionResult as PredictionResult
    from batten.streaming import StreamingGAM as StreamingGAM
    from batten.streaming import StreamingSnapshot as StreamingSnapshot
else:
    __all__ = [*_HOMES, "families", "load"]

    def __getattr__(name: str) -> Any:
        if name == "families":
            return import_module("batten.families")
        if name not in _HOMES:
            raise AttributeError(f"module 'batten' has no attribute {name!r}")
        found = getattr(import_module(f"batten.{_HOMES[name]}"), name)
        return globals().setdefault(name, found)

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})


def load(path: str | PathLike[str]) -> Any:
    """Read the `GAM`, `StreamingGAM` or `DensityResult` that its `save` method wrote.

    The file holds plain arrays and JSON, and never runs code. One that is damaged, too large, or
    of a newer format raises ValueError.
    """
    from batten import density, model, storage, streaming

    value = storage.load(path, (model.GAM, streaming.StreamState, density.DensityResult))
    is_stream = isinstance(value, streaming.StreamState)
    return streaming.StreamingGAM.from_state(value) if is_stream else value
