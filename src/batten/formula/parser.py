"""From what the user wrote to a `Formula`: the sides of `~`, and one predictor for each text."""

from collections.abc import Iterable, Iterator, Sequence

from batten.formula.algebra import expand
from batten.formula.expression import Expression
from batten.formula.objects import TermObject, from_objects
from batten.formula.syntax import deparse, read
from batten.formula.terms import Formula, Variable
from batten.formula.variables import CONSTANTS, Scope, arguments

MAX_LENGTH = 100_000
MAX_PREDICTORS = 100


def parse(
    formula: str | Sequence[str] | Sequence[TermObject],
    names: Sequence[str] | None,
    *,
    has_y: bool,
    reserved: Iterable[str] = (),
) -> Formula:
    """Read a text, a text for each linear predictor, or term objects.

    `names` are the data's columns in order; None checks only the syntax. `has_y` says that the
    response is given apart. `reserved` are columns with another use, which `.` leaves out.
    """
    scope = Scope(names)
    items = list(formula) if isinstance(formula, list | tuple) else [formula]
    texts = tuple(item for item in items if isinstance(item, str))
    objects = [item for item in items if isinstance(item, TermObject)]
    if len(items) not in (len(texts), len(objects)):
        raise TypeError(
            "A formula is text, a list of texts, or a list of SmoothTerm and ParametricTerm, "
            f"not {formula!r:.80}."
        )
    if objects:
        if not has_y:
            raise ValueError("A list of terms names no response. Give it as y=.")
        return from_objects(objects, scope)

    if (length := sum(map(len, texts))) > MAX_LENGTH:
        raise ValueError(
            f"The formula has {length:,} characters, and the limit is {MAX_LENGTH:,}. "
            "Write `.` for all the other columns."
        )
    trees = [tree for text in texts for tree in _unlisted(read(text))]
    if not 1 <= len(trees) <= MAX_PREDICTORS:
        raise ValueError(
            f"The list has {len(trees):,} formulas. Give from 1 to {MAX_PREDICTORS:,}, "
            "one for each linear predictor."
        )
    lefts, rights = zip(*map(_sides, trees), strict=True)
    if any(left not in (None, lefts[0]) for left in lefts):
        raise ValueError("Only the first formula names a response. Start the others with '~'.")
    response = _response(lefts[0], scope, has_y)
    taken = {*reserved, *(name for variable in response for name in variable.expression.columns)}
    predictors = tuple(expand(right, scope, taken) for right in rights)
    if any(term.variables == response for term in predictors[0].parametric):
        raise ValueError(f"The response {response[0].text} is on both sides of '~'. Remove one.")
    return Formula(response, predictors, formula if isinstance(formula, str) else texts)


def mentioned(formula: object) -> Iterator[str]:
    """The names that a formula's texts use, before there is data to check them against."""
    items = formula if isinstance(formula, list | tuple) else [formula]
    texts = [item for item in items if isinstance(item, str) and len(item) <= MAX_LENGTH]
    return (name for text in texts for name in read(text).columns if name not in CONSTANTS)


def _unlisted(tree: Expression) -> Sequence[Expression]:
    """mgcv writes several predictors as `list(y ~ s(x), ~ s(z))`."""
    return tree.operands if (tree.kind, tree.word) == ("call", "list") else [tree]


def _sides(tree: Expression) -> tuple[Expression | None, Expression]:
    if tree.tags.count("~") > 1:
        raise ValueError("'~' comes once in a formula. For several predictors, give a list.")
    if (tree.kind, tree.tags) == ("chain", ("~",)):
        return tree.operands[0], tree.operands[1]
    return None, tree.operands[0] if (tree.kind, tree.word) == ("prefix", "~") else tree


def _response(left: Expression | None, scope: Scope, has_y: bool) -> tuple[Variable, ...]:
    if left is None:
        if not has_y:
            raise ValueError("The formula names no response. Write 'y ~ s(x)', or give y=.")
        return ()
    if has_y:
        raise ValueError(
            f"The response is given twice: as y=, and as {deparse(left)} before '~'. Remove one."
        )
    if (left.kind, left.word) == ("call", "cbind"):
        # In R, names here only label the two columns.
        unnamed = Expression("call", "cbind", left.operands, ("",) * len(left.operands))
        return tuple(map(scope.variable, arguments(unnamed, ("successes", "failures"), 2)))
    return (scope.variable(left),)
