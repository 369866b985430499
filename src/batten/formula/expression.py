"""The tree of an R expression, and its value on columns of data."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import reduce
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from batten.common import Array

Values = NDArray[Any]


@dataclass(frozen=True)
class Expression:
    """A name, number or string, or a call, `(group)`, prefix operator or chain of operands.

    A chain is a run of operators of one precedence. It is flat, so a long sum is not a deep tree.
    """

    kind: Literal["name", "number", "string", "call", "group", "prefix", "chain"]
    word: str = ""  # the name, digits, string, function or prefix operator
    operands: tuple["Expression", ...] = ()
    tags: tuple[str, ...] = ()  # a call's argument names ("" for none), or a chain's operators

    @property
    def number(self) -> float:
        return float(self.word.removesuffix("L"))

    @property
    def column(self) -> str | None:
        """The column's name, if the expression is nothing more."""
        return self.word if self.kind == "name" else None

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(name for name, _ in self.uses()))

    @property
    def text_columns(self) -> tuple[str, ...]:
        """The columns that are compared with a string."""
        return tuple(dict.fromkeys(name for name, as_text in self.uses() if as_text))

    def uses(self, as_text: bool = False) -> Iterator[tuple[str, bool]]:
        """Each mention of a column, and whether it is compared with a string there."""
        if self.kind == "name":
            yield self.word, as_text
        beside_string = any(operand.kind == "string" for operand in self.operands)
        for operand in self.operands:
            yield from operand.uses(beside_string)

    def evaluate(self, values: Mapping[str, Values]) -> Values:
        """Floats, or booleans for a condition (False where R would say NA)."""
        with np.errstate(all="ignore"):
            result = np.asarray(self._value(values))
        return np.equal(result, 1) if self._is_condition() else result

    def _value(self, values: Mapping[str, Values]) -> Any:
        # Conditions are 0, 1 or NaN in here, so that they add up and stay missing as in R.
        if self.kind == "name":
            return values[self.word]
        if self.kind == "number":
            return self.number
        if self.kind == "string":
            return self.word
        operands = (operand._value(values) for operand in self.operands)  # noqa: SLF001
        if self.kind == "call":
            return FUNCTIONS[self.word].apply(*operands)
        result = next(operands)
        if self.tags == ("%in%",):  # the members of the set follow as further operands
            return np.isin(result, list(operands)).astype(float)
        for operator, operand in zip(self.tags, operands, strict=True):
            result = OPERATORS[operator](result, operand)
        return _PREFIXES[self.word](result) if self.kind == "prefix" else result

    def _is_condition(self) -> bool:
        node = self
        while node.kind == "group" or (node.kind, node.word) == ("call", "I"):
            node = node.operands[0]
        if node.kind == "chain":
            return node.tags[0] in (*COMPARISONS, "&", "|", "%in%")
        return (node.kind, node.word) == ("prefix", "!")


def _comparison(compare: np.ufunc) -> Callable[[Any, Any], Values]:
    # Only NaN differs from itself, and unlike `isnan` this test also takes strings.
    return lambda a, b: np.where((a != a) | (b != b), np.nan, compare(a, b))


def _not(a: Array) -> Array:
    return 1 - np.abs(np.sign(a))


def _and(a: Array, b: Array) -> Array:
    return np.where((a == 0) | (b == 0), 0.0, np.abs(np.sign(a) * np.sign(b)))


def _ifelse(test: Array, yes: Array, no: Array) -> Array:
    return np.where(np.isnan(test), np.nan, np.where(test, yes, no))


def _log(x: Array, base: Array | None = None) -> Any:
    if base is None:
        return np.log(x)
    # Exact at powers of 2 and 10, where `floor` would show the slightest error.
    return np.where(base == 2, np.log2(x), np.log10(x) / np.log10(base))


def _round(x: Array, digits: Array | float = 0.0) -> Array:
    """The nearer neighbour, and the even one only in a true tie: 0.15 is stored as 0.1499…."""
    scale = np.power(10.0, np.rint(digits))
    down, up = np.floor(x * scale) / scale, np.ceil(x * scale) / scale
    return np.select([x - down < up - x, x - down > up - x], [down, up], np.rint(x * scale) / scale)


class Function(NamedTuple):
    apply: Callable[..., Any]
    parameters: tuple[str, ...] = ("x",)  # none stands for any number of unnamed arguments
    required: int = 1


FUNCTIONS = {
    "I": Function(np.asarray),
    "as.numeric": Function(np.asarray),
    "as.integer": Function(np.trunc),
    "log": Function(_log, ("x", "base")),
    "log2": Function(np.log2),
    "log10": Function(np.log10),
    "log1p": Function(np.log1p),
    "exp": Function(np.exp),
    "expm1": Function(np.expm1),
    "sqrt": Function(np.sqrt),
    "abs": Function(np.abs),
    "sin": Function(np.sin),
    "cos": Function(np.cos),
    "tan": Function(np.tan),
    "tanh": Function(np.tanh),
    "floor": Function(np.floor),
    "ceiling": Function(np.ceil),
    "round": Function(_round, ("x", "digits")),
    "sign": Function(np.sign),
    "pmin": Function(lambda *columns: reduce(np.minimum, columns), ()),
    "pmax": Function(lambda *columns: reduce(np.maximum, columns), ()),
    "ifelse": Function(_ifelse, ("test", "yes", "no"), required=3),
}
COMPARISONS = {
    "==": _comparison(np.equal),
    "!=": _comparison(np.not_equal),
    "<": _comparison(np.less),
    "<=": _comparison(np.less_equal),
    ">": _comparison(np.greater),
    ">=": _comparison(np.greater_equal),
}
OPERATORS: dict[str, Callable[[Any, Any], Any]] = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
    "^": np.power,
    "%%": np.mod,
    "%/%": lambda a, b: np.where(np.isinf(a), np.divide(a, b), np.floor_divide(a, b)),
    "&": _and,
    "|": lambda a, b: _not(_and(_not(a), _not(b))),
    **COMPARISONS,
}
_PREFIXES: dict[str, Callable[[Any], Any]] = {"+": np.positive, "-": np.negative, "!": _not}
