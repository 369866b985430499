"""The ways in which numbers, booleans and dates are written as text."""

import re
from dataclasses import dataclass
from datetime import datetime

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from batten.common import Array, Mask
from batten.data.cells import as_numbers, in_days
from batten.data.columns import Numbers, Times

_DATE_FORMATS = [
    *(
        mark.join(order.split())
        for order in ("%Y %m %d", "%d %m %Y", "%m %d %Y", "%d %m %y", "%m %d %y")
        for mark in "/.-"
    ),
    "%y-%m-%d",
    *(
        form.replace("M", month)
        for form in ("%d M %Y", "%d-M-%Y", "%d M %y", "%d-M-%y", "%dM%Y", "M %d, %Y", "M %d %Y")
        for month in ("%b", "%B")
    ),
]
_CLOCKS = ["", " %H:%M", " %H:%M:%S", " %H:%M:%S.%f", " %I:%M %p", " %I:%M:%S %p"]
_ISO = r"\d{4}-\d\d-\d\d"
_ISO_CLOCK = r"[T ]\d\d:\d\d(:\d\d(\.\d+)?)?"
_DATE = re.compile(
    r"(\d{1,4}[-/.]\d\d?[-/.]\d{1,4}|\d\d?[- ]?[A-Za-z]{3,9}[- ]?\d{2,4}"
    r"|[A-Za-z]{3,9} \d\d?,? \d{4})($|[T ]\d)"
)


def matches(text: pa.Array, pattern: str) -> Mask:
    """Which cells match the whole of a regular expression."""
    found: Mask = pc.match_substring_regex(text, f"^({pattern})$").to_numpy(zero_copy_only=False)
    return found


@dataclass(frozen=True)
class NumberSpelling:
    """Numbers with this decimal mark, and perhaps with their thousands set apart."""

    decimal: str

    def plain(self, text: pa.Array) -> pa.Array:
        """Each number as a program writes it, and null for other cells."""
        point, group = re.escape(self.decimal), f"[{'.,'.replace(self.decimal, '')}'’\\p{{Zs}}]"
        whole = rf"(\d+|[1-9]\d{{0,2}}({group}\d{{3}})+|[1-9]\d?({group}\d\d)+{group}\d{{3}})"
        number = rf"[-+−]?(({whole}({point}\d*)?|{point}\d+)([eE][-+]?\d+)?|(?i:inf|infinity))"
        text = pc.if_else(matches(text, number), text, None)
        text = pc.replace_substring_regex(text, rf"{group}|^\+", "")
        return pc.replace_substring(pc.replace_substring(text, self.decimal, "."), "−", "-")

    def read(self, text: pa.Array) -> Numbers:
        return as_numbers(self.plain(text))


@dataclass(frozen=True)
class BooleanSpelling:
    def read(self, text: pa.Array) -> Numbers:
        truth = [matches(text, "(?i:true)"), matches(text, "(?i:false)")]
        return Numbers(np.select(truth, [1.0, 0.0], np.nan), boolean=True)


@dataclass(frozen=True)
class IsoSpelling:
    """ISO 8601 dates and times, either all with an offset from UTC or all without."""

    aware: bool

    def read(self, text: pa.Array) -> Times:
        form = rf"{_ISO_CLOCK} ?(Z|[-+]\d\d(:?\d\d)?)" if self.aware else f"({_ISO_CLOCK})?"
        cells = pc.if_else(matches(text, _ISO + form), text, None)
        return Times(_days(cells, "ISO8601"), zone="UTC" if self.aware else None)


@dataclass(frozen=True)
class DateSpelling:
    """Dates in a `strptime` format, each with or without a time of day."""

    format: str

    def read(self, text: pa.Array) -> Times:
        days = np.full(len(text), np.nan)
        for clock in [""] if re.search("%[HIMSfp]", self.format) else _CLOCKS:
            # Without a digit, pandas would read "now" and "today" as dates in any format.
            unread = np.isnan(days) & matches(text, r".*\d.*")
            days[unread] = _days(text.filter(unread), self.format + clock)
        return Times(days, zone="UTC" if "%z" in self.format else None)


Spelling = NumberSpelling | BooleanSpelling | IsoSpelling | DateSpelling


def date_spellings(examples: list[str]) -> list[Spelling]:
    """The spellings of dates that are worth trying on a column with these cells."""
    dates = [found[1] for cell in examples if (found := _DATE.match(cell))]
    if not dates:
        return []
    usual = [DateSpelling(form) for form in _DATE_FORMATS if any(_fits(d, form) for d in dates)]
    return [IsoSpelling(aware=False), IsoSpelling(aware=True), *usual]


def _fits(date: str, form: str) -> bool:
    try:
        datetime.strptime(date, form)
    except ValueError:
        return False
    return True


def _days(text: pa.Array, form: str) -> Array:
    cells = text.to_numpy(zero_copy_only=False)
    times = pd.to_datetime(cells, format=form, errors="coerce", utc=True, cache=False)
    return in_days(times.tz_localize(None).to_numpy())
