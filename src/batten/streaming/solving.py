"""Handing a stream's memory to the fitter, and folding its older rows into sums."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from batten.common import Array
from batten.data import LocalBatches
from batten.design import Design, Distinct, Frame, Plan, Survey, concatenate
from batten.engine import Fit, Sweeps, fit_plan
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
_SAMPLE_VALUES = 8_192
_LINKS_WITH_UNITS = ("identity", "sqrt", "inverse", "1/mu^2")
_PRIOR_PRECISION = 0.1


def bounded(specification: Specification, memory: Memory) -> Memory:
    """The memory with its older rows folded, if it holds too many."""
    is_full = memory.held > max(BUFFER_ROWS, min(2 * memory.unfit, MOST_ROWS))
    if not (is_full or len(memory.folded) > 1):
        return memory
    try:
        return Problem.of(specification, memory).folded()
    except ValueError as error:
        if memory.held <= MOST_ROWS:  # a second class, or a second value of x, may yet come
            return replace(memory, unfit=memory.held)
        raise ValueError(
            f"A stream holds at most {MOST_ROWS:,} rows while they give no model. {error}"
        ) from None


@dataclass(frozen=True)
class _WeighedPlan(Plan):
    """Penalties are scaled as the rows are, so that λ means what it would with plain shares."""

    worth: float = 1.0

    def design(self, totals: Array) -> Design:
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
        plan = _WeighedPlan.of(self.formula, self.survey, self.specification.options)
        return replace(plan, worth=self.memory.worth)

    def fit(self, held: Array | None = None, cautious: bool = False) -> Fit:
        """`held` is λ, unless the specification has its own."""
        space, worth = Space.of(self.plan), self.memory.worth
        parts = self._parts(self.rows, space, space.intercepts(self._null), again=True)
        parts = [(worth * share, part) for share, part in parts]
        if cautious and (self.family.labelled or self.family.link not in _LINKS_WITH_UNITS):
            parts.append((1.0, Quadratic.ridge(space, self.family, _PRIOR_PRECISION)))
        smoothing = self.specification.smoothing
        smoothing = replace(smoothing, held=held) if smoothing.held is None else smoothing
        family = self.family
        for part in self.memory.folded[:1]:  # its quadratic in the parameters is good only nearby
            family = family.with_parameters(part.quadratic.family.parameters.clip(*family.bounds))
        fit = fit_plan(self.plan, family, self.facts, Weighted(tuple(parts)), smoothing, self._null)
        if self.family.quadratic:
            return fit
        outlined = worth * self._outlined_deviance(self._outlines, fit.family)
        null = fit.totals.null_deviance + outlined
        return replace(fit, totals=fit.totals._replace(null_deviance=null))

    def folded(self) -> Memory:
        """The memory with all but its newest rows in one quadratic."""
        size = self.rows.frame.size
        cut = size - (1 if self.family.quadratic else KEPT_ROWS)
        old, kept = self.rows.between(0, cut), self.rows.between(cut, size)
        space = Space.roomy(self.formula, self.survey, self.specification.options)
        for part in self.memory.folded[:1]:
            if (former := part.quadratic.space).serves(space):
                space = replace(space, layout=former.layout)
        family, coefficients, scale = self._centre(space)
        sweeps = Weighted(tuple(self._parts(old, space, coefficients, not family.quadratic)))
        quadratic = Quadratic.of(sweeps, space, family, self.facts, coefficients, scale, self._null)
        outline = None
        if not family.quadratic:
            if isinstance(family, GaussianLS):  # whose null deviance is at the fitted spread
                log_sd = space.layout.rows(old.frame).eta(coefficients)[1]
                old = replace(old, shares=old.shares * np.exp(-2 * log_sd))
            outline = binned(self._bare(old), family.labelled)
            whole = quadratic.totals.null_deviance + self._outlined_deviance(self._outlines, family)
            missed = whole - self._outlined_deviance([outline], family)
            quadratic = replace(quadratic, totals=quadratic.totals._replace(null_deviance=missed))
        samples = {
            key: Distinct.of(own.values, own.halvings, _SAMPLE_VALUES)
            for key, own in self.survey.distinct.items()
        }
        folded = Folded(quadratic, outline, samples, self.memory.time)
        # The copy lets go of the rest of the rows.
        kept = replace(kept, frame=concatenate([kept.frame]), shares=kept.shares.copy())
        return replace(self.memory, recent=(kept,), folded=(folded,), unfit=0)

    def _centre(self, space: Space) -> tuple[Family, Array, float]:
        """The family, coefficients and scale to expand about. Any would do for a Gaussian.

        Rows that are expanded at a mean of nearly 0, as those of a level with no event so far
        would be, are lost for good. So this fit, unlike the one reported, has a weak prior.
        """
        if self.family.quadratic:
            return self.family, space.intercepts(self._null), 1.0
        fit = self.fit(cautious=True)
        translation = Translation.of(space, Space.of(self.plan))
        coefficients = translation.forward(fit.design.to_raw(fit.coefficients))
        return fit.family, coefficients, fit.criterion_scale

    def _parts(
        self, rows: Rows, space: Space, coefficients: Array, again: bool
    ) -> list[tuple[float, Sweeps]]:
        memory = self.memory
        parts = [(memory.share(f), f.quadratic.within(space, coefficients)) for f in memory.folded]
        return [*parts, *rows.sweepers(space.layout, again)]

    def _bare(self, rows: Rows) -> Frame:
        """These rows and the folded ones, as the null model sees them."""
        return concatenate([*self._outlines, rows.bare(self.formula)])

    @cached_property
    def _outlines(self) -> list[Frame]:
        memory = self.memory
        return [
            replace(part.outline, weights=part.outline.response()[1] * memory.share(part))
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
