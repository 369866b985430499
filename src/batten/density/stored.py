"""What a saved density is made of."""

from batten import storage
from batten.density.histogram import MOST_BINS, Axis, Histogram, Smoothed
from batten.density.result import DensityResult
from batten.density.scale import Scale
from batten.density.spline import Spline

storage.register(
    DensityResult=DensityResult,
    Smoothed=Smoothed,
    Histogram=Histogram,
    Axis=Axis,
    Scale=Scale,
    Spline=Spline,
)


@storage.is_sound.register
def _(result: DensityResult) -> bool:
    spline, histogram = result.smoothed.spline, result.smoothed.histogram
    axes = histogram.axes
    return (
        histogram.counts.shape == tuple(len(axis.counted) - 1 for axis in axes)
        and all(0 < axis.bins <= MOST_BINS[len(axes)] and axis.counted.ndim == 1 for axis in axes)
        and len(axes) == spline.coef.ndim == len(spline.ranges) == len(spline.lambdas) in (1, 2)
        and 0 <= spline.degree < min(spline.coef.shape)
        and spline.covariance.shape == (spline.coef.size,) * 2
        and result.spikes.shape[:-1] == (2,)
    )
