"""A stream's whole state, as frozen plain data, and the steps from one state to the next."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from batten.common import Array, plain_count
from batten.data import Source
from batten.design import Plan, Quantity
from batten.families import Family
from batten.fitting import Specification, report_faults, report_missing, specify
from batten.formula import Variable
from batten.model import GAM
from batten.streaming.admission import check_kinds, check_rows
from batten.streaming.memory import Memory
from batten.streaming.solving import Problem, bounded

_LEAST_ROWS, _ROWS_PER_COEFFICIENT = 100, 5  # that λ must rest on before it is kept
_MOST_GROWTH = 1.5  # of a range, past which λ is about another curve


class UnsolvedError(RuntimeError, ValueError):
    """The rows so far give no model. Either they are too few, or `gam` would refuse them too."""


@dataclass(frozen=True)
class StreamingSnapshot:
    """What one call of `StreamingGAM.solve` found, and from how much data."""

    n_obs: float
    n_batches: int
    coefficients: Array
    smoothing_params: Array
    edf_total: float
    scale: float
    deviance: float


@dataclass(frozen=True)
class Settings:
    """The arguments that a stream was made with, checked."""

    formula: str | tuple[str, ...]
    family: Family
    weights: Variable | None
    knots: dict[str, Array]
    smoothing_params: Array | None
    names: tuple[str, ...] | None = None  # of the columns, once a batch has shown them
    positional: bool = False

    @cached_property
    def specification(self) -> Specification:
        return specify(
            self.formula,
            self.names,
            self.family,
            weights=self.weights,
            knots=self.knots,
            smoothing_params=self.smoothing_params,
        )

    def shown(self, names: Sequence[str] | None, positional: bool) -> Self:
        """With these columns, unless it has seen some already."""
        if self.names is not None or names is None:
            return self
        return replace(self, names=tuple(names), positional=positional)

    def meaning(self) -> dict[str, Any]:
        """What two streams must share for their sums to add."""
        formula, held = self.specification.formula, self.smoothing_params
        return {
            "formula": (formula.response, formula.predictors),
            "family": self.family,
            "weights": self.weights,
            "knots": {name: knots.tolist() for name, knots in self.knots.items()},
            "smoothing_params": None if held is None else held.tolist(),
        }


@dataclass(frozen=True)
class Choice:
    """Smoothing parameters that rest on enough data to be kept, and the model they are for."""

    smoothing_params: Array
    labels: tuple[str, ...]
    widths: Array

    def suits(self, plan: Plan) -> bool:
        labels = plan.design().penalties.labels
        return labels == self.labels and bool((_widths(plan) <= _MOST_GROWTH * self.widths).all())


@dataclass(frozen=True)
class StreamState:
    """Everything that a `StreamingGAM` is. `StreamingGAM.from_state` carries on from it."""

    settings: Settings
    memory: Memory
    batches: int = 0
    model: GAM | None = None  # of the last solve
    choice: Choice | None = None
    history: tuple[StreamingSnapshot, ...] = ()

    def with_batch(self, source: Source) -> Self:
        settings = self.settings.shown(source.names, source.positional)
        specification = settings.specification
        reader, memory, rows, missing = specification.reader, self.memory, 0, 0
        for frame, gaps in source.read(reader.wants).map(reader.frame):
            if frame.size:
                memory = memory if rows else memory.aged()
                memory = _joined(specification, memory, Memory.of(frame, memory.decay))
            rows, missing = rows + frame.size, missing + gaps
        report_missing(missing)
        return replace(self, settings=settings, memory=memory, batches=self.batches + 1)

    def merged(self, other: Self) -> Self:
        settings = self.settings.shown(other.settings.names, other.settings.positional)
        own = settings.meaning() | {"decay": self.memory.decay}
        theirs = other.settings.shown(settings.names, settings.positional).meaning()
        for name, value in (theirs | {"decay": other.memory.decay}).items():
            if value != own[name]:
                raise ValueError(
                    f"The streams differ in their {name}, so their sums mean different things. "
                    "Make both with the same arguments, and give them the same columns."
                )
        memory, batches = self.memory, self.batches + other.batches
        if other.memory.count:
            memory = _joined(settings.specification, memory, other.memory)
        return replace(self, settings=settings, memory=memory, batches=batches)

    def solved(self, reestimate: bool) -> Self:
        if not self.memory.count:
            raise UnsolvedError("The stream has no rows yet. Call partial_fit first.")
        settings, choice = self.settings, self.choice
        try:
            problem = Problem.of(settings.specification, self.memory)
            if reestimate or not (choice and choice.suits(problem.plan)):
                choice = None
            fit = problem.fit(choice.smoothing_params if choice else None)
        except ValueError as error:
            raise UnsolvedError(f"The stream's rows give no model so far. {error}") from None
        report_faults(fit)
        problem.report_bias(fit)
        enough = max(_LEAST_ROWS, _ROWS_PER_COEFFICIENT * len(fit.information.dense))
        if choice is None and fit.count >= enough:
            labels = fit.design.penalties.labels
            choice = Choice(fit.smoothing_params, labels, _widths(problem.plan))
        inputs = settings.specification.inputs(settings.names or (), settings.positional)
        model = GAM(settings.formula, fit, inputs)
        snapshot = StreamingSnapshot(
            self.count,
            self.batches,
            model.coefficients,
            model.smoothing_params,
            model.edf_total,
            model.scale,
            model.deviance,
        )
        return replace(self, model=model, choice=choice, history=(*self.history, snapshot))

    @property
    def count(self) -> float:
        return plain_count(self.memory.count)


def _joined(specification: Specification, memory: Memory, more: Memory) -> Memory:
    check_kinds(memory.survey, more.survey)
    both = memory + more
    check_rows(specification, memory, both)
    return bounded(specification, both)


def _widths(plan: Plan) -> Array:
    facts = (plan.schema.variables[v] for own, _ in plan.smooths for v in own.smooth.variables)
    return np.array([own.highest - own.lowest for own in facts if isinstance(own, Quantity)])
