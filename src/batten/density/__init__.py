"""Densities from histograms, and the plain P-spline that smooths them."""

from batten.density import stored  # noqa: F401  (it registers the classes that are saved)
from batten.density.estimate import density_estimate
from batten.density.pspline import PSpline
from batten.density.result import DensityResult

__all__ = ["DensityResult", "PSpline", "density_estimate"]
