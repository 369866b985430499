"""Read a call of `s`, `te` or `ti`."""

import math
from collections.abc import Callable
from itertools import islice
from typing import Literal, NoReturn, TypeVar

from batten.common import suggestion
from batten.formula.expression import Expression
from batten.formula.syntax import deparse
from batten.formula.terms import Margin, Smooth, Variable
from batten.formula.variables import CONSTANTS, Scope, split_arguments

_SHARED = ("k", "bs", "m", "by", "fx", "sp", "id", "xt", "period", "shape")
_OPTIONS = {"s": _SHARED, "te": (*_SHARED, "d"), "ti": (*_SHARED, "d", "mc")}
KINDS: dict[str, Literal["s", "te", "ti"]] = {"s": "s", "te": "te", "ti": "ti"}
_SHAPES = ("increasing", "decreasing", "convex", "concave")
_CYCLIC = ("cc", "cp")
_LARGEST_WHOLE = 10**9
_NO_COLUMNS = Scope(())

T = TypeVar("T")


def read_smooth(call: Expression, scope: Scope) -> Smooth:
    kind = KINDS[call.word]
    unnamed, named = split_arguments(call, _OPTIONS[kind])
    options = _Options(call, {name: node for name, node in named.items() if not _unset(node)})
    variables = [scope.variable(node) for node in unnamed]
    if not variables or len({variable.expression for variable in variables}) < len(variables):
        options.refuse("a smooth needs one or more variables, each named once.")
    margins, by = _margins(variables, options), options.given.get("by")
    xt = options.one("xt", _basis_in_xt)
    if xt and margins[0].bs not in ("fs", "sz"):
        options.refuse("xt names a basis, which only bs='fs' and bs='sz' can use. Take it out.")
    return Smooth(
        kind,
        margins,
        by=scope.variable(by) if by else None,
        fx=bool(options.one("fx", _flag)),
        sp=tuple(-1.0 if sp is None else sp for sp in options.each("sp", _finite)),
        id=options.one("id", _identifier),
        xt=xt,
        shape=_shape(options),
    )


