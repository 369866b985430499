"""A chunk of text, before anything is known of what it means."""

import unicodedata
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from batten.common import Indices, Mask, warn
from batten.data.cells import Cells, codes_of
from batten.data.spellings import matches

NO_LABEL = r"|NA|N/A|n/a|#N/A|<NA>|NaN|nan|NULL|null|\\N"
NO_VALUE = rf"(?i:{NO_LABEL}|n\.a\.)|None|NaT|[-–—.?]"
_TYPED_LEVELS = 1000  # more are identifiers, in which letter case may matter


@dataclass(frozen=True)
class Style:
    """What is known about how a source writes its text."""

    untyped: bool = False  # a text file: a cell is not text by anyone's choice
    decimal: str | None = None  # as the user states it
    date_format: str | None = None
    usual_decimal: str | None = None  # as the rest of the file shows it
    plain_numbers: bool = True  # 1.234 is certainly not a thousand


TYPED = Style()


@dataclass(frozen=True)
class Text:
    """A chunk of text as its distinct cells, trimmed, so that each is read only once."""

    codes: Indices
    written: pa.Array
    trimmed: pa.Array
    counts: Indices  # the rows that hold each; 0 for the ways of writing "no value"

    @staticmethod
    def of(cells: Cells) -> "Text":
        encoded = cells.dictionary_encode()
        codes, trimmed = codes_of(encoded), pc.utf8_trim_whitespace(encoded.dictionary)
        counts = np.bincount(codes + 1, minlength=len(trimmed) + 1)[1:]
        counts[matches(trimmed, NO_VALUE)] = 0
        return Text(codes, encoded.dictionary, trimmed, counts)

    def share(self, chosen: Mask) -> float:
        return float(self.counts[chosen].sum() / self.counts.sum())

    def first(self, chosen: Mask) -> tuple[int, str]:
        """The first row that holds one of the chosen cells, and that cell."""
        row = int(np.append(chosen & (self.counts > 0), False)[self.codes].argmax())
        return row, self.trimmed[self.codes[row]].as_py()


class Slips:
    """Warns once of `Off` or `off.` beside `off`, which would pass for a level of its own."""

    def __init__(self, column: str) -> None:
        self._column = column
        self._seen: dict[str, str] | None = {}  # levels by their letters, until two are alike

    def watch(self, levels: tuple[str, ...]) -> None:
        if self._seen is None or max(len(levels), len(self._seen)) > _TYPED_LEVELS:
            return
        for level in levels:
            key = " ".join(unicodedata.normalize("NFKC", level).casefold().split()).rstrip(".")
            if (earlier := self._seen.setdefault(key, level)) != level:
                self._seen = None
                warn(
                    f"Column {self._column!r} has both {earlier!r} and {level!r}. They are "
                    "different levels: correct the data if they are meant to be one."
                )
                return
