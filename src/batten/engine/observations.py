"""A piece of the data, ready to be swept."""

from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np

from batten.common import Array
from batten.data import Batches
from batten.design import Frame, Layout, ModelRows

_KEPT_BYTES = 200 * 2**20  # past this, B-splines are evaluated again in each sweep
_KEPT_COSTLY_BYTES = 4 * 2**30  # and past this, so are functions that take far longer


@dataclass(frozen=True)
class Observations:
    rows: ModelRows
    y: Array
    weights: Array
    totals: Array | None  # of the raw columns, if they were asked for

    @classmethod
    def of(cls, layout: Layout, frame: Frame, totals: bool = False) -> Self:
        rows, (y, weights), lag = layout.rows(frame), frame.response(), frame.lag
        sums = layout.totals(frame, rows) if totals else None
        if lag is None:
            return cls(rows, y, np.ascontiguousarray(weights), sums)
        return cls(rows.less_previous(lag), y[1:] - lag * y[:-1], weights[1:], sums)


def observe(
    frames: Batches[Frame], layout: Layout, count: float, again: bool
) -> tuple[Batches[Observations], Batches[Observations]]:
    """The observations for a first sweep, with their totals, and for later ones.

    If they will be swept `again`, those of data in memory are worked out once where they fit.
    """
    pieces = frames.split(partial(Frame.pieces, most=layout.swept_rows(int(count))))
    first = pieces.map(partial(Observations.of, layout, totals=True))
    budget = _KEPT_COSTLY_BYTES if layout.is_costly else _KEPT_BYTES
    fits = count * layout.row_bytes(int(count)) <= budget
    if again and fits and (kept := first.kept()) is not first:
        return kept, kept
    return first, pieces.map(partial(Observations.of, layout))
