"""The one fitter: from a plan and its observations to a `Fit`."""

from dataclasses import dataclass

import numpy as np

from batten.common import Array
from batten.design import Design, LoneSmooth, Plan, identified
from batten.engine.criteria import Criterion
from batten.engine.finish import finished
from batten.engine.fit import Fit
from batten.engine.landscape import Landscape
from batten.engine.profile import Penalty
from batten.engine.search import Search
from batten.engine.stepper import Stepper
from batten.engine.sums import Sums
from batten.engine.sweep import Opening, OpeningSweep
from batten.engine.sweeper import Sweeps, likelihood_of
from batten.families import Family, ResponseFacts

_RIDGE = 1e-14
_FLOOR = 1e-22  # of the null model's loss


@dataclass(frozen=True)
class Smoothing:
    """How λ is chosen."""

    criterion: Criterion
    held: Array | None = None  # one for each penalty, in place of any in the formula
    bounds: tuple[float, float] = (0.0, np.inf)


@np.errstate(all="ignore")
def fit_plan(
    plan: Plan | LoneSmooth,
    family: Family,
    facts: ResponseFacts,
    sweeper: Sweeps,
    smoothing: Smoothing,
    constant: Array,
    earlier: Fit | None = None,
    starts: tuple[float, ...] = (),
) -> Fit:
    """`constant` holds the intercepts of the null model, one for each predictor.

    The search starts from an `earlier` fit of the same plan, if there is one. Otherwise it starts
    from `starts`, by default the criterion's.
    """
    layout = plan.layout
    opening = sweeper.opening(OpeningSweep(layout, family, facts, layout.intercepts(constant)))
    design, sums = _opened(plan.design(opening.totals), opening, constant, smoothing)
    search = _search(design, sums, opening.loss, family, sweeper, smoothing, starts)
    solution = None
    if family.quadratic:
        solution = search.quadratic()
    elif earlier is not None and earlier.design.size == design.size:
        rho = np.log(earlier.smoothing_params[earlier.estimated])
        solution = search.resumed(earlier.coefficients, rho)
    solution = solution or search.general(opening.loss)
    return finished(design, solution, search, family, sweeper, _held(design, smoothing))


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
    if sums.rows < unpenalised + smoothing.criterion.has_scale:
        raise ValueError(
            f"There are {sums.rows:g} usable rows, too few for the {(~penalised).sum()} "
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
    starts: tuple[float, ...],
) -> Search:
    held, diagonals = _held(design, smoothing), design.penalties.diagonals
    free, criterion = np.isnan(held), smoothing.criterion
    ridge = _RIDGE * opening.hessian.diagonal()
    floor = _FLOOR * null_loss if family.has_scale and np.isfinite(null_loss) else 0.0
    penalty = Penalty(
        diagonals[free], held[~free] @ diagonals[~free], design.constraints, ridge, floor
    )
    log_scale = [0.0] * criterion.searches_scale
    ranges = [np.log(smoothing.bounds)] * len(penalty.free) + list(family.bounds.T)
    limits = np.array(ranges + [(-np.inf, np.inf)] * len(log_scale)).reshape(-1, 2).T
    opening = opening.with_parameters(np.array([*family.parameters, *log_scale]))
    landscape = Landscape(penalty, criterion, opening, limits, starts or criterion.starts)
    return Search(landscape, Stepper(likelihood_of(design, family, sweeper, criterion), landscape))
