"""A model after its opening sweep: all that a search for λ starts from."""

from dataclasses import dataclass
from math import inf, isfinite, log
from typing import NamedTuple, Self

import numpy as np

from batten.common import Array, dot
from batten.design import Design, LoneSmooth, Plan, identified
from batten.engine.criteria import Criterion
from batten.engine.landscape import Landscape
from batten.engine.profile import Penalty
from batten.engine.search import Search
from batten.engine.stepper import Stepper
from batten.engine.sums import Sums
from batten.engine.sweep import OpeningSweep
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


class Problem(NamedTuple):
    design: Design  # identifiable
    family: Family
    sweeper: Sweeps
    opening: Sums
    null_loss: float
    held: Array  # each λ, or NaN where it is to be estimated
    bounds: tuple[float, float]  # of those

    @classmethod
    def of(
        cls,
        plan: Plan | LoneSmooth,
        family: Family,
        facts: ResponseFacts,
        sweeper: Sweeps,
        smoothing: Smoothing,
        constant: Array,
    ) -> Self:
        """`constant` holds the intercepts of the null model, one for each predictor."""
        layout = plan.layout
        opening = sweeper.opening(OpeningSweep(layout, family, facts, layout.intercepts(constant)))

        def transformed(design: Design) -> Sums:
            return Sums.of(opening.sums, design, design.intercepts(constant), np.empty(0))

        design = plan.design(opening.totals)
        sums, held = transformed(design), _held(design, smoothing)
        if not isfinite(sums.loss[0, 0] + sum(sums.hessian.diagonal().tolist())):
            raise ValueError(
                "The sums of squares overflow. Rescale the response and any variable near 1e150."
            )
        penalised = (held != 0) @ design.penalties.diagonals > 0
        kept = identified(design, sums.hessian.dense, penalised)
        unpenalised = design.size - np.count_nonzero(penalised)
        if sums.rows < unpenalised - (design.size - kept.size) + smoothing.criterion.has_scale:
            raise ValueError(
                f"There are {sums.rows:g} usable rows, too few for the {unpenalised} "
                "coefficients that no penalty holds. Use fewer terms or more rows."
            )
        if kept is not design:
            sums, held = transformed(kept), _held(kept, smoothing)
        return cls(kept, family, sweeper, sums, opening.loss, held, smoothing.bounds)

    def search(self, criterion: Criterion, starts: tuple[float, ...] = ()) -> Search:
        """From `starts` alone, or else from the criterion's."""
        design, family, held = self.design, self.family, self.held
        free, diagonals = np.isnan(held), design.penalties.diagonals
        penalty = Penalty(
            diagonals[free],
            dot(np.fmax(held, 0), diagonals),
            design.constraints,
            _RIDGE * self.opening.hessian.diagonal(),
            _FLOOR * self.null_loss if family.has_scale and isfinite(self.null_loss) else 0.0,
        )
        log_scale = [0.0] * criterion.searches_scale
        ranges = [[log(bound) if bound else -inf for bound in self.bounds]] * len(penalty.free)
        ranges += family.bounds.T.tolist() + [[-inf, inf]] * len(log_scale)
        opening = self.opening.with_parameters(np.array([*family.parameters, *log_scale]))
        landscape = Landscape(
            penalty, criterion, opening, np.array(ranges).reshape(-1, 2).T, starts
        )
        stepper = Stepper(likelihood_of(design, family, self.sweeper, criterion), landscape)
        return Search(landscape, stepper, None if family.quadratic else self.null_loss)


def _held(design: Design, smoothing: Smoothing) -> Array:
    penalties = design.penalties
    if smoothing.held is not None and len(smoothing.held) != len(penalties.held):
        raise ValueError(
            f"smoothing_params has {len(smoothing.held)} values, and the model has "
            f"{len(penalties.held)} penalties: {', '.join(penalties.labels) or 'none'}. "
            "Give one for each."
        )
    return penalties.held if smoothing.held is None else smoothing.held
