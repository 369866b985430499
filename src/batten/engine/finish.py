"""From where a search ended to a `Fit`."""

from dataclasses import replace

import numpy as np

from batten.design import Bordered, Design
from batten.engine.criteria import Marginal
from batten.engine.fit import Fit
from batten.engine.landscape import Landscape
from batten.engine.problem import Problem
from batten.engine.search import Search, Solution
from batten.engine.stepper import has_moved, length
from batten.engine.sums import Sums
from batten.engine.surface import Point
from batten.engine.sweep import ClosingSweep, Totals


def finished(problem: Problem, search: Search, solution: Solution) -> Fit:
    design, family, held = problem.design, problem.family, problem.held
    point, landscape = search.confirmed(solution.point), search.landscape
    profile, sums, criterion = point.profile, point.sums, landscape.criterion
    # An unfinished search ends where it last swept: its next step may leave the link's range.
    beta = profile.coefficients if solution.converged else sums.coefficients
    family = family.with_parameters(point.parameters[: len(family.parameters)])
    loss = max(profile.plain_loss, 0.0)
    # The likelihood takes the scale that maximises it: for a Gaussian, the deviance over n.
    scale = point.scale / criterion.scale(profile) * 2 * loss / sums.rows
    scale = max(scale, np.finfo(float).tiny) if family.has_scale else 1.0

    information = sums.hessian
    if family.quadratic:
        totals = _quadratic_totals(design, landscape.opening, loss)
    else:
        raw, null = map(design.transform.to_raw, (beta, landscape.opening.coefficients))
        afresh = has_moved(point) or not family.covariance_is_observed
        totals, products = problem.sweeper.closing(
            ClosingSweep(design.layout, family, raw, null, scale, afresh)
        )
        information = design.transform.gram(products) if afresh else information
    if not np.isfinite(totals.deviance):
        raise ValueError(
            "The fitted values overflow. Look for extreme values in the response and in any "
            "offset, which belongs on the scale of the link: offset(log(exposure)) for counts."
        )

    estimated, lambdas, value = np.isnan(held), held.copy(), point.value
    lambdas[estimated] = np.exp(point.log_lambdas)
    # A sweep leaves the normaliser out while nothing in it can change.
    if isinstance(criterion, Marginal) and not sums.normaliser.any():
        value += totals.normaliser / criterion.gamma
    fit = Fit(
        design=design,
        family=family,
        coefficients=beta,
        smoothing_params=lambdas,
        information=information,
        penalty=profile.penalty,
        ridge=landscape.penalty.ridge,
        count=sums.rows,
        totals=totals,
        log_likelihood=-(totals.loss / scale + sums.rows * np.log(scale) / 2 + totals.normaliser),
        method=criterion.name,
        score=criterion.score(value, sums.rows),
        criterion_scale=point.scale,
        converged=solution.converged,
        separated=not family.quadratic and _is_separated(point, landscape),
        sweeps=1 + search.stepper.sweeps,
        estimated=estimated,
        criterion_hessian=point.hessian,
        coefficient_slopes=profile.slopes,
    )
    return _invertible(fit, sums.hessian)


def _invertible(fit: Fit, searched: Bordered) -> Fit:
    """Where a likelihood has no maximum, the last step can make its Hessian indefinite."""
    try:
        _ = fit.inverse
    except np.linalg.LinAlgError:
        return replace(fit, information=searched)
    return fit


def _quadratic_totals(design: Design, opening: Sums, loss: float) -> Totals:
    """A Gaussian fit needs no closing sweep."""
    null_loss = opening.loss[0, 0]
    for j in np.flatnonzero(design.intercepts(np.ones(1))):
        null_loss -= opening.gradients[0, j] ** 2 / opening.hessian.dense[j, j] / 2
    normaliser = float(opening.normaliser[0, 0])
    return Totals(loss, normaliser, 2 * loss, 2 * float(null_loss), 0.0, 2 * loss, np.empty(0))


def _is_separated(point: Point, landscape: Landscape) -> bool:
    """Whether the data has all but stopped informing a direction in which β still moves."""
    profile, opening = point.profile, landscape.opening.hessian
    step = profile.step
    if step @ opening.times(step) > 0.05 * point.scale and length(point, point) < 1e-4:
        return True
    before = opening.inverse(profile.penalty + landscape.penalty.ridge).entries.diagonal()
    return bool((profile.inverse.entries.diagonal() > 1e6 * before).any())
