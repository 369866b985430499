"""Text files, whose cells are read as text."""

import glob
import gzip
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import islice
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TextIO

import pyarrow as pa

from batten.common import warn
from batten.data import csv_layout
from batten.data.spellings import NumberSpelling
from batten.data.text import Style

_HEAD_LINES = 300
_TIDIED_BYTES = 32 * 2**20
_TOTALS = ["Total", "TOTAL", "total", "Total:", "Totals", "Grand Total", "Grand total", "Sum"]
_AS_WRITTEN: dict[str, Any] = {
    **dict.fromkeys(["header", "auto_detect", "allow_quoted_nulls", "hive_partitioning"], False),
    **dict.fromkeys(["quotechar", "escapechar"], '"'),
}
_OFFLINE = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}


@dataclass(frozen=True)
class CSV:
    """A text file, with whatever about it cannot be told by looking. Pass it as `data`.

    path: a file, a folder, a glob, or a list of them.
    separator: the character between cells, such as ";" or "\\t".
    decimal: the decimal mark, "." or ",".
    date_format: a `strptime` format, such as "%d/%m/%Y".
    encoding: a Python codec, such as "cp1252" or "utf-16". Unset, it is UTF-8.
    skip: the number of lines above the column names.
    """

    path: str | PathLike[str] | Sequence[str | PathLike[str]]
    separator: str | None = None
    decimal: str | None = None
    date_format: str | None = None
    encoding: str | None = None
    skip: int | None = None

    def __post_init__(self) -> None:
        if self.separator == r"\t":  # as a shell passes it
            object.__setattr__(self, "separator", "\t")
        if self.separator is not None and (len(self.separator) != 1 or self.separator in '"\r\n'):
            raise ValueError(
                f"separator must be one character such as ';', not {self.separator!r}."
            )
        if self.decimal not in (None, ".", ","):
            raise ValueError(f"decimal must be '.' or ',', not {self.decimal!r}.")
        if self.date_format is not None and not _is_date_format(self.date_format):
            raise ValueError(f"date_format must be like '%d/%m/%Y', not {self.date_format!r}.")
        if self.skip is not None and not (isinstance(self.skip, int) and self.skip >= 0):
            raise ValueError(f"skip must be a number of lines, not {self.skip!r}.")


