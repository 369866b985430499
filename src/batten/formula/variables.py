"""Check a tree against the data's columns and the allowed functions, and make it a variable."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

from batten.common import suggestion
from batten.formula.expression import FUNCTIONS, OPERATORS, Expression
from batten.formula.syntax import deparse
from batten.formula.terms import Variable

_ROLES: dict[str, Literal["factor", "line"]] = {
    "factor": "factor",
    "as.factor": "factor",
    "f": "factor",
    "l": "line",
}
CONSTANTS = {
    "pi": math.pi,
    "Inf": math.inf,
    **dict.fromkeys(["TRUE", "T", "True"], 1.0),
    **dict.fromkeys(["FALSE", "F", "False"], 0.0),
    **dict.fromkeys(["NA", "NULL", "None"], math.nan),
}
_WHOLE_COLUMN = "depends on all the rows, so it would mean something else on new data."
_REMEDIES = {
    "poly": "is not available. Write s(x), or x + I(x^2).",
    "bs": f"{_WHOLE_COLUMN} Write s(x, bs='bs', k=6, fx=TRUE).",
    "ns": f"{_WHOLE_COLUMN} Write s(x, bs='cr', k=6, fx=TRUE).",
    "cut": f"{_WHOLE_COLUMN} Write factor(floor(x / 10)), or add the bands as a column.",
    **dict.fromkeys(
        ["scale", "mean", "median", "sd", "min", "max"],
        f"{_WHOLE_COLUMN} Write the numbers out, as in I((x - 50) / 10).",
    ),
    **dict.fromkeys(
        ["s", "te", "ti", "offset"], "is a term of its own. Add it to the right side with '+'."
    ),
    **dict.fromkeys(_ROLES, "goes around a whole variable, as in factor(round(x))."),
    "c": "belongs in an option, or in a condition such as I(g %in% c('a', 'b')).",
    "cbind": "can only be the whole left side, as in cbind(successes, failures) ~ x.",
    **dict.fromkeys(
        ["ordered", "as.ordered", "relevel"],
        "is not available. Set the order of the levels in the data, as with pandas.Categorical.",
    ),
    "interaction": "is not available. Write a:b or s(a, b, bs='re'); for by=, add a column.",
    "t2": "is not available. Write te().",
    "C": "is not available. Write factor().",
}


def column_variable(name: str) -> Variable:
    return Variable(name, Expression("name", name))


class Scope:
    """The columns that a formula may use. With `names=None`, any name passes for a column."""

    def __init__(self, names: Sequence[str] | None) -> None:
        self.names = names
        self._known = set(names or ())
        self._by_text: dict[str, Variable] = {}

    def variable(self, node: Expression) -> Variable:
        if node.kind == "call" and node.word in _ROLES:
            inner = self._plain(arguments(node, ("x",))[0])
            variable = Variable(deparse(node), inner.expression, _ROLES[node.word])
        else:
            variable = self._plain(node)
        if self._by_text.setdefault(variable.text, variable) != variable:
            raise ValueError(
                f"{variable.text!r} stands for two different variables. Rename the column."
            )
        return variable

    def _plain(self, node: Expression) -> Variable:
        if node.kind == "number" and node.number.is_integer():
            return self._position(int(node.number))
        if node.kind == "string":
            raise ValueError(f"{deparse(node)} is a string. For a column, write `{node.word}`.")
        expression = self.resolve(node)
        text = node.word if node.kind == "name" else deparse(node)
        uses = set(expression.uses())
        if not uses:
            raise ValueError(
                f"{text} uses no column. Inside arithmetic a number is just a number, so name the "
                "column; an array's columns are named `0`, `1` and so on, in backticks."
            )
        if both := [name for name, as_text in uses if as_text and (name, False) in uses]:
            raise ValueError(f"{text} uses {min(both)!r} as text and as a number. Choose one.")
        return Variable(text, expression)

    def _position(self, position: int) -> Variable:
        if self.names is None:
            return column_variable(str(position))
        if position >= len(self.names):
            raise ValueError(
                f"There is no column at position {position}: the data has {len(self.names)}, "
                "counted from 0. An option needs its name, as in k=10."
            )
        return Variable(str(position), Expression("name", self.names[position]))

    def resolve(self, node: Expression) -> Expression:
        """The tree that `evaluate` takes: names are columns, and arguments are in order."""
        if node.kind == "number":
            return node
        if node.kind == "name":
            return self._name(node)
        if node.kind == "string":
            raise ValueError(
                f"The string {deparse(node)} can only be compared with a column, by ==, != or %in%."
            )
        if node.kind == "call":
            return self._call(node)
        if node.tags in (("==",), ("!=",)):
            return replace(node, operands=self._compared(node.operands))
        if node.tags.count("%in%") == 1 and node.tags[-1] == "%in%":
            return self._membership(node)
        if node.word == "~" or not OPERATORS.keys() >= set(node.tags):
            raise ValueError(
                f"{deparse(node)} is not arithmetic on columns: '~' follows the response, ':' "
                "goes between terms, and an operand of %in% may need parentheses."
            )
        return replace(node, operands=tuple(map(self.resolve, node.operands)))

    def _name(self, node: Expression) -> Expression:
        if self.names is None or node.word in self._known:
            return node
        if node.word in CONSTANTS:
            return Expression("number", repr(CONSTANTS[node.word]))
        raise ValueError(
            f"The data has no column {node.word!r}. {suggestion(node.word, self.names)}"
        )

    def _membership(self, node: Expression) -> Expression:
        *first, right = node.operands
        # In `day %% 7 %in% c(0, 6)`, the chain starts with the left operand's own operators.
        left = Expression("chain", "", tuple(first), node.tags[:-1]) if first[1:] else first[0]
        members = right.operands if (right.kind, right.word) == ("call", "c") else (right,)
        operands = self._compared((left, *members))
        if not members or (self.names and any(member.columns for member in operands[1:])):
            raise ValueError(f"In {deparse(node)}, %in% needs values such as c(1, 2) after it.")
        return Expression("chain", "", operands, ("%in%",))

    def _compared(self, operands: tuple[Expression, ...]) -> tuple[Expression, ...]:
        """One column and strings, or else numbers throughout."""
        others = [operand for operand in operands if operand.kind != "string"]
        if len(others) == 1 and self.resolve(others[0]).column is not None:
            return operands
        return tuple(map(self.resolve, operands))

    def _call(self, node: Expression) -> Expression:
        if node.word in _REMEDIES:
            raise ValueError(f"In {deparse(node)}, {node.word}() {_REMEDIES[node.word]}")
        if node.word not in FUNCTIONS:
            offer = suggestion(node.word, ["s", "te", "ti", "offset", *_ROLES, *FUNCTIONS])
            raise ValueError(f"A formula has no function {node.word!r}. {offer}")
        function = FUNCTIONS[node.word]
        given = arguments(node, function.parameters, function.required)
        return Expression("call", node.word, tuple(map(self.resolve, given)), ("",) * len(given))


def split_arguments(
    call: Expression, allowed: Sequence[str]
) -> tuple[list[Expression], dict[str, Expression]]:
    """A call's unnamed arguments, and its named ones."""
    unnamed = []
    named: dict[str, Expression] = {}
    for tag, operand in zip(call.tags, call.operands, strict=True):
        if not tag:
            unnamed.append(operand)
        elif tag not in allowed:
            offer = suggestion(tag, allowed) if allowed else "It takes no named arguments."
            raise ValueError(f"In {deparse(call)}, {call.word}() has no argument {tag!r}. {offer}")
        elif tag in named:
            raise ValueError(f"{deparse(call)} gives {tag!r} twice. Remove one.")
        else:
            named[tag] = operand
    return unnamed, named


def arguments(call: Expression, parameters: Sequence[str], required: int = 1) -> list[Expression]:
    """A call's arguments in the order of its parameters. Without parameters, any number go."""
    unnamed, named = split_arguments(call, parameters)
    free = [name for name in parameters if name not in named]
    named.update(zip(free, unnamed, strict=False))
    given = [named[name] for name in parameters if name in named] if parameters else unnamed
    if not required <= len(given) == len(call.operands) or set(parameters[:required]) - set(named):
        raise ValueError(
            f"{deparse(call)} has the wrong arguments. "
            f"Write {call.word}({', '.join(parameters) or 'a, b'})."
        )
    return given
