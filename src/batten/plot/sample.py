"""A bounded sample of rows, the same each time, from data of any size."""

from dataclasses import dataclass
from typing import Self
from zlib import crc32

import numpy as np

from batten.common import Array, Mask
from batten.data import Batches
from batten.design import Frame, concatenate

MOST_ROWS = 100_000
# Not a seed that people choose: data simulated from the same one would be in step with the draws.
SEED = 0x9E3779B97F4A7C15


@dataclass(frozen=True)
class Sample:
    """Each row draws a ticket by its place in the source, and the lowest tickets stay, in order."""

    rows: Frame
    tickets: Array
    total: int  # of the rows that it was taken from

    @classmethod
    def of(cls, frames: Batches[Frame]) -> "Sample":
        sample = frames.fold(cls._of_frame, cls.__add__)
        if not sample.total:
            raise ValueError("The data has no complete row to draw. Give rows without gaps.")
        return sample

    @classmethod
    def _of_frame(cls, frame: Frame) -> Self:
        source = frame.source
        assert source is not None
        bits = np.random.PCG64([SEED, crc32(source.origin.encode())]).advance(source.first_row)
        tickets = np.random.Generator(bits).random(source.size)
        tickets = tickets if frame.positions is None else tickets[frame.positions]
        return cls(frame, tickets, frame.size).thinned(MOST_ROWS)

    def __add__(self, other: Self) -> Self:
        if not (self.total and other.total):
            return self if self.total else other
        rows, tickets = concatenate([self.rows, other.rows]), np.append(self.tickets, other.tickets)
        return type(self)(rows, tickets, self.total + other.total).thinned(MOST_ROWS)

    def thinned(self, most: int) -> Self:
        kept = self.chosen(most)
        return type(self)(concatenate([self.rows.where(kept)]), self.tickets[kept], self.total)

    def chosen(self, most: int) -> Mask:
        """The rows of a smaller sample."""
        last = np.partition(self.tickets, most)[most] if self.rows.size > most else np.inf
        return self.tickets < last
