"""From where a search ended to a `Fit`."""

from contextlib import suppress

import numpy as np

from batten.common import Array
from batten.design import Design
from batten.engine.criteria import Marginal
from batten.engine.fit import Fit
from batten.engine.search import Search, Solution
from batten.engine.stepper import length
from batten.engine.sums import Sums
from batten.engine.surface import Point
from batten.engine.sweep import ClosingSweep, Totals
from batten.engine.sweeper import Sweeps
from batten.families import Family

_UNMOVED = 1e-11  # a mean squared step in eta that leaves the weights as they were


def finished(
    design: Design,
    solution: Solution,
    search: Search,
    family: Family,
    sweeper: Sweeps,
    held: Array,
) -> Fit:
    point, criterion = solution.point, search.landscape.criterion
    profile, m = point.profile, len(point.profile.parts)
    # An unfinished search ends where it last swept: its next step may leave the link's range.
    sums = profile.sums
    beta = profile.coefficients if solution.converged else sums.coefficients
    family = family.with_parameters(point.parameters[: len(family.parameters)])
    loss = max(profile.plain_loss, 0.0)
    # The likelihood takes the scale that maximises it: for a Gaussian, the deviance over n.
    scale = point.scale / criterion.scale(profile) * 2 * loss / sums.count
    scale = max(scale, np.finfo(float).tiny) if family.has_scale else 1.0

    information = sums.hessian
    if family.quadratic:
        totals = _quadratic_totals(design, search.landscape.opening, loss)
    else:
        raw, null = design.to_raw(beta), design.to_raw(search.landscape.opening.coefficients)
        has_moved = length(point, point) > _UNMOVED * sums.count
        afresh = has_moved or not family.covariance_is_observed
        totals, products = sweeper.closing(
            ClosingSweep(design.layout, family, raw, null, scale, afresh)
        )
        if products.size:
            # Where a likelihood has no maximum, one more step can make its Hessian indefinite.
            with suppress(np.linalg.LinAlgError):
                fresh = design.gram(products)
                fresh.inverse(profile.penalty + search.landscape.penalty.ridge)
                information = fresh
    if not np.isfinite(totals.deviance):
        raise ValueError(
            "The fitted values overflow. Look for extreme values in the response and in any "
            "offset, which belongs on the scale of the link: offset(log(exposure)) for counts."
        )

    lambdas = held.copy()
    lambdas[np.isnan(held)] = np.exp(point.x[:m])
    # A sweep leaves the normaliser out while nothing in it can change.
    value = point.value
    if isinstance(criterion, Marginal) and not sums.normaliser.any():
        value += totals.normaliser / criterion.gamma
    return Fit(
        design=design,
        family=family,
        coefficients=beta,
        smoothing_params=lambdas,
        information=information,
        penalty=profile.penalty,
        ridge=search.landscape.penalty.ridge,
        count=sums.count,
        totals=totals,
        log_likelihood=-(totals.loss / scale + sums.count * np.log(scale) / 2 + totals.normaliser),
        method=criterion.name,
        score=criterion.score(value, sums.count),
        criterion_scale=point.scale,
        converged=solution.converged,
        separated=not family.quadratic and _is_separated(point, search),
        sweeps=1 + search.stepper.sweeps,
        estimated=np.isnan(held),
        criterion_hessian=point.jet[1:, 1:],
        coefficient_slopes=profile.slopes,
    )


def _quadratic_totals(design: Design, opening: Sums, loss: float) -> Totals:
    """A Gaussian fit needs no closing sweep."""
    null_loss = opening.loss[0, 0]
    for j in np.flatnonzero(design.intercepts(np.ones(1))):
        null_loss -= opening.gradients[0, j] ** 2 / opening.hessian.dense[j, j] / 2
    normaliser = float(opening.normaliser[0, 0])
    return Totals(loss, normaliser, 2 * loss, 2 * float(null_loss), 0.0, 2 * loss, np.empty(0))


def _is_separated(point: Point, search: Search) -> bool:
    """Whether the data has all but stopped informing a direction in which β still moves."""
    profile, opening = point.profile, search.landscape.opening.hessian
    step = profile.coefficients - profile.sums.coefficients
    if step @ opening.times(step) > 0.05 * point.scale and length(point, point) < 1e-4:
        return True
    before = opening.inverse(profile.penalty + search.landscape.penalty.ridge).entries.diagonal()
    return bool((profile.inverse.entries.diagonal() > 1e6 * before).any())
