"""Results as text for a terminal, as HTML for a notebook, and as plain values for JSON."""

import textwrap
from abc import ABC, abstractmethod
from collections.abc import Iterator
from html import escape
from typing import Any

import numpy as np
import pandas as pd

_WIDTH = 100
_LEAST_P_VALUE = 2e-16
_FORMATS = {"k": "d", "edf": ".2f", "ref_df": ".2f", "concurvity": ".2f", "statistic": ".2f"}

# A title, over labelled values, sentences or a table.
Section = tuple[str, dict[str, str] | tuple[str, ...] | pd.DataFrame]


class Displayed(ABC):
    """Shows its sections, leaving out the empty ones."""

    @abstractmethod
    def sections(self) -> list[Section]:
        """What is shown, in order."""

    def __repr__(self) -> str:
        shown = ((title, body) for title, body in self.sections() if len(body))
        return "\n\n".join("\n".join(filter(None, _lines(section))) for section in shown)

    def _repr_html_(self) -> str:
        parts = [_html(section) for section in self.sections() if len(section[1])]
        return f'<div class="batten">{"".join(parts)}</div>'


def p_value_text(p_value: float) -> str:
    if p_value < _LEAST_P_VALUE:
        return f"<{_LEAST_P_VALUE:g}"
    return f"{p_value:.1e}" if p_value < 1e-4 else f"{p_value:.4f}"


def plain(value: Any) -> Any:
    """A table becomes a dict of rows, and a number that is not finite None."""
    if isinstance(value, pd.DataFrame):
        return plain(value.to_dict("index"))
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, tuple):
        return [plain(item) for item in value]
    if isinstance(value, float | np.floating):
        return float(value) if np.isfinite(value) else None
    return value


def _cell(column: str, value: float) -> str:
    if np.isnan(value):
        return "-"
    if column.endswith("p_value"):
        return p_value_text(value)
    return format(value, _FORMATS.get(column, "#.5g") if abs(value) < 1e7 else ".4e")


def _cells(table: pd.DataFrame) -> pd.DataFrame:
    cells = {name: [_cell(name, value) for value in table[name]] for name in table}
    return pd.DataFrame(cells, table.index)


def _lines(section: Section) -> Iterator[str]:
    title, body = section
    yield title
    if isinstance(body, dict):
        width = max(map(len, body)) + 1
        yield from (f"{label + ':':{width}} {text}" for label, text in body.items())
    elif isinstance(body, tuple):
        for sentence in body:
            yield textwrap.fill(sentence, _WIDTH, initial_indent="- ", subsequent_indent="  ")
    else:
        with pd.option_context("display.max_colwidth", None):
            yield _cells(body).to_string(col_space=9)


def _html(section: Section) -> str:
    title, body = section
    if isinstance(body, dict):
        rows = (f"<tr><th>{escape(a)}</th><td>{escape(b)}</td></tr>" for a, b in body.items())
        content = f"<table>{''.join(rows)}</table>"
    elif isinstance(body, tuple):
        content = f"<ul>{''.join(f'<li>{escape(sentence)}</li>' for sentence in body)}</ul>"
    else:
        content = _cells(body).to_html(border=0, escape=True)
    return (f"<h4>{escape(title)}</h4>" if title else "") + content
