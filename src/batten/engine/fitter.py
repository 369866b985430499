"""The one fitter: from a plan and its observations to a `Fit`."""

import numpy as np

from batten.common import Array
from batten.design import Plan
from batten.engine.finish import finished
from batten.engine.fit import Fit
from batten.engine.problem import Problem, Smoothing
from batten.engine.sweeper import Sweeps
from batten.families import Family, ResponseFacts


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
    problem = Problem.of(plan, family, facts, sweeper, smoothing, constant)
    search, solution = problem.search(smoothing.criterion), None
    if earlier and earlier.design.size == problem.design.size and not family.quadratic:
        rho = np.log(earlier.smoothing_params[earlier.estimated])
        solution = search.resumed(earlier.coefficients, rho)
    return finished(problem, search, solution or search.solved())
