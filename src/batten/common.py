"""The few names that every layer shares."""

import difflib
import warnings
from collections.abc import Callable, Iterable
from numbers import Real
from pathlib import Path
from sys import _getframe
from types import FrameType
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.floating[Any]]
Indices = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_]

# The same as `@`, which on small arrays takes twice as long.
dot: Callable[[Array, Array], Array] = np.ndarray.dot

_PACKAGE = str(Path(__file__).parent)
_CHOICES_SHOWN = 20


class BattenWarning(UserWarning):
    """Something about the data or the fit that changes how the result should be read."""


def warn(message: str) -> None:
    """Warn at the line of the caller's program that called into batten."""
    frame: FrameType | None = _getframe()
    level = 1
    while frame is not None and frame.f_code.co_filename.startswith(_PACKAGE):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, BattenWarning, stacklevel=level)


def diagonal_of(square: Array) -> Array:
    """The diagonal of a contiguous matrix, as a view that can be written to."""
    return square.ravel("K")[:: len(square) + 1]


def evenly_ranked(ordered: Array, count: int) -> Array:
    """So many of the values, the first and the last among them."""
    return ordered[np.arange(count) * (len(ordered) - 1) // max(count - 1, 1)]


def generator(seed: Any) -> np.random.Generator:
    """Random numbers that are not in step with data simulated from the same seed."""
    return np.random.default_rng(seed).spawn(1)[0]


def plain_count(count: float) -> float:
    """A whole number as an int. Only a stream that forgets counts parts of rows."""
    return int(count) if count == int(count) else count


def tail_share(level: float) -> float:
    """The chance on each side of an interval."""
    if not (isinstance(level, Real) and 0 < level < 1):
        raise ValueError(f"level must lie between 0 and 1, such as 0.95, not {level!r}.")
    return (1 - float(level)) / 2


def suggestion(name: str, choices: Iterable[str]) -> str:
    """A sentence that offers the choice nearest to a misspelt name, or else lists the choices."""
    by_lowercase = {choice.lower(): choice for choice in choices}
    if nearest := difflib.get_close_matches(name.lower(), by_lowercase, n=1):
        return f"Did you mean {by_lowercase[nearest[0]]!r}?"
    shown = [repr(choice) for choice in by_lowercase.values()]
    more = ", ..." if len(shown) > _CHOICES_SHOWN else ""
    return f"Choose from {', '.join(shown[:_CHOICES_SHOWN])}{more}."
