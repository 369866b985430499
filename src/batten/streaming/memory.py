"""All that a stream remembers of its batches: facts, recent rows, and sums over the rest."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from batten.design import Distinct, Factor, Frame, Quantity, Schema, Survey, Variables, concatenate
from batten.streaming.quadratic import Quadratic
from batten.streaming.rows import FAINTEST, Rows

_MOST_PARTS = 32
_RAREST = 1e-6  # the count below which a class does not fade, so that it stays a class


@dataclass(frozen=True)
class Folded:
    """Rows that are no longer held."""

    quadratic: Quadratic  # its null deviance is only what `outline` misses
    outline: Frame | None  # a few rows that stand for them all in the null model
    distinct: dict[Variables, Distinct]  # a sample of the values that knots are placed by
    time: int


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
        samples = [part.distinct[key] for part in self.folded]
        halvings = max((sample.halvings for sample in samples), default=0)
        return sum(samples, Distinct.of(recent.points(key), halvings))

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
        return replace(both, recent=(both.rows(),)) if len(both.recent) > _MOST_PARTS else both


def weighed(survey: Survey, share: float) -> Survey:
    """The survey with each response counting for this share. Ranges and levels never fade."""
    y = survey.response
    if isinstance(y, Quantity):
        y = replace(y, total_weight=y.total_weight * share)
    elif isinstance(y, Factor):
        y = replace(y, counts={k: n and max(n * share, _RAREST) for k, n in y.counts.items()})
    return replace(survey, response=y)
