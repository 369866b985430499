"""Handing a stream's memory to the fitter, and folding its older rows into sums."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from batten.common import Array, Mask, warn
from batten.data import LocalBatches, serial_blas
from batten.design import Block, Design, Frame, Plan, Survey, concatenate
from batten.engine import Fit, OpeningSweep, Sweeps, fit_plan
from batten.families import Family, GaussianLS, ResponseFacts
from batten.fitting import Passes, Specification, prepared
from batten.formula import Formula
from batten.streaming.memory import Folded, Memory, weighed
from batten.streaming.quadratic import Quadratic, Weighted
from batten.streaming.rows import Rows, binned, null_deviance
from batten.streaming.space import Space, Translation, numeric_spread

BUFFER_ROWS = 32_768  # more than this many are folded,
KEPT_ROWS = 8_192  # but for these, which later rows may yet show to be poorly fitted
MOST_ROWS = 1_048_576  # while no model can be fitted, the buffer grows to this
_LINKS_WITH_UNITS = ("identity", "sqrt", "inverse", "1/mu^2")
_LEVEL_SD, _FADED_SD = 2.0, 10.0  # of the priors, in units of the linear predictor
_FADED_ROWS = 1e-3
_MOST_BIAS = 2.0  # in standard errors


def bounded(specification: Specification, memory: Memory) -> Memory:
    """The memory with its older rows folded, if it holds too many."""
    is_full = memory.held > max(BUFFER_ROWS, min(2 * memory.unfit, MOST_ROWS))
    if not (is_full or len(memory.folded) > 1):
        return memory
    try:
        with serial_blas():
            return Problem.of(specification, memory).folded()
    except ValueError as error:
        if memory.held <= MOST_ROWS:  # a second class, or a second value of x, may yet come
            return replace(memory, unfit=memory.held)
        raise ValueError(
            f"A stream holds at most {MOST_ROWS:,} rows while they give no model. {error}"
        ) from None


def _is_effect(block: Block) -> bool:
    """Whether its coefficients are those of levels or curves, and so in the units of eta."""
    return bool(block.variables) and not block.multipliers


def _is_level(block: Block) -> bool:
    return _is_effect(block) and not block.curves


@dataclass(frozen=True)
class _WeighedPlan(Plan):
    """Penalties are scaled as the rows are, so that λ means what it would with plain shares."""

    worth: float = 1.0

    def design(self, totals: Array | None = None) -> Design:
        design = super().design(totals)
        terms = (replace(term, penalties=term.penalties * self.worth) for term in design.terms)
        return replace(design, terms=tuple(terms))


@dataclass(frozen=True)
class Problem:
    """A stream's rows at one moment, described as `gam` would describe them."""

    specification: Specification
    memory: Memory
    rows: Rows
    survey: Survey
    formula: Formula
    family: Family
    facts: ResponseFacts

    @classmethod
    def of(cls, specification: Specification, memory: Memory) -> Self:
        rows = memory.rows()
        numeric = numeric_spread(specification.formula, memory.survey)
        distinct = {key: memory.distinct(key, rows.frame) for key in numeric}
        survey = replace(weighed(memory.survey, memory.worth), distinct=distinct)
        return cls(specification, memory, rows, survey, *prepared(specification, survey))

    @cached_property
    def plan(self) -> Plan:
        plan = self.specification.plan(self.formula, self.survey)
        return _WeighedPlan(**vars(plan), worth=self.memory.worth)

    def fit(self, held: Array | None, prior: Array | float = 0.0) -> Fit:
        """`held` is λ, unless the specification has its own. `prior` is a ridge on raw columns.

        Where decay has left no data, a weak prior keeps the curve from running off.
        """
        fit = self._fit(held, prior)
        if self._unit and self._has_faded():
            precision = fit.criterion_scale / (_FADED_SD * self._unit) ** 2
            fit = self._fit(held, prior + precision * self._columns(_is_effect))
        if self.family.quadratic:
            return fit
        outlined = self.memory.worth * self._outlined_deviance(self._outlines, fit.family)
        totals = fit.totals._replace(null_deviance=fit.totals.null_deviance + outlined)
        return replace(fit, totals=totals)

    def folded(self) -> Memory:
        """The memory with all but its newest rows in one quadratic."""
        size = self.rows.frame.size
        cut = size - (1 if self.family.quadratic else KEPT_ROWS)
        old, kept = self.rows.between(0, cut), self.rows.between(cut, size)
        space = Space.roomy(self.formula, self.survey, self.specification.options)
        for part in self.memory.folded[:1]:
            space = space.keeping(part.quadratic.space)
        family, coefficients, scale = self._centre(space)
        sweeps = Weighted(tuple(self._parts(old, space, coefficients)))
        quadratic = Quadratic.of(sweeps, space, family, self.facts, coefficients, scale, self._null)
        outline, samples = None, dict(self.survey.distinct)
        if not family.quadratic:
            samples = {key: self.memory.distinct(key, old.frame) for key in samples}
            if isinstance(family, GaussianLS):  # whose null deviance is at the fitted spread
                log_sd = space.layout.rows(old.frame).eta(coefficients)[1]
                old = replace(old, shares=old.shares * np.exp(-2 * log_sd))
            outline = binned(self._bare(old), family.labelled)
            whole = quadratic.totals.null_deviance + self._outlined_deviance(self._outlines, family)
            missed = whole - self._outlined_deviance([outline], family)
            quadratic = replace(quadratic, totals=quadratic.totals._replace(null_deviance=missed))
        folded = Folded(
            quadratic, outline, samples, self.memory.time, self._bias(space, coefficients)
        )
        # The copy lets go of the rest of the rows.
        kept = replace(kept, frame=concatenate([kept.frame]), shares=kept.shares.copy())
        return replace(self.memory, recent=(kept,), folded=(folded,), unfit=0)

    def report_bias(self, fit: Fit) -> None:
        """Under decay the fit is meant to move, and old rows fade with their errors."""
        if self.family.quadratic or self.memory.decay < 1:
            return
        if self._bias(Space.of(self.plan), fit.raw_coefficients) > _MOST_BIAS:
            warn(
                "The fit has moved far since the stream's earlier rows were summed, so it may be "
                "biased by several standard errors. Give the model a term for what the rows are "
                "ordered by, or shuffle them, or fit them all with gam."
            )

    def _bias(self, space: Space, coefficients: Array) -> float:
        folded = self.memory.folded
        return sum(part.bias + part.quadratic.bias(space, coefficients) for part in folded)

    def _fit(self, held: Array | None, prior: Array | float) -> Fit:
        family, sweeps = self.family, self._sweeps
        for part in self.memory.folded[:1]:  # its quadratic in the parameters is good only nearby
            family = family.with_parameters(part.quadratic.family.parameters.clip(*family.bounds))
        if np.any(prior):
            ridge = Quadratic.ridge(Space.of(self.plan), family, prior)
            sweeps = Weighted((*sweeps.parts, (1.0, ridge)))
        smoothing = self.specification.smoothing
        smoothing = replace(smoothing, held=held) if smoothing.held is None else smoothing
        return fit_plan(self.plan, family, self.facts, sweeps, smoothing, self._null)

    @cached_property
    def _sweeps(self) -> Weighted:
        """All the rows, in the model's own columns and at their effective number."""
        space = Space.of(self.plan)
        parts = self._parts(self.rows, space, space.layout.intercepts(self._null))
        return Weighted(tuple((self.memory.worth * share, part) for share, part in parts))

    @property
    def _unit(self) -> float:
        """A large effect on the linear predictor, or 0 if there is no guide to one."""
        if self._is_unitless:
            return 1.0
        (first, *others), is_plain = self.formula.predictors, self.family.link == "identity"
        return self.facts.sd if is_plain and first.intercept and not others else 0.0

    @property
    def _is_unitless(self) -> bool:
        return self.family.labelled or self.family.link not in _LINKS_WITH_UNITS

    def _columns(self, is_wanted: Callable[[Block], bool]) -> Mask:
        blocks = self.plan.layout.blocks
        return np.repeat([is_wanted(block) for block in blocks], [block.size for block in blocks])

    def _has_faded(self) -> bool:
        """Whether some level, or some stretch of a smooth, has lost all its rows to decay."""
        if self.memory.decay**self.memory.time > _FADED_ROWS:
            return False
        layout, constant = self.plan.layout, self.plan.layout.intercepts(self._null)
        totals = self._sweeps.opening(
            OpeningSweep(layout, self.family, self.facts, constant)
        ).totals
        rows = totals[: layout.size][self._columns(_is_effect)]
        return bool(((rows != 0) & (rows < _FADED_ROWS)).any())

    def _centre(self, space: Space) -> tuple[Family, Array, float]:
        """The family, coefficients and scale to expand about. Any would do for a Gaussian.

        Rows that are expanded at a mean of nearly 0, as those of a level with no event so far
        would be, are lost for good. So this fit, which only picks the point, has a weak prior on
        levels. Curves need none: their penalty holds them, and a ridge would raise their troughs.
        """
        if self.family.quadratic:
            return self.family, space.layout.intercepts(self._null), 1.0
        fit = self.fit(None, self._is_unitless * self._columns(_is_level) / _LEVEL_SD**2)
        translation = Translation.of(space, Space.of(self.plan))
        coefficients = translation.forward(fit.raw_coefficients)
        return fit.family, coefficients, fit.criterion_scale

    def _parts(self, rows: Rows, space: Space, coefficients: Array) -> list[tuple[float, Sweeps]]:
        memory = self.memory
        parts = [(memory.share(f), f.quadratic.within(space, coefficients)) for f in memory.folded]
        return [*parts, *rows.sweepers(space.layout, again=not self.family.quadratic)]

    def _bare(self, rows: Rows) -> Frame:
        """These rows and the folded ones, as the null model sees them."""
        return concatenate([*self._outlines, rows.bare(self.formula)])

    @cached_property
    def _outlines(self) -> list[Frame]:
        memory = self.memory
        return [
            replace(part.outline, weights=part.outline.row_weights() * memory.share(part))
            for part in memory.folded
            if part.outline
        ]

    def _outlined_deviance(self, outlines: list[Frame], family: Family) -> float:
        return sum(null_deviance(frame, self.formula, family, self._null) for frame in outlines)

    @cached_property
    def _null(self) -> Array:
        """The null model's intercepts."""
        frames = LocalBatches.of([self.rows]).map(self._bare)
        passes = Passes(self.specification, self.survey, frames, lambda: None)
        return passes.null_intercepts(self.formula, self.family, self.facts)
