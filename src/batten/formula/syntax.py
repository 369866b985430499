"""R's expression grammar: text to a tree, and a tree back to the text that R would print."""

import json
import math
import re
from typing import NoReturn

import numpy as np

from batten.formula.expression import COMPARISONS, Expression

MAX_NESTING = 50

_LETTER = r"[A-Za-z_]|[^\x00-\x7f\s]"
_NAME = re.compile(rf"(?:{_LETTER}|\.(?![0-9]))(?:[\w.]+|{_LETTER})*+")
_TOKEN = re.compile(
    rf"""(?:\s|\#.*)*+(?:
        (?P<name>{_NAME.pattern})
      | (?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?L?)
      | (?P<quoted>(?P<quote>['"`])(?s:\\.|(?!(?P=quote)).)*+(?P=quote))
      | (?P<symbol>\*\*|[<>=!]=|%(?:in|/)?%|.|\Z)
    )""",
    re.VERBOSE,
)
_RESERVED = {"if", "else", "repeat", "while", "function", "for", "in", "next", "break"}
_PRECEDENCE = {
    "~": 1,
    "|": 2,
    "&": 3,
    **dict.fromkeys(COMPARISONS, 5),
    **dict.fromkeys(["+", "-"], 6),
    **dict.fromkeys(["*", "/"], 7),
    **dict.fromkeys(["%%", "%/%", "%in%"], 8),
    ":": 9,
    "^": 11,
}
_PREFIX_PRECEDENCE = {"~": 1, "!": 4, "+": 10, "-": 10}
_UNSPACED = {"/", "^", ":", "%%", "%/%"}
_TOO_DEEP = f"The formula is nested more than {MAX_NESTING} deep. Compute part of it as a column."


def read(text: str) -> Expression:
    parser = _Parser(text)
    tree = parser.expression(above=0, depth=0)
    parser.expect("", "an operator such as '+'")
    # A left operand sinks deeper without the parser recursing, so measure the finished tree too.
    level = [tree]
    for _ in range(MAX_NESTING + 1):
        if not (level := [operand for node in level for operand in node.operands]):
            return tree
    raise ValueError(_TOO_DEEP)


class _Parser:
    """Precedence climbing, with one token of lookahead."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.tokens = _TOKEN.finditer(text)
        self.advance()

    def advance(self) -> None:
        self.token = next(self.tokens)
        symbol = self.token["symbol"]  # "" at the end of the text
        self.symbol: str = "operand" if symbol is None else "^" if symbol == "**" else symbol

    def accept(self, symbol: str) -> bool:
        found = self.symbol == symbol
        if found and symbol:
            self.advance()
        return found

    def expect(self, symbol: str, wanted: str) -> None:
        if not self.accept(symbol):
            self.fail(wanted)

    def expression(self, above: int, depth: int) -> Expression:
        """Read on while the operators bind more tightly than `above`."""
        if depth > MAX_NESTING:
            raise ValueError(_TOO_DEEP)
        left = self.operand(depth + 1)
        while (precedence := _PRECEDENCE.get(self.symbol, 0)) > above:
            operands = [left]
            operators: list[str] = []
            while _PRECEDENCE.get(operator := self.symbol) == precedence:
                if operators and operator in COMPARISONS:
                    self.fail("'&' between two comparisons")
                self.advance()
                operators.append(operator)
                binds = precedence - 1 if operator == "^" else precedence  # 2^3^2 is 2^(3^2)
                operands.append(self.expression(binds, depth + 1))
            left = Expression("chain", "", tuple(operands), tuple(operators))
        return left

    def operand(self, depth: int) -> Expression:
        token, symbol = self.token, self.symbol
        if symbol not in ("operand", "(", "[", *_PREFIX_PRECEDENCE):
            self.fail(
                "a closing quote to match" if symbol in ("'", '"', "`") else "a term or value"
            )
        self.advance()
        if name := token["name"]:
            return self.call(name, ")", depth) if self.accept("(") else Expression("name", name)
        if digits := token["number"]:
            value = float(digits.removesuffix("L"))
            return Expression("number", repr(value) + "L" * digits.endswith("L"))
        if text := token["quoted"]:
            word = re.sub(r"""\\([\\'"`])""", r"\1", text[1:-1])
            return Expression("name" if text[0] == "`" else "string", word)
        if symbol == "[":
            return self.call("c", "]", depth)
        if symbol == "(":
            inner = self.expression(0, depth)
            self.expect(")", "')'")
            return Expression("group", "", (inner,))
        return Expression("prefix", symbol, (self.expression(_PREFIX_PRECEDENCE[symbol], depth),))

    def call(self, function: str, closer: str, depth: int) -> Expression:
        operands, tags = [], []
        while not self.accept(closer):
            operand, tag = self.expression(0, depth), ""
            if operand.kind == "name" and self.accept("="):
                operand, tag = self.expression(0, depth), operand.word
            operands.append(operand)
            tags.append(tag)
            if self.symbol != closer:
                self.expect(",", f"',' or {closer!r}")
        return Expression("call", function, tuple(operands), tuple(tags))

    def fail(self, wanted: str) -> NoReturn:
        found = self.token[self.token.lastgroup or 0]
        start = self.token.end() - len(found)
        before, after = self.text[max(start - 40, 0) : start], self.text[start : start + 30]
        line = re.sub(r"\s", " ", before + after)
        raise ValueError(
            f"The formula has {repr(found[:30]) if found else 'ended'} at character {start + 1}, "
            f"where it needs {wanted}:\n    {line}\n    {' ' * len(before)}^\n"
            "A column name with spaces or signs in it goes between backticks."
        )


def quoted(name: str) -> str:
    """A column's name as a formula must write it."""
    plain = _NAME.fullmatch(name) and name[0] != "_" and name not in _RESERVED
    return name if plain else "`" + re.sub(r"[\\`]", r"\\\g<0>", name) + "`"


def deparse(node: Expression) -> str:
    """The text that R's `deparse` gives, which is how mgcv labels terms."""
    if node.kind == "name":
        return quoted(node.word)
    if node.kind == "number":
        return f"{node.number:.15g}L" if node.word.endswith("L") else _digits(node.number)
    if node.kind == "string":
        return json.dumps(node.word, ensure_ascii=False)
    parts = [deparse(operand) for operand in node.operands]
    if node.kind == "call":
        tagged = zip(node.tags, parts, strict=True)
        return f"{node.word}({', '.join(f'{tag} = {x}' if tag else x for tag, x in tagged)})"
    if node.kind == "chain":
        signs = [tag if tag in _UNSPACED else f" {tag} " for tag in node.tags]
        return "".join(sign + part for sign, part in zip(["", *signs], parts, strict=True))
    return f"({parts[0]})" if node.kind == "group" else node.word + parts[0]


def _digits(number: float) -> str:
    """Fifteen significant digits, in scientific notation only where that is shorter."""
    if math.isinf(number):
        return "Inf"
    rounded = float(f"{number:.15g}")
    fixed = np.format_float_positional(rounded, trim="-")
    return min(fixed, np.format_float_scientific(rounded, trim="-"), key=len)
