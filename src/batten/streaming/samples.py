"""The values that a stream places its knots by, in bounded memory."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from batten.common import Array
from batten.design import Distinct

_MOST_VALUES, _MOST_RANKS = 32_768, 8_192
_MOST_TIES = 0.01  # as a share of the values, for a variable to count as continuous
_GOLDEN = (5**0.5 - 1) / 2


@dataclass(frozen=True)
class Ranks(Distinct):
    """Every 2^halvings-th value of a continuous variable, in order.

    Its quantiles are far nearer the whole's than a random share's are. But it cannot tell that a
    value has come before, so a variable whose values repeat keeps the random share.
    """


def sampled(earlier: Sequence[Distinct], values: Array, count: float) -> Distinct:
    """Earlier samples and more values as one sample. `count` is the number of rows so far."""
    halvings = max((sample.halvings for sample in earlier), default=0)
    if any(isinstance(sample, Ranks) for sample in earlier):
        return _ranks([*earlier, Distinct.of(values, most=len(values))], halvings, count)
    values = np.concatenate([values, *(sample.values for sample in earlier)])
    if halvings:
        return Distinct.of(values, halvings, _MOST_VALUES)
    whole = Distinct.of(values, most=len(values))
    if len(whole.values) > max(_MOST_VALUES, (1 - _MOST_TIES) * len(values)):
        return _ranks([whole], 0, count)
    return whole.thinned(_MOST_VALUES)


def _ranks(parts: Sequence[Distinct], halvings: int, count: float) -> Ranks:
    total = sum(len(part.values) << part.halvings for part in parts)
    halvings = max(halvings, (total // _MOST_RANKS).bit_length())
    phase = count * _GOLDEN % 1  # it varies from fold to fold, so that no rank is favoured
    steps = [2 ** (halvings - part.halvings) for part in parts]
    kept = [part.values[int(phase * step) :: step] for part, step in zip(parts, steps, strict=True)]
    return Ranks(Distinct.of(np.concatenate(kept)).values, halvings)
