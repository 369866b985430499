"""Expand the right side of a formula into terms, as R's `terms` does."""

from collections.abc import Collection, Iterable

from batten.common import warn
from batten.formula.expression import Expression
from batten.formula.smooth import KINDS, read_smooth
from batten.formula.syntax import deparse
from batten.formula.terms import Parametric, Predictor, Smooth, Variable
from batten.formula.variables import Scope, arguments

MAX_TERMS = 5_000
MAX_ORDER = 20
# Products that keep merging into the same few terms would pass MAX_TERMS, however long they took.
MAX_PRODUCTS = 500_000

# An ordered set of terms. A term is a set of variables, numbered as they first appear.
_Terms = dict[frozenset[int], None]
_DOT = Expression("name", ".")


def expand(right: Expression, scope: Scope, reserved: Collection[str]) -> Predictor:
    """`reserved` are the columns that `.` must leave out."""
    walk = _Expansion(scope)
    terms = sorted(walk.terms(right), key=len)
    _check_count(len(terms) + len(walk.smooths))
    check_distinct(walk.smooths)
    variables = list(walk.numbers)
    parametric = [Parametric(tuple(variables[i] for i in sorted(term))) for term in terms]
    undecided = []
    if walk.has_dot:
        used = [v for term in parametric for v in term.variables] + walk.offsets
        used += [v for smooth in walk.smooths for v in (*smooth.variables, smooth.by) if v]
        taken = {name for variable in used for name in variable.expression.columns}
        removed = {
            variables[min(term)].expression.column for term in walk.removed if len(term) == 1
        }
        left_out = {*reserved, *taken, *removed}
        free = [name for name in scope.names or () if name not in left_out]
        _check_count(len(terms) + len(walk.smooths) + len(free))
        undecided = [scope.variable(Expression("name", name)) for name in free]
    offsets = tuple(dict.fromkeys(walk.offsets))
    return Predictor(
        tuple(parametric), tuple(walk.smooths), offsets, walk.intercept, tuple(undecided)
    )


def check_distinct(smooths: Iterable[Smooth]) -> None:
    seen = set()
    for smooth in smooths:
        by = f",by={smooth.by.text}" if smooth.by else ""
        label = f"{smooth.kind}({','.join(variable.text for variable in smooth.variables)}{by})"
        if label in seen:
            raise ValueError(
                f"The formula has {label} twice. Remove one, or tell them apart by writing I(x) "
                "for x in the second."
            )
        seen.add(label)


def _check_count(terms: int) -> None:
    if terms > MAX_TERMS:
        raise ValueError(f"The formula expands to more than {MAX_TERMS:,} terms. Use fewer.")


