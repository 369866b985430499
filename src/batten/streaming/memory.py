"""All that a stream remembers of its batches: facts, recent rows, and sums over the rest."""

from dataclasses import dataclass, field, replace
from itertools import chain, takewhile
from typing import Self, cast

import numpy as np

from batten.data import Labels
from batten.design import Distinct, Factor, Frame, Quantity, Schema, Survey, Variables, concatenate
from batten.streaming.quadratic import Quadratic
from batten.streaming.rows import FAINTEST, Rows
from batten.streaming.samples import sampled

_SMALL_ROWS, _MOST_SMALL_PARTS = 1_024, 32
_RAREST = 1e-6  # the count below which a class does not fade, so that it stays a class


@dataclass(frozen=True)
class Folded:
    """Rows that are no longer held."""

    quadratic: Quadratic  # its null deviance is only what `outline` misses
    outline: Frame | None  # a few rows that stand for them all in the null model
    distinct: dict[Variables, Distinct]  # a sample of the values that knots are placed by
    time: int
    bias: float  # what earlier folds may have cost, in standard errors


@dataclass(frozen=True)
class Memory:
    """Decay is applied on reading: each part has the `time` at which its shares were right."""

    decay: float
    survey: Survey = field(default_factory=lambda: Survey(0, 0, {}, {}, None))
    recent: tuple[Rows, ...] = ()
    folded: tuple[Folded, ...] = ()  # several only after a merge
    time: int = 0
    count: float = 0.0  # the sum of all rows' shares
    squares: float = 0.0  # and of their squares
    unfit: int = 0  # how many rows were held when they last could not be fitted

    @classmethod
    def of(cls, frame: Frame, decay: float) -> Self:
        copy = concatenate([frame])  # the frame may be a view of the caller's data
        rows, survey = Rows(copy, np.ones(frame.size), 0), Survey.of((frame, 0), ())
        return cls(decay, survey, (rows,), count=frame.size, squares=frame.size)

    @property
    def held(self) -> int:
        return sum(part.frame.size for part in self.recent)

    @property
    def worth(self) -> float:
        """What makes the shares sum to the effective sample size, (Σw)² / Σw² (Kish, 1965)."""
        return self.count / self.squares

    def share(self, folded: Folded) -> float:
        return max(self.decay ** (self.time - folded.time), FAINTEST)

    def rows(self) -> Rows:
        schema = Schema(self.survey.variables, self.survey.response, {})
        return Rows.joined(self.recent, schema, self.decay, self.time)

    def distinct(self, key: Variables, recent: Frame) -> Distinct:
        earlier = [part.distinct[key] for part in self.folded]
        return sampled(earlier, recent.points(key), self.survey.count)

    def aged(self) -> Self:
        """As it is when another batch arrives."""
        return replace(
            self,
            survey=weighed(self.survey, self.decay),
            time=self.time + 1,
            count=self.count * self.decay,
            squares=self.squares * self.decay**2,
        )

    def __add__(self, other: Self) -> Self:
        """The newest batches of the two count as equally recent."""
        lead = self.time - other.time
        both = replace(
            self,
            survey=self.survey + other.survey,
            recent=(*self.recent, *(replace(r, time=r.time + lead) for r in other.recent)),
            folded=(*self.folded, *(replace(f, time=f.time + lead) for f in other.folded)),
            count=self.count + other.count,
            squares=self.squares + other.squares,
        )
        return both._tidied()

    def _tidied(self) -> Self:
        """With a long run of small batches as one part, since each part costs time and space."""
        small = [*takewhile(lambda part: part.frame.size < _SMALL_ROWS, self.recent[::-1])][::-1]
        if len(small) <= _MOST_SMALL_PARTS:
            return self
        variables = dict(self.survey.variables)
        for variable, facts in variables.items():
            if isinstance(facts, Factor):  # only the levels at hand: the stream's may be very many
                kinds = dict.fromkeys(cast(Labels, p.frame.columns[variable]).levels for p in small)
                variables[variable] = Factor(dict.fromkeys(chain(*kinds), 1), True)
        schema = Schema(variables, self.survey.response, {})
        joined = Rows.joined(small, schema, self.decay, self.time)
        return replace(self, recent=(*self.recent[: -len(small)], joined))


def weighed(survey: Survey, share: float) -> Survey:
    """The survey with each response counting for this share. Ranges and levels never fade."""
    if share == 1:
        return survey
    y = survey.response
    if isinstance(y, Quantity):
        y = replace(y, total_weight=y.total_weight * share)
    elif isinstance(y, Factor):
        y = replace(y, counts={k: n and max(n * share, _RAREST) for k, n in y.counts.items()})
    return replace(survey, response=y)
