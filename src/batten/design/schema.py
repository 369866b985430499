"""What the fit learnt about its variables, so that any later rows are read the same way."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Self

from batten.common import Array, evenly_ranked, suggestion
from batten.data import Column, Labels, Numbers, Times, Want
from batten.design.frame import Frame
from batten.design.survey import Factor, Facts, Quantity, Survey, Variables
from batten.formula import Variable

_SAMPLE_SIZE = 201


@dataclass(frozen=True)
class Schema:
    variables: Mapping[Variable, Facts]
    response: Facts | None
    samples: Mapping[Variables, Array]  # a few of each smooth's distinct values, evenly by rank
    distinct: Mapping[Variables, int] = field(default_factory=dict)  # and how many there are

    @classmethod
    def of(cls, survey: Survey) -> Self:
        samples, distinct = {}, {}
        for variables in survey.distinct:
            values = survey.values(variables)
            size = min(len(values), _SAMPLE_SIZE * len(variables) ** 2)
            samples[variables] = evenly_ranked(values, size)
            distinct[variables] = len(values)
        return cls(survey.variables, survey.response, samples, distinct)

    def levels(self, variable: Variable) -> tuple[str, ...]:
        facts = self.variables[variable]
        return facts.levels if isinstance(facts, Factor) else ()

    def want(self, variable: Variable) -> Want:
        facts = self.variables[variable]
        if isinstance(facts, Factor):
            return "label"
        return "time" if facts.is_time else "number"

    def recode(self, frame: Frame, fixed: Collection[Variable] = ()) -> Frame:
        """Count levels as the fit did. One it never saw is -1, or in a `fixed` factor an error."""
        columns = {
            variable: self._recode(variable, column, frame, variable in fixed)
            for variable, column in frame.columns.items()
        }
        y = None if frame.y is None else self._recode(None, frame.y, frame, fixed=True)
        return Frame(columns, frame.size, frame.source, frame.positions, y, frame.weights)

    def _recode(
        self, variable: Variable | None, column: Column, frame: Frame, fixed: bool
    ) -> Column:
        if type(column) is Numbers:
            return column
        facts = self.response if variable is None else self.variables[variable]
        name = "The response" if variable is None else repr(variable.text)
        if not isinstance(column, Labels):
            if isinstance(column, Times) and isinstance(facts, Quantity) and frame.size:
                _check_zone(name, facts, column)
            return column
        factor = facts if isinstance(facts, Factor) else Factor({})
        if column.levels == (levels := factor.levels):
            return column
        codes = factor.codes(column.levels)[column.codes]
        if fixed and codes.min(initial=0) < 0:
            row = int(codes.argmin())
            level = column.levels[column.codes[row]]
            raise ValueError(
                f"{name} is {level!r} at {frame.locate(row)}, a level that the fit never saw. "
                f"{suggestion(level, levels)} In predictions, a random effect accepts new levels."
            )
        return Labels(codes, levels)


def _check_zone(name: str, fitted: Quantity, given: Times) -> None:
    if (fitted.zone is None) != (given.zone is None):
        was, now = ("without", "one") if fitted.zone is None else ("with", "none")
        raise ValueError(
            f"{name} was fitted {was} a time zone, and these times have {now}, so they cannot be "
            f"compared. Give the times {was} a zone, as in the fit."
        )
