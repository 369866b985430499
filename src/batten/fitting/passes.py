"""The passes of a fit over a source: survey it, plan the design, and hand over to the engine."""

import operator
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from batten.common import Array, warn
from batten.data import Batches, Chunk, Source, serial_blas
from batten.design import SMALL_ROWS, Frame, Plan, Schema, Survey, narrowed, spread, widened
from batten.engine import Fit, Smoothing, Sweeper, fit_plan, observe
from batten.families import Family, ResponseFacts
from batten.fitting.growth import grown
from batten.fitting.specification import Specification
from batten.formula import Formula, Predictor
from batten.inference import fit_faults


def fit_source(specification: Specification, source: Source, after_pass: Callable[[], None]) -> Fit:
    reader = specification.reader
    with serial_blas():
        chunks = source.read(reader.wants)
        read = chunks.map(reader.frame).kept()
        survey = read.fold(partial(Survey.of, spread=spread(specification.formula)), operator.add)
        after_pass()
        if not survey.count:
            raise _no_rows(chunks, survey.missing)
        report_missing(survey.missing)
        schema = Schema.of(survey)
        frames = read.map(operator.itemgetter(0)).map(schema.recode)
        if serial := specification.serial:
            frames = frames.carry(serial.last_row, serial.linked)
        fit = Passes(specification, survey, frames.kept(), after_pass).fit()
    report_faults(fit)
    return fit


def _no_rows(chunks: Batches[Chunk], missing: int) -> ValueError:
    if not missing:
        return ValueError("There are no rows to fit: the data is empty, or every weight is 0.")
    gaps, rows = chunks.fold(_gaps, lambda a, b: (a[0] + b[0], a[1] + b[1]))
    name, count = gaps.most_common(1)[0]
    return ValueError(
        f"Every row has a missing value: {name!r} lacks {count:,} of its {rows:,} values. "
        "Leave that column out, or fill it in."
    )


def _gaps(chunk: Chunk) -> tuple[Counter[str], int]:
    return Counter({name: int(c.missing().sum()) for name, c in chunk.columns.items()}), chunk.size


def report_missing(missing: int) -> None:
    if missing == 1:
        warn("1 row has a missing value and was left out of the fit.")
    elif missing:
        warn(f"{missing} rows have missing values and were left out of the fit.")


def report_faults(fit: Fit) -> None:
    for fault, remedy in fit_faults(fit):
        warn(f"{fault} {remedy}")


def prepared(specification: Specification, survey: Survey) -> tuple[Formula, Family, ResponseFacts]:
    """The family once it has seen the response, and a formula with a side for each predictor."""
    facts = survey.response_facts(specification.response.name)
    family, formula = specification.family.prepared(facts), specification.formula
    given, needed = len(formula.predictors), family.predictors
    if given == 1 < needed:
        others = formula.predictors[0] if family.labelled else Predictor()
        formula = replace(formula, predictors=(*formula.predictors, *[others] * (needed - 1)))
    elif given != needed:
        raise ValueError(
            f"The {family.name} family has {needed} linear predictor{'s' * (needed > 1)} here, and "
            f"{given} formulas were given. Give one for each."
        )
    return formula, family, facts


@dataclass(frozen=True)
class Passes:
    specification: Specification
    survey: Survey
    frames: Batches[Frame]
    after_pass: Callable[[], None]

    def fit(self) -> Fit:
        formula, family, facts = prepared(self.specification, self.survey)
        constant = self.null_intercepts(formula, family, facts)
        return grown(formula, self.frames, partial(self._fitted, family, facts, constant))

    def _fitted(
        self, family: Family, facts: ResponseFacts, constant: Array, formula: Formula
    ) -> Fit:
        plan = self.specification.plan(formula, self.survey)
        # A small fit's rows are dense, so every raw column costs. Later predictions may be many.
        swept = narrowed(plan, least=0) if self.survey.count <= SMALL_ROWS else plan
        sweeper, smoothing = self._sweeper(swept, family), self.specification.smoothing
        fit = fit_plan(swept, family, facts, sweeper, smoothing, constant)
        while revised := fit.family.revised(fit.totals.statistics, fit.count, fit.edf):
            fit = fit_plan(swept, revised, facts, sweeper, smoothing, constant, fit)
        return fit if swept is plan else replace(fit, design=widened(fit.design, plan.layout))

    def _sweeper(self, plan: Plan, family: Family) -> Sweeper:
        first, later = observe(self.frames, plan.layout, self.survey.count, not family.quadratic)
        return Sweeper(first, later, self.after_pass)

    def null_intercepts(self, formula: Formula, family: Family, facts: ResponseFacts) -> Array:
        """Beside an offset they have no closed form, and must be fitted."""
        constant = family.constant(facts)
        if family.quadratic or not any(predictor.offsets for predictor in formula.predictors):
            return constant
        bare = tuple(Predictor(offsets=predictor.offsets) for predictor in formula.predictors)
        plan = self.specification.plan(replace(formula, predictors=bare), self.survey)
        smoothing = Smoothing(self.specification.smoothing.criterion)
        null = fit_plan(plan, family, facts, self._sweeper(plan, family), smoothing, constant)
        return np.asarray(null.coefficients)
