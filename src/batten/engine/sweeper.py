"""Running sweeps over all the pieces of the data."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Protocol, TypeVar

from batten.common import Array
from batten.data import Batches
from batten.design import Bordered, Design
from batten.engine.criteria import Criterion, Marginal
from batten.engine.observations import Observations
from batten.engine.stepper import Likelihood
from batten.engine.sums import RawSums, Sums, add
from batten.engine.sweep import Closing, ClosingSweep, Opening, OpeningSweep, Sweep
from batten.families import Family

T = TypeVar("T", RawSums, Opening, Closing)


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
        return self._pass(self.first, sweep)

    def expansion(self, sweep: Sweep) -> RawSums:
        return self._pass(self.later, sweep)

    def closing(self, sweep: ClosingSweep) -> Closing:
        return self._pass(self.later, sweep)

    def _pass(self, pieces: Batches[Observations], sweep: Callable[[Observations], T]) -> T:
        sums = pieces.fold(sweep, add)
        self.after_pass()
        return sums


def likelihood_of(
    design: Design, family: Family, sweeper: Sweeps, criterion: Criterion
) -> Likelihood:
    """Sweeps in the design's coefficients."""
    own = len(family.parameters)
    if own and not isinstance(criterion, Marginal):
        raise ValueError(
            f"GCV and AIC cannot estimate the {family.name} family's own parameters. "
            "Use method='REML' or 'ML'."
        )

    def likelihood(
        coefficients: Array, parameters: Array, expected: bool, sensitivity: Bordered | None
    ) -> Sums:
        sweep = Sweep(
            design.layout,
            family.with_parameters(parameters[:own]),
            design.transform.to_raw(coefficients),
            float(parameters[own]) if len(parameters) > own else None,
            expected,
            None if sensitivity is None else design.transform.spread(sensitivity),
        )
        return Sums.of(sweeper.expansion(sweep), design, coefficients, parameters)

    def with_fisher(
        coefficients: Array, parameters: Array, expected: bool, sensitivity: Bordered | None
    ) -> Sums:
        """GCV and AIC count degrees of freedom with Fisher's weights; β̂ moves by the observed."""
        sums = likelihood(coefficients, parameters, expected, None)
        if expected:
            return sums
        fisher = likelihood(coefficients, parameters, True, sensitivity)
        return sums._replace(fisher=fisher.hessian, drift=fisher.drift)

    is_plain = isinstance(criterion, Marginal) or family.covariance_is_observed
    return likelihood if is_plain else with_fisher
