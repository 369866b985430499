"""Deciding whether a column holds numbers, times or labels, once for all of its chunks."""

import unicodedata
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any, NoReturn

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from batten.common import Indices
from batten.data.cells import (
    Cells,
    as_cells,
    as_labels,
    as_numbers,
    codes_of,
    is_text,
    labelled,
    time_texts,
)
from batten.data.columns import Chunk, Column, Labels, Numbers, Times, Want
from batten.data.levels import level_key
from batten.data.spellings import (
    BooleanSpelling,
    DateSpelling,
    NumberSpelling,
    Spelling,
    date_spellings,
    matches,
)
from batten.data.text import NO_LABEL, TYPED, Slips, Style, Text

_CODE = r"0\d+"
_AMOUNT = r"[-+(]?[$€£¥]?\p{Zs}?-?\d[\d.,]*(\p{Zs}?[%$€£¥]| [A-Za-z°]{1,3})?\)?"
_FEW_LEVELS = 20
_NO_ROWS = np.empty(0, np.intp)
_NO_NUMBERS = Numbers(np.empty(0))
_WANTED = {"number": "numbers", "time": "dates", "quantity": "numbers or dates"}


class ColumnReader:
    """Reads the chunks of one column. The first that holds a value settles its kind."""

    def __init__(self, name: str, want: Want, style: Style) -> None:
        self.name, self.want, self.style = name, want, style
        self._example: Column | None = None
        self._spellings: list[Spelling] = []  # those that fit all the text so far
        self._slips = Slips(name)

    @property
    def settled(self) -> bool:
        return self._example is not None or self.want == "label"

    def read(self, values: Any, chunk: Chunk) -> Column:
        try:
            cells = as_cells(values)
        except (TypeError, UnicodeError, pa.ArrowException) as error:
            raise ValueError(
                f"Column {self.name!r} cannot be used: {error}. "
                "Give one number, date or label for each row."
            ) from None
        column = self._convert(cells, chunk)
        if self.want == "label":
            return column
        kind = _describe(column)
        if not self._allows(kind):
            if not _has_value(column):
                return self.blank(len(cells))
            row = int(column.missing().argmin())
            cell = as_labels(cells[row : row + 1])
            self._refuse(chunk, row, cell.levels[cell.codes[0]], kind)
        if self._example is None and _has_value(column):
            self._example = _NO_NUMBERS if kind == "numbers" else column.take(_NO_ROWS)
        return column

    def blank(self, size: int) -> Column:
        """A column of the settled kind in which every value is missing."""
        if isinstance(self._example, Labels):
            return replace(self._example, codes=np.full(size, -1))
        values = np.full(size, np.nan)
        if self._example is not None:
            return replace(self._example, values=values)
        return Times(values) if self.want == "time" else Numbers(values)

    def _allows(self, kind: str) -> bool:
        if self._example is not None:
            return kind == _describe(self._example)
        is_time = kind in ("dates", "times with a zone")
        return self.want in ("any", "quantity") or is_time == (self.want == "time")

    def _convert(self, cells: Cells, chunk: Chunk) -> Column:
        if isinstance(cells, pa.DictionaryArray):
            if self.want in ("any", "label"):
                return as_labels(cells)
            cells = cells.dictionary_decode()
        if not is_text(cells):
            return as_labels(cells) if self.want == "label" else as_numbers(cells)
        if self.want == "label" or isinstance(self._example, Labels):
            return self._labels(cells, chunk)
        if (numbers := self._plain_numbers(cells)) is not None:
            return numbers
        text = Text.of(cells)
        undecided = self.want == "any" and self._example is None
        if not text.counts.any():
            labels = self._as_written(text.codes, text.written)  # such as "None" or "-"
            return labels if undecided and labels.levels else self.blank(len(cells))
        reading = None if undecided and self._are_codes(text) else self._interpret(text, chunk)
        if reading is None:
            return self._as_written(text.codes, text.written)
        return replace(reading, values=np.append(reading.values, np.nan)[text.codes])

    def _plain_numbers(self, cells: pa.Array) -> Numbers | None:
        """The fast way through a clean file: no need to find its distinct cells first."""
        style = self.style
        if not (style.untyped and style.plain_numbers) or (style.date_format and not self.settled):
            return None
        if self._spellings and NumberSpelling(".") not in self._spellings:
            return None
        try:
            as_numbers(cells[:100])  # a cast that fails is slow, so fail early
            numbers = as_numbers(cells)
        except pa.ArrowInvalid:
            return None
        if self.want == "any" and not self.settled:
            zeros = cells.filter(pc.starts_with(cells, "0"))
            return None if matches(zeros, _CODE).any() else numbers
        return numbers

    def _are_codes(self, text: Text) -> bool:
        """Whether digits stand for labels: 007, or a few whole numbers that were typed as text."""
        if self.style.date_format and self._is_stated_date(text):
            return False
        if text.share(matches(text.trimmed, _CODE)) and not text.share(
            matches(text.trimmed, r".*\d[.,]\d.*")
        ):
            return True
        few = not self.style.untyped and int(np.count_nonzero(text.counts)) <= _FEW_LEVELS
        return few and text.share(matches(text.trimmed, r"-?\d+")) == 1

    def _is_stated_date(self, text: Text) -> bool:
        spelling = DateSpelling(self.style.date_format or "")
        return text.share(spelling.read(text.trimmed).missing()) < 0.5

    def _candidates(self, text: Text) -> list[Spelling]:
        style = self.style
        if style.date_format and self.want != "number" and self._is_stated_date(text):
            return [DateSpelling(style.date_format)]
        marks = style.decimal or (",." if style.usual_decimal == "," else ".,")
        present = np.flatnonzero(text.counts)
        examples = text.trimmed.take(present[[0, len(present) // 2, -1]]).to_pylist()
        return [*map(NumberSpelling, marks), BooleanSpelling(), *date_spellings(examples)]

    def _interpret(self, text: Text, chunk: Chunk) -> Numbers | None:
        """The value of each distinct cell, or None if the cells are labels."""
        readings = {s: s.read(text.trimmed) for s in self._spellings or self._candidates(text)}
        unread = {spelling: text.share(read.missing()) for spelling, read in readings.items()}
        best = min(unread, key=unread.__getitem__)
        if unread[best]:
            if self.want == "any" and self._example is None and unread[best] >= 0.5:
                amounts = matches(text.trimmed, _AMOUNT)
                if np.count_nonzero(amounts) <= _FEW_LEVELS or text.share(amounts) <= 0.5:
                    return None
            mostly = _describe(readings[best]) if unread[best] < 0.5 else None
            self._refuse(chunk, *text.first(readings[best].missing()), mostly=mostly)
        fitting = [spelling for spelling in readings if not unread[spelling]]
        for rival in fitting[1:]:
            differ = readings[rival].values != readings[best].values
            if text.share(differ):
                self._choose(best, rival, chunk, *text.first(differ))
                fitting = [best]
                break
        self._spellings = fitting
        return readings[best]

    def _choose(self, best: Spelling, rival: Spelling, chunk: Chunk, row: int, cell: str) -> None:
        """Let the first of two spellings that disagree stand only if the source speaks for it."""
        if isinstance(best, DateSpelling) and isinstance(rival, DateSpelling):
            doubt = f"the dates may be {best.format} or {rival.format}"
            option = f"batten.CSV(path, date_format={best.format!r}) or --date-format"
            remedy = f"Say which with {option}" if self.style.untyped else "Use pandas.to_datetime"
        elif self.style.usual_decimal or (self.style.plain_numbers and "," not in cell):
            return
        else:
            doubt = "the mark may be a decimal mark or set thousands apart"
            option = "batten.CSV(path, decimal='.') or decimal=',', or --decimal"
            remedy = f"Say which with {option}" if self.style.untyped else "Convert it to numbers"
        raise ValueError(
            f"Column {self.name!r} is ambiguous: in {cell!r} ({chunk.locate(row)}) {doubt}. "
            f"{remedy}, or write factor({self.name}) if these are labels."
        )

    def _labels(self, cells: pa.Array, chunk: Chunk) -> Labels:
        """Labels; a text file's numbers and dates are spelt as they would be from a frame."""
        if not self.style.untyped or self.want == "any":
            encoded = cells.dictionary_encode()
            return self._as_written(codes_of(encoded), encoded.dictionary)
        text = Text.of(cells)
        if self._example is None and text.counts.any():
            self._example = Labels(text.codes[:0], ())
            with suppress(ValueError):  # whatever else they may be, they are good labels
                if not self._are_codes(text):
                    self._interpret(text, chunk)
        if not self._spellings:
            return self._as_written(text.codes, text.written)
        spelling = self._spellings[0]
        if isinstance(spelling, NumberSpelling):
            standard = spelling.plain(text.trimmed).to_pylist()
        elif isinstance(reading := spelling.read(text.trimmed), Times):
            standard = time_texts(reading)
        else:
            standard = text.trimmed.to_pylist()
        spelt = zip(standard, text.trimmed.to_pylist(), text.counts, strict=True)
        return labelled(text.codes, [level_key(s or cell) if n else None for s, cell, n in spelt])

    def _as_written(self, codes: Indices, distinct: pa.Array) -> Labels:
        if self.style.untyped:
            distinct = pc.utf8_trim_whitespace(distinct)
            kept = pc.if_else(matches(distinct, NO_LABEL), "", distinct).to_pylist()
            texts = [unicodedata.normalize("NFC", text) for text in kept]  # Arrow 17 gives NFD
        else:
            texts = distinct.to_pylist()
        labels = labelled(codes, [text or None for text in texts])
        self._slips.watch(labels.levels)
        return labels

    def _refuse(
        self, chunk: Chunk, row: int, cell: str, found: str = "", mostly: str | None = None
    ) -> NoReturn:
        if self._example is not None:
            claim = f"starts with {_describe(self._example)}"
        elif self.want in _WANTED:
            claim = f"must hold {_WANTED[self.want]}"
        else:
            claim = f"holds mostly {mostly}" if mostly else "looks like amounts"
        raise ValueError(
            f"Column {self.name!r} {claim}, but {chunk.locate(row)} is {cell[:80]!r}"
            f"{f' (one of its {found})' if found else ''}. Correct the data. If the values "
            f"are labels, write factor({self.name}) in a formula."
        )


class ChunkReader:
    """Reads the wanted columns of one table after another."""

    def __init__(self, wants: Mapping[str, Want], style: Style = TYPED) -> None:
        self.names = list(wants)
        self._readers = [ColumnReader(name, want, style) for name, want in wants.items()]

    @property
    def settled(self) -> bool:
        return all(reader.settled for reader in self._readers)

    def read(self, size: int, columns: list[Any], first_row: int = 0, origin: str = "") -> Chunk:
        chunk = Chunk({}, size, first_row, origin)
        for reader, values in zip(self._readers, columns, strict=True):
            chunk.columns[reader.name] = reader.read(values, chunk)
        return chunk

    def conform(self, chunk: Chunk) -> Chunk:
        """Give its settled kind to each column that was read before any value was seen."""
        blanks = {
            reader.name: reader.blank(chunk.size)
            for reader in self._readers
            if reader.want != "label" and not _has_value(chunk.columns[reader.name])
        }
        return replace(chunk, columns=chunk.columns | blanks)


def _has_value(column: Column) -> bool:
    if isinstance(column, Numbers) and len(column.values) and column.values[0] == column.values[0]:
        return True
    return not column.missing().all()


def _describe(column: Column) -> str:
    if isinstance(column, Labels):
        return "labels"
    if isinstance(column, Times):
        return "times with a zone" if column.zone else "dates"
    return "booleans" if column.boolean else "numbers"
