"""What a stream refuses at once, because it could never solve with it."""

from collections.abc import Mapping
from dataclasses import replace
from typing import cast

import numpy as np

from batten.common import Array
from batten.design import (
    Distinct,
    Factor,
    Facts,
    Plan,
    Quantity,
    Survey,
    Variables,
    smooth_label,
    wanted,
)
from batten.families import Multinomial, Quantile
from batten.fitting import Specification
from batten.formula import Formula, Predictor, Variable
from batten.smooths import basis_codes, is_cyclic
from batten.streaming.memory import Memory
from batten.streaming.space import Space, numeric_spread, unsummable

_INVENTED_VALUES = 100


def check_model(specification: Specification) -> None:
    if isinstance(specification.family, Quantile):
        raise ValueError(
            "A stream cannot fit quantiles: their loss is tuned to all the rows at once, so it "
            "cannot be kept as sums. Use gam(), which reads files of any size."
        )
    for index, predictor in enumerate(specification.formula.predictors):
        for smooth, margin in ((s, m) for s in predictor.smooths for m in s.margins):
            label, is_basis = smooth_label(smooth, index), margin.bs in basis_codes()
            if margin.k == "auto":
                raise ValueError(
                    f"{label} has k='auto', which needs the residuals of all the rows, and a "
                    "stream keeps only sums. Give a generous k; the penalty will do the rest."
                )
            if is_basis and len(margin.variables) > 1:
                raise unsummable(label)
            has_cycle = margin.period or specification.options.knots
            if is_basis and is_cyclic(str(margin.bs)) and not has_cycle:
                raise ValueError(
                    f"{label} is cyclic. Give period=, or the ends of the cycle in knots=."
                )
    _rehearse(specification)


def _rehearse(specification: Specification) -> None:
    """Build the smooths on invented rows, so that a bad option shows before any real row is spent.

    Those of which only the data can tell the factor from the number are left out.
    """
    formula, held = specification.formula, specification.smoothing.held
    predictors = tuple(
        Predictor(smooths=tuple(s for s in p.smooths if s.margins[0].bs not in ("fs", "sz")))
        for p in formula.predictors
    )
    known = replace(formula, predictors=predictors)
    plan = Plan.of(known, _invented(known, specification.options.knots), specification.options)
    labels = plan.design().penalties.labels
    may_grow = isinstance(specification.family, Multinomial) or any(
        own.undecided or own.smooths != plain.smooths or any(s.by for s in own.smooths)
        for own, plain in zip(formula.predictors, predictors, strict=True)
    )
    if held is not None and (len(held) < len(labels) or (len(held) > len(labels) and not may_grow)):
        raise ValueError(
            f"smoothing_params has {len(held)} values, and the model has {'at least ' * may_grow}"
            f"{len(labels)} penalties: {', '.join(labels) or 'none'}. Give one for each."
        )


def _invented(formula: Formula, knots: Mapping[str, Array]) -> Survey:
    """Rows that any smooth can be built on: one level, or many values between the middle knots."""
    variables: dict[Variable, Facts] = {}
    distinct: dict[Variables, Distinct] = {}
    for variable, want in wanted(formula).items():
        if want != "quantity":
            variables[variable] = Factor({"": 1})
            continue
        own = np.unique(knots.get(variable.text, [0.0, 1.0]))
        lower, upper = own[len(own) // 2 - 1], own[len(own) // 2]
        variables[variable] = Quantity(1, lower, 0, lower, upper)
        distinct[variable,] = Distinct(np.linspace(lower, upper, _INVENTED_VALUES))
    return Survey(_INVENTED_VALUES, 0, variables, distinct, None)


def check_rows(specification: Specification, before: Memory, after: Memory) -> None:
    """Raise a ValueError if the rows that `after` has gained do not belong with the others."""
    old, new = before.survey, after.survey
    _check_response(specification, after)
    if not old.count or _extent(specification, old) != _extent(specification, new):
        Space.roomy(specification.formula, _corners(specification, new), specification.options)


def check_kinds(old: Survey, new: Survey) -> None:
    for variable, facts in old.variables.items():
        was, now = _kind(facts), _kind(new.variables.get(variable, facts))
        if was != now:
            raise ValueError(
                f"{variable.text!r} held {was} in earlier rows, and now holds {now}. "
                "Give it one type throughout."
            )


def _kind(facts: Facts) -> str:
    if isinstance(facts, Factor):
        return "labels"
    return f"times with{'' if facts.zone else 'out'} a zone" if facts.is_time else "numbers"


def _check_response(specification: Specification, memory: Memory) -> None:
    y, name = memory.survey.response, specification.response.name
    if isinstance(y, Quantity) and not np.isfinite(y.variance * y.total_weight):
        raise ValueError(f"The squares of {name!r} overflow. Rescale it, or correct the batch.")
    if not isinstance(y, Factor):
        return
    for part in memory.folded:
        if (known := part.quadratic.family.classes) != y.levels:
            raise ValueError(
                f"The response {name!r} had the classes {known} in the rows that are now sums, "
                f"and cannot change to {y.levels}. Start a stream in which every class comes early."
            )
    if not specification.family.labelled:  # a second class may yet come, but not a third
        facts = memory.survey.response_facts(name)
        classes = facts.classes if facts.classes[1:] else (*facts.classes, "")
        specification.family.prepared(replace(facts, classes=classes))


def _extent(specification: Specification, survey: Survey) -> list[object]:
    """What must change before the model's size and knots are worth checking again."""
    smooths = specification.formula.predictors[0].smooths
    random = [s.variables[0] for s in smooths if s.margins[0].bs == "re"]
    extent: list[object] = []
    for variable, facts in survey.variables.items():
        if isinstance(facts, Factor):  # a random effect may gain a level with every batch
            count = len(facts.counts)
            extent.append(count.bit_length() if variable in random else count)
        elif specification.options.knots:
            extent.append((facts.lowest, facts.highest))
    return extent


def _corners(specification: Specification, survey: Survey) -> Survey:
    """The survey with only the ends of each range for its values."""
    distinct = {}
    for key in numeric_spread(specification.formula, survey):
        facts = [cast(Quantity, survey.variables[variable]) for variable in key]
        ends = np.array([(own.lowest, own.highest) for own in facts])
        distinct[key] = Distinct.of(ends[0] if len(key) == 1 else ends.T)
    return replace(survey, distinct=distinct)
