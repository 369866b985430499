"""What a stream refuses at once, because it could never solve with it."""

from dataclasses import replace
from typing import cast

import numpy as np

from batten.design import Distinct, Factor, Facts, Quantity, Survey, smooth_label
from batten.families import Quantile
from batten.fitting import Specification
from batten.smooths import basis_codes, is_cyclic
from batten.streaming.memory import Memory
from batten.streaming.space import MOST_COLUMNS, Space, numeric_spread, unsummable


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


def check_rows(specification: Specification, before: Memory, after: Memory) -> None:
    """Raise a ValueError if the rows that `after` has gained do not belong with the others."""
    old, new = before.survey, after.survey
    _check_response(specification, after)
    has_knots = bool(specification.options.knots)
    if _extent(old, has_knots) != _extent(new, has_knots):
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
        if (known := getattr(part.quadratic.family, "classes", ())) != y.levels:
            raise ValueError(
                f"The response {name!r} had the classes {known} in the rows that are now sums, "
                f"and cannot change to {y.levels}. Start a stream in which every class comes early."
            )
    if not specification.family.labelled:  # a second class may yet come, but not a third
        facts = memory.survey.response_facts(name)
        classes = facts.classes if facts.classes[1:] else (*facts.classes, "")
        specification.family.prepared(replace(facts, classes=classes))


def _extent(survey: Survey, with_ranges: bool) -> list[object]:
    return [
        min(len(facts.counts), MOST_COLUMNS)  # beyond that, only a random effect has passed
        if isinstance(facts, Factor)
        else with_ranges and (facts.lowest, facts.highest)
        for facts in survey.variables.values()
    ]


def _corners(specification: Specification, survey: Survey) -> Survey:
    """The survey with only the ends of each range for its values."""
    distinct = {}
    for key in numeric_spread(specification.formula, survey):
        facts = [cast(Quantity, survey.variables[variable]) for variable in key]
        ends = np.array([(own.lowest, own.highest) for own in facts])
        distinct[key] = Distinct.of(ends[0] if len(key) == 1 else ends.T)
    return replace(survey, distinct=distinct)