class _Expansion:
    """A walk that returns parametric terms, and sets aside all that can only be added."""

    def __init__(self, scope: Scope) -> None:
        self.scope = scope
        self.numbers: dict[Variable, int] = {}
        self.smooths: list[Smooth] = []
        self.offsets: list[Variable] = []
        self.removed: _Terms = {}
        self.intercept = True
        self.has_dot = False
        self.products = 0

    def terms(self, node: Expression, negated: bool = False, within: str = "+") -> _Terms:
        """`negated` counts minus signs, for the intercept. `within` is "+", "-" or ":"."""
        operators = set(node.tags) if node.kind == "chain" else set()
        if node.kind == "group":
            return self.terms(node.operands[0], negated, within)
        if node.kind == "prefix" and node.word in ("+", "-"):
            return self._sum([node.word], node.operands, negated, within)
        if operators & {"+", "-"}:
            return self._sum(["+", *node.tags], node.operands, negated, within)
        if operators & {"*", "/", ":"} or operators == {"%in%"}:
            return self._product(node, negated)
        if "^" in operators:
            return self._power(node, negated)
        if "|" in operators:
            raise ValueError(
                f"{deparse(node)} is not a term. Write s(g, bs='re') for a random intercept, "
                "s(g, x, bs='re') for a random slope, or I(a | b) for a condition."
            )
        if node.kind == "number":
            self._set_intercept(node, negated)
        elif node == _DOT or (node.kind == "call" and node.word in (*KINDS, "offset")):
            self._set_aside(node, within)
        else:
            number = self.numbers.setdefault(self.scope.variable(node), len(self.numbers))
            return {frozenset([number]): None}
        return {}

    def _set_intercept(self, node: Expression, negated: bool) -> None:
        if node.number not in (0, 1):
            raise ValueError(
                f"The number {deparse(node)} is not a term. Put arithmetic inside I(), as in "
                "I(2 * x), and a column's position inside s(), l() or f()."
            )
        self.intercept = bool(node.number) != negated

    def _set_aside(self, node: Expression, within: str) -> None:
        if within == ":":
            remedy = "Write s(x, by=g) or te(x, z)" if node.word in KINDS else "Add it with '+'"
            raise ValueError(f"{deparse(node)} cannot be part of an interaction. {remedy}.")
        if within == "-":
            remedy = "Write offset(-x)" if node.word == "offset" else "Leave it out"
            raise ValueError(f"{deparse(node)} cannot be subtracted. {remedy}.")
        if node == _DOT:
            self.has_dot = True
        elif node.word == "offset":
            self.offsets.append(self.scope.variable(arguments(node, ("object",))[0]))
        else:
            self.smooths.append(read_smooth(node, self.scope))

    def _sum(
        self, signs: list[str], operands: Iterable[Expression], negated: bool, within: str
    ) -> _Terms:
        total: _Terms = {}
        for sign, operand in zip(signs, operands, strict=True):
            terms = self.terms(operand, negated != (sign == "-"), sign if within == "+" else within)
            if sign == "+":
                total |= terms
                _check_count(len(total))
            else:
                self.removed |= terms
                for term in terms:
                    total.pop(term, None)
        return total

    def _factor(self, node: Expression, negated: bool) -> _Terms:
        if not (terms := self.terms(node, negated, within=":")):
            raise ValueError(
                f"{deparse(node)} has no variable to interact with. Put arithmetic inside I(), as "
                "in I(1 / x), and a column's position inside l() or f()."
            )
        return terms

    def _product(self, node: Expression, negated: bool) -> _Terms:
        left = self._factor(node.operands[0], negated)
        for operator, operand in zip(node.tags, node.operands[1:], strict=True):
            right = self._factor(operand, negated)
            self._spend(len(left) * len(right))
            if operator == ":":
                left = _cross(left, right)
            elif operator == "*":
                left = left | right | _cross(left, right)
            elif operator == "/":
                left = left | _cross(_joined(left), right)
            else:
                left = _cross(left, _joined(right))
        return left

    def _power(self, node: Expression, negated: bool) -> _Terms:
        (base, power), text = node.operands, deparse(node)
        if power.kind != "number" or not power.number.is_integer() or power.number < 1:
            raise ValueError(
                f"In {text}, '^' crosses terms and needs a whole number. "
                f"For arithmetic, write I({text})."
            )
        result = terms = self._factor(base, negated)
        if len(terms) == 1:
            warn(f"{text} means just {deparse(base)}. For a power, write I({text}).")
        for _ in range(min(int(power.number), len(terms)) - 1):
            self._spend(len(terms) * len(result))
            result = _cross(terms, result)
        return result

    def _spend(self, products: int) -> None:
        self.products += products
        if self.products > MAX_PRODUCTS:
            raise ValueError(
                f"Expanding the formula takes more than {MAX_PRODUCTS:,} products of terms. "
                "Use fewer interactions."
            )


def _cross(left: _Terms, right: _Terms) -> _Terms:
    products: _Terms = {}
    for first in left:
        for second in right:
            if len(term := first | second) > MAX_ORDER:
                raise ValueError(f"An interaction has more than {MAX_ORDER} variables. Use fewer.")
            products[term] = None
        _check_count(len(products))
    return products


def _joined(terms: _Terms) -> _Terms:
    """The one interaction of all their variables."""
    return {frozenset(number for term in terms for number in term): None}
