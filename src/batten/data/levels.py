"""The text of a factor's levels: how numbers are written, how levels sort, and when two meet."""

import re
import unicodedata
from collections.abc import Iterable
from decimal import Decimal

import numpy as np

_NUMBER = re.compile(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]{1,3})?")


def number_text(number: float | Decimal | np.number) -> str:
    """One spelling for each number: whole ones exactly and without a point."""
    if np.isfinite(float(number)) and number == int(number):
        return str(int(number))
    return str(float(str(number)))  # by way of text, so that a float32 0.1 is 0.1


def level_key(text: str) -> str:
    """What the spellings of one level share, such as `17` and `17.0`, or `TRUE` and `true`."""
    text = unicodedata.normalize("NFC", text.strip())
    if _NUMBER.fullmatch(text):
        return number_text(Decimal(text))
    return text.upper() if text.lower() in ("true", "false") else text


def sort_levels(levels: Iterable[str]) -> list[str]:
    """Sort numerically if every level is a number, and otherwise as text."""
    as_text = sorted(levels)
    return sorted(as_text, key=Decimal) if all(map(_NUMBER.fullmatch, as_text)) else as_text
