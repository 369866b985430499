"""Degrees of freedom beyond the plain edf, and the AIC that rests on them."""

import numpy as np

from batten.common import Array
from batten.data import serial_blas
from batten.engine import Fit

_PRIOR_PRECISION = 0.1  # of each log λ, which keeps a flat criterion from dominating
_FLAT = 1e-7  # the curvature of the criterion below which a direction is left out


def residual_df(fit: Fit) -> float:
    """The degrees of freedom behind the scale: infinite if it is known."""
    return max(fit.count - fit.edf, 1.0) if fit.family.has_scale else np.inf


def reference_freedom(fit: Fit) -> Array:
    """diag(2F − F²), where F = (XᵀWX + S)⁻¹ XᵀWX: each coefficient's edf, allowing for bias."""
    return 1 - fit.penalty * fit.bias.diagonal()


@serial_blas()
def aic(fit: Fit) -> float:
    """NaN for a family that has no likelihood."""
    if not fit.family.has_distribution:
        return np.nan
    freedom = fit.edf
    if fit.method in ("REML", "ML") and fit.estimated.any():
        freedom = min(freedom + _cost_of_smoothing(fit), float(reference_freedom(fit).sum()))
    return float(2 * (freedom + fit.family.likelihood_parameters - fit.log_likelihood))


def _cost_of_smoothing(fit: Fit) -> float:
    """tr(C XᵀWX), where C is what the uncertainty of λ adds to V (Wood, Pya and Säfken, 2016).

    C has a term for how β̂ moves with log λ, and one for how a Cholesky factor of V does. The
    second depends on the coordinates, and is approximated without them. If V = U Uᵀ moves by
    U M Uᵀ, a triangular factor moves by U times one triangle of M. That triangle is taken to hold
    half of tr(M UᵀXᵀWXU M), as it would if M had many entries of like size.
    """
    curvatures, directions = np.linalg.eigh(fit.criterion_hessian)
    curved, estimated = curvatures > _FLAT, np.flatnonzero(fit.estimated)
    moves = (directions[:, curved] / np.sqrt(curvatures[curved])).T @ fit.coefficient_slopes
    first = np.vdot(fit.information.times(moves), moves) / max(fit.scale, 1e-200)

    parts = (fit.smoothing_params[:, None] * fit.design.penalties.diagonals)[estimated]
    root = directions[: len(parts)] / np.sqrt(np.maximum(curvatures, 0) + _PRIOR_PRECISION)
    v = fit.inverse.entries
    second = np.vdot(v.traces(v.less(fit.bias), parts), root @ root.T) / 2
    return float(first + second)
