"""The one fitter: from a plan and its observations to a `Fit`."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Protocol, TypeVar

import numpy as np

from batten.common import Array
from batten.data import Batches
from batten.design import Bordered, Design, Plan, identified
from batten.engine.criteria import Criterion, Marginal
from batten.engine.fit import Fit
from batten.engine.landscape import Landscape
from batten.engine.observations import Observations
from batten.engine.profile import Penalty
from batten.engine.search import Search, Solution
from batten.engine.stepper import Likelihood, Stepper, length
from batten.engine.sums import RawSums, Sums, add
from batten.engine.surface import Point
from batten.engine.sweep import Closing, ClosingSweep, Opening, OpeningSweep, Sweep, Totals
from batten.families import Family, ResponseFacts

T = TypeVar("T")

_RIDGE = 1e-14
_FLOOR = 1e-22  # of the null model's loss


@dataclass(frozen=True)
class Smoothing:
    """How λ is chosen."""

    criterion: Criterion
    held: Array | None = None  # one for each penalty, in place of any in the formula
    bounds: tuple[float, float] = (0.0, np.inf)


class Sweeps(Protocol):
    """All that the fitter asks of the data. A stream answers for rows that it no longer holds."""

    def opening(self, sweep: OpeningSweep) -> Opening: ...

    def expansion(self, sweep: Sweep) -> RawSums: ...

    def closing(self, sweep: ClosingSweep) -> Closing: ...


@dataclass(frozen=True)
class Sweeper:
    """Makes the passes over the rows."""

    first: Batches[Observations]
    later: Batches[Observations]
    after_pass: Callable[[], None] = field(default=lambda: None)

    def opening(self, sweep: OpeningSweep) -> Opening:
        return self._passed(self.first.fold(sweep, add))

    def expansion(self, sweep: Sweep) -> RawSums:
        return self._passed(self.later.fold(sweep, add))

    def closing(self, sweep: ClosingSweep) -> Closing:
        return self._passed(self.later.fold(sweep, add))

    def _passed(self, result: T) -> T:
        self.after_pass()
        return result


@np.errstate(all="ignore")
def fit_plan(
    plan: Plan,
    family: Family,
    facts: ResponseFacts,
    sweeper: Sweeps,
    smoothing: Smoothing,
    constant: Array,
    earlier: Fit | None = None,
) -> Fit:
    """`constant` holds the intercepts of the null model, one for each predictor.

    The search starts from an `earlier` fit of the same plan, if there is one.
    """
    opening = sweeper.opening(OpeningSweep(plan.layout, family, facts, plan.intercepts(constant)))
    design, sums = _opened(plan.design(opening.totals), opening, constant, smoothing)
    search, solution = _search(design, sums, opening.loss, family, sweeper, smoothing), None
    if family.quadratic:
        solution = search.quadratic()
    elif earlier is not None and earlier.design.size == design.size:
        rho = np.log(earlier.smoothing_params[earlier.estimated])
        solution = search.resumed(earlier.coefficients, rho)
    solution = solution or search.general(opening.loss)
    return finished(design, solution, search, family, sweeper, smoothing)


def _opened(
    design: Design, opening: Opening, constant: Array, smoothing: Smoothing
) -> tuple[Design, Sums]:
    """An identifiable design, and the opening sums in its coordinates."""

    def transformed(design: Design) -> Sums:
        return Sums.of(opening.sums, design, design.intercepts(constant), np.empty(0))

    sums = transformed(design)
    if not np.isfinite(sums.loss[0, 0] + sums.hessian.diagonal().sum()):
        raise ValueError(
            "The sums of squares overflow. Rescale the response and any variable near 1e150."
        )
    penalised = (_held(design, smoothing) != 0) @ design.penalties.diagonals > 0
    kept = identified(design, sums.hessian.dense, penalised)
    unpenalised = (~penalised).sum() - (design.size - kept.size)
    if sums.count < unpenalised + smoothing.criterion.has_scale:
        raise ValueError(
            f"There are {sums.count:g} usable rows, too few for the {(~penalised).sum()} "
            "coefficients that no penalty holds. Use fewer terms or more rows."
        )
    return kept, sums if kept is design else transformed(kept)


def _held(design: Design, smoothing: Smoothing) -> Array:
    penalties = design.penalties
    if smoothing.held is not None and len(smoothing.held) != len(penalties.held):
        raise ValueError(
            f"smoothing_params has {len(smoothing.held)} values, and the model has "
            f"{len(penalties.held)} penalties: {', '.join(penalties.labels) or 'none'}. "
            "Give one for each."
        )
    return penalties.held if smoothing.held is None else smoothing.held


def _search(
    design: Design,
    opening: Sums,
    null_loss: float,
    family: Family,
    sweeper: Sweeps,
    smoothing: Smoothing,
) -> Search:
    held, diagonals = _held(design, smoothing), design.penalties.diagonals
    free, criterion = np.isnan(held), smoothing.criterion
    ridge = _RIDGE * opening.hessian.diagonal()
    floor = _FLOOR * null_loss if family.has_scale and np.isfinite(null_loss) else 0.0
    penalty = Penalty(
        diagonals[free], held[~free] @ diagonals[~free], design.constraints, ridge, floor
    )
    scale_limits = np.tile([[-np.inf], [np.inf]], int(criterion.estimates_scale))
    lambda_limits = np.tile(np.log(smoothing.bounds)[:, None], int(free.sum()))
    limits = np.hstack([lambda_limits, family.bounds, scale_limits])
    opening = opening.with_parameters(np.append(family.parameters, np.zeros(scale_limits.shape[1])))
    landscape = Landscape(penalty, criterion, opening, limits)
    return Search(landscape, Stepper(_likelihood(design, family, sweeper), landscape))


def _likelihood(design: Design, family: Family, sweeper: Sweeps) -> Likelihood:
    own = len(family.parameters)

    def likelihood(
        coefficients: Array, parameters: Array, expected: bool, sensitivity: Bordered | None
    ) -> Sums:
        sweep = Sweep(
            design.layout,
            family.with_parameters(parameters[:own]),
            design.to_raw(coefficients),
            float(parameters[own]) if len(parameters) > own else None,
            expected,
            None if sensitivity is None else design.spread(sensitivity),
        )
        return Sums.of(sweeper.expansion(sweep), design, coefficients, parameters)

    return likelihood


def finished(
    design: Design,
    solution: Solution,
    search: Search,
    family: Family,
    sweeper: Sweeps,
    smoothing: Smoothing,
) -> Fit:
    point, criterion = solution.point, smoothing.criterion
    profile, m = point.profile, len(search.landscape.penalty.free)
    # An unfinished search ends where it last swept: its next step may leave the link's range.
    sums = profile.sums
    beta = profile.coefficients if solution.converged else sums.coefficients
    family = family.with_parameters(point.x[m : m + len(family.parameters)])
    loss = max(
        float(profile.penalised_loss[0, 0] - profile.penalty @ profile.coefficients**2 / 2), 0.0
    )
    # The likelihood takes the scale that maximises it: for a Gaussian, the deviance over n.
    scale = point.scale / criterion.scale(profile) * 2 * loss / sums.count
    scale = max(scale, np.finfo(float).tiny) if family.has_scale else 1.0

    information = sums.hessian
    if family.quadratic:
        totals = _quadratic_totals(design, search.landscape.opening, loss)
    else:
        null = search.landscape.opening.coefficients
        totals, products = sweeper.closing(
            ClosingSweep(design.layout, family, design.to_raw(beta), design.to_raw(null), scale)
        )
        information = design.gram(products) if products.size else information

    held = _held(design, smoothing)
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