class _Options:
    """The named arguments of one smooth. A reader turns one entry of an option into its value."""

    def __init__(self, call: Expression, given: dict[str, Expression]) -> None:
        self.call, self.given = call, given

    def refuse(self, reason: str) -> NoReturn:
        raise ValueError(f"In {deparse(self.call)}, {reason}") from None

    def each(
        self, name: str, reader: Callable[[Expression], T], split: bool = True
    ) -> list[T | None]:
        if (node := self.given.get(name)) is None:
            return []
        try:
            return [None if _unset(x) else reader(x) for x in (_entries(node) if split else [node])]
        except ValueError as error:
            self.refuse(f"{name} is not valid. {error}")

    def one(self, name: str, reader: Callable[[Expression], T]) -> T | None:
        if len(values := set(self.each(name, reader))) > 1:
            self.refuse(f"{name} takes one value for the whole smooth.")
        return values.pop() if values else None

    def per_margin(
        self, name: str, reader: Callable[[Expression], T], count: int
    ) -> list[T | None]:
        # With one margin, m=c(2, 3) is that margin's pair of orders.
        is_pair = count == 1 and name == "m" and name in self.given and self.given[name].word == "c"
        values = self.each(name, reader, split=not is_pair) or [None]
        if len(values) not in (1, count):
            remedy = f", or one for each of the {count} margins" if count > 1 else ""
            self.refuse(f"{name} has {len(values)} values. Give one{remedy}.")
        return values * (count // len(values))


def _margins(variables: list[Variable], options: _Options) -> tuple[Margin, ...]:
    kind = options.call.word
    default = [len(variables)] if kind == "s" else [1] * len(variables)
    sizes = [size or 1 for size in options.each("d", _count)] or default
    if sum(sizes) != len(variables):
        options.refuse(f"d must add up to the number of variables, {len(variables)}.")
    count = len(sizes)
    bases = options.per_margin("bs", _string, count)
    periods = options.per_margin("period", _period, count)
    if count > 1 and len(options.each("period", _period)) == 1:
        periods = [periods[0] if bs in _CYCLIC else None for bs in bases]
        if not any(periods):
            options.refuse("period needs a cyclic margin, as in bs=c('cc', 'cr').")
    ks = options.per_margin("k", _size, count)
    orders = options.per_margin("m", _orders, count)
    centring = options.per_margin("mc", _flag, count)
    remaining = iter(variables)
    return tuple(
        Margin(
            tuple(islice(remaining, size)), bs, k, m or (), period, kind == "ti" and mc is not False
        )
        for size, bs, k, m, period, mc in zip(
            sizes, bases, ks, orders, periods, centring, strict=True
        )
    )


def _shape(options: _Options) -> tuple[str, ...]:
    shapes = tuple(dict.fromkeys(filter(None, options.each("shape", _string))))
    for shape in shapes:
        if shape not in _SHAPES:
            options.refuse(f"there is no shape {shape!r}. {suggestion(shape, _SHAPES)}")
    for first, second in (_SHAPES[:2], _SHAPES[2:]):
        if first in shapes and second in shapes:
            options.refuse(f"a curve cannot be both {first} and {second}. Keep one.")
    return shapes


def _unset(node: Expression) -> bool:
    return node.kind == "name" and math.isnan(CONSTANTS.get(node.word, 0.0))


def _entries(node: Expression) -> list[Expression]:
    is_vector = node.kind == "call" and node.word in ("c", "list") and not any(node.tags)
    return list(node.operands) if is_vector else [node]


def _finite(node: Expression) -> float:
    if node.kind == "number":
        value = node.number
    elif node.kind == "string" or set(node.columns) - set(CONSTANTS):
        raise ValueError(f"Write a number in place of {deparse(node)}.")
    else:
        value = float(_NO_COLUMNS.resolve(node).evaluate({}))
    if not math.isfinite(value):
        raise ValueError(f"Write a finite number in place of {deparse(node)}.")
    return value


def _whole(node: Expression) -> int:
    if not (value := _finite(node)).is_integer() or abs(value) > _LARGEST_WHOLE:
        raise ValueError(f"Write a small whole number in place of {deparse(node)}.")
    return int(value)


def _count(node: Expression) -> int:
    if (value := _whole(node)) < 1:
        raise ValueError(f"Write 1 or more in place of {deparse(node)}.")
    return value


def _size(node: Expression) -> int | Literal["auto"] | None:
    if node.word == "auto" and node.kind in ("string", "name"):
        return "auto"
    return None if _whole(node) == -1 else _count(node)


def _orders(node: Expression) -> tuple[int | None, ...]:
    return tuple(None if _unset(entry) else _whole(entry) for entry in _entries(node))


def _period(node: Expression) -> float:
    if (value := _finite(node)) <= 0:
        raise ValueError(f"Write the length of one cycle in place of {deparse(node)}.")
    return value


def _flag(node: Expression) -> bool:
    if node.kind == "string" or (value := _finite(node)) not in (0, 1):
        raise ValueError(f"Write TRUE or FALSE in place of {deparse(node)}.")
    return bool(value)


def _string(node: Expression) -> str:
    if node.kind != "string":
        raise ValueError(f"Write a word in quotes in place of {deparse(node)}.")
    return node.word


def _identifier(node: Expression) -> str:
    return node.word if node.kind == "string" else f"{_finite(node):.15g}"


def _basis_in_xt(node: Expression) -> str | None:
    if (node.kind, node.word) != ("call", "list"):
        return _string(node)
    # The other two tune mgcv's subsample for a thin plate, and ours draws none.
    unnamed, named = split_arguments(node, ("bs", "max.knots", "seed"))
    if unnamed:
        raise ValueError("Name each entry, as in list(bs='cr').")
    return _string(named["bs"]) if "bs" in named else None