class CsvFile:
    def __init__(self, path: Path, options: CSV, database: Callable[[], Any]) -> None:
        self.path, self._options, self._database = path, options, database
        with self._open() as text:
            lines = list(islice(text, options.skip or 0, (options.skip or 0) + _HEAD_LINES))
        if not any(map(str.strip, lines)):
            raise ValueError(f"{path} is empty: it has no line of column names.")
        self.separator = options.separator or csv_layout.find_separator(lines)
        rows = csv_layout.split_rows(lines, self.separator)
        top = csv_layout.find_header(rows) if options.skip is None else min(rows)
        header, self._skip = rows[top], (options.skip or 0) + top
        if options.skip is None and csv_layout.looks_like_data(header, below_title=top > min(rows)):
            raise ValueError(
                f"Line {top} of {path} looks like data, not column names: {lines[top - 1][:80]!r}. "
                f"Give every column a name. {_LAYOUT_REMEDY}"
            )
        width = csv_layout.table_width(header, rows)
        self.names = [unicodedata.normalize("NFC", name) for name in header[:width]]
        self.place = f"{path} (separator {self.separator!r}, names on line {self._skip})"
        body = {line: row for line, row in rows.items() if line > top}
        if csv_layout.starts_with_units(list(body.values())):
            self._skip = (options.skip or 0) + min(body)
            units = self.separator.join(body.pop(min(body)))
            warn(
                f"Line {self._skip} of {path.name} is taken for units and left out: {units[:80]!r}."
            )
        self.sample = [cell for row in body.values() for cell in row]

    def names_like(self, wanted: Iterable[str]) -> list[str]:
        """The names, each in the letter case of a wanted one that can mean no other column."""
        folded = [name.casefold() for name in self.names]
        counts = Counter(folded)
        spelt = {name.casefold(): name for name in sorted(wanted, key=set(self.names).__contains__)}
        return [
            spelt.get(key, name) if counts[key] == 1 else name
            for key, name in zip(folded, self.names, strict=True)
        ]

    def batches(self, at: list[int], rows: int) -> Iterator[pa.RecordBatch]:
        import duckdb

        # Only positions enter the SQL, never text from the file or the user.
        cells = [f"c{i}" for i in range(len(self.names))]
        chosen = "".join(f"nullif(nullif(c{i}, ''), 'NA'), " for i in at)
        first, batch = f"coalesce({', '.join(cells)})", None
        with self._readable() as path, self._database().cursor() as database:
            try:
                database.execute("SET enable_progress_bar = false")
                table = database.read_csv(
                    glob.escape(str(path)),
                    sep=self.separator,
                    skiprows=self._skip,
                    columns=dict.fromkeys(cells, "VARCHAR"),
                    **_AS_WRITTEN,
                ).filter(f"{first} IS NOT NULL")
                for batch in table.project(f"{chosen} {first} IN {_TOTALS} AS total").arrow(rows):
                    yield batch
            except (duckdb.Error, pa.ArrowException, OSError) as error:
                raise self._explain(str(error)) from None
        if batch and batch["total"][-1].as_py():
            warn(f"The last row of {self.path.name} is read as data. Delete it if it holds totals.")

    @contextmanager
    def _readable(self) -> Iterator[Path]:
        """DuckDB wants UTF-8, one kind of line end and no lines of spaces: a copy has those."""
        if self._options.encoding is None and self.path.stat().st_size > _TIDIED_BYTES:
            yield self.path.absolute()
            return
        with TemporaryDirectory() as folder:
            tidy = Path(folder, "tidy.csv")
            with self._open() as text, tidy.open("w", encoding="utf-8") as copy:
                copy.writelines("\n" for _ in islice(text, self._skip))
                copy.writelines("\n" if line.isspace() else line for line in text)
            yield tidy

    @contextmanager
    def _open(self) -> Iterator[TextIO]:
        opener = gzip.open if self.path.suffix.lower() == ".gz" else open
        try:
            with opener(self.path, "rt", encoding=self._options.encoding or "utf-8-sig") as text:
                yield text
        except (UnicodeError, LookupError, OSError, EOFError) as error:
            raise self._explain(f"{type(error).__name__}: {error}") from None

    def _explain(self, error: str) -> ValueError:
        if re.search("^Unicode|Invalid unicode|unknown encoding", error):
            return ValueError(
                f"{self.path} is not text in the encoding {self._options.encoding or 'UTF-8'}. "
                "If it is a CSV file, name its encoding (such as cp1252 or utf-16) with "
                "batten.CSV(path, encoding=...) or --encoding."
            )
        cause = " ".join(line[:200] for line in error.split("Possible")[0].splitlines()[:4])
        remedy = f" Correct that line. {_LAYOUT_REMEDY}" if "CSV Error on Line" in error else ""
        if "state machine" in error:
            cause = "it mixes kinds of line end, or has a stray quote"
        return ValueError(f"{self.path} cannot be read: {cause.strip(' .')}.{remedy}")


_LAYOUT_REMEDY = (
    "If the layout was misjudged, state it with batten.CSV(path, separator=..., skip=...), "
    "or --separator and --skip."
)


def connect() -> Any:
    import duckdb

    return duckdb.connect(config={**_OFFLINE, "threads": 2})


def style_of(files: list[CsvFile], options: CSV) -> Style:
    """Numbers that can be read only one way show the decimal mark of those that could be either."""
    cells = pa.array({cell for file in files for cell in file.sample}, pa.string())
    point, comma = (NumberSpelling(mark).read(cells).missing() for mark in ".,")
    shown = options.decimal or "." * int((comma & ~point).any()) + "," * int((point & ~comma).any())
    commas_separate = all(file.separator == "," for file in files)
    return Style(
        untyped=True,
        decimal=options.decimal,
        date_format=options.date_format,
        usual_decimal=shown if len(shown) == 1 else None,
        plain_numbers=shown == "." or (commas_separate and shown != ","),
    )


def _is_date_format(form: str) -> bool:
    try:
        datetime.strptime(datetime(2001, 2, 3, tzinfo=UTC).strftime(form), form)
    except (ValueError, re.error):
        return False
    return "%" in form
