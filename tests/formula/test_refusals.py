import contextlib
import re

import numpy as np
import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from batten.formula import ParametricTerm, SmoothTerm, parse

NAMES = ["y", "x", "z", "g", "age"]
MANY = [f"x{i}" for i in range(6000)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("s(agee)", "no column 'agee'. Did you mean 'age'?"),
        ("sqr(x)", "no function 'sqr'. Did you mean 'sqrt'?"),
        ("s(x, perod=3)", "no argument 'perod'. Did you mean 'period'?"),
        ("__import__('os')", "no function '__import__'"),
        ("poly(x, 2)", "Write s(x)"),
        ("s(x):g", "s(x, by=g) or te(x, z)"),
        ("x - (z - s(age))", "cannot be subtracted"),
        ("x - offset(z)", "offset(-x)"),
        (".^2", "interaction"),
        ("(1 | g)", "bs='re'"),
        ("1/x", "I(1 / x)"),
        ("2*x", "I(2 * x)"),
        ("x^0.5", "I(x^0.5)"),
        ("x + y", "both sides"),
        ("s(x) + s(x, k=5)", "s(x) twice"),
        ("s(x, x)", "each named once"),
        ("s(x, 10)", "position 10"),
        ("s(log(0))", "uses no column"),
        ("s('x')", "is a string"),
        ("log(x, 2, 3)", "log(x, base)"),
        ("log(base=x)", "log(x, base)"),
        ("I(g > 'a')", "can only be compared"),
        ("I((g == 'a') * g)", "as text and as a number"),
        ("I(x %in% z)", "needs values"),
        ("s(x, k=4, k=5)", "'k' twice"),
        ("s(x, k=4.5)", "whole number"),
        ("s(x, k=age)", "a number in place of age"),
        ("s(x, bs=cr)", "in quotes"),
        ("s(x, period=0)", "one cycle"),
        ("s(x, bs='ad', xt=list(bs='cc'))", "only bs='fs' and bs='sz'"),
        ("s(x, g, bs='fs', xt=list('cr', seed=1))", "list(bs='cr')"),
        ("s(x, by=ordered(g))", "pandas.Categorical"),
        ("s(x, fx=2)", "TRUE or FALSE"),
        ("s(x, shape='increase')", "Did you mean 'increasing'?"),
        ("s(x, shape=c('convex', 'concave'))", "both convex and concave"),
        ("te(x, z, k=c(3, 4, 5))", "each of the 2 margins"),
        ("te(x, z, d=c(2, 1))", "add up"),
        ("te(x, z, period=24)", "cyclic margin"),
        ("s(x) s(z)", "y ~ s(x) s(z)\n" + " " * 13 + "^"),
        ("s(x", "ended at character 8"),
        ("s(x, bs='cr)", "closing quote"),
        ("I(0 < x < 1)", "'&' between"),
        ("x ~ z", "comes once"),
    ],
)
def test_bad_terms(text, message):
    with pytest.raises(ValueError, match=re.escape(message)):
        parse(f"y ~ {text}", NAMES, has_y=False)


@pytest.mark.parametrize(
    ("formula", "has_y", "message"),
    [
        ("y ~ x", True, "given twice"),
        ("~ x", False, "no response"),
        ([SmoothTerm(0)], False, "no response"),
        (["y ~ x", "z ~ x"], False, "Only the first"),
        ("cbind(y) ~ x", False, "successes, failures"),
        ([], True, "has 0 formulas"),
        ([SmoothTerm(0), SmoothTerm(0, "cr")], True, "twice"),
    ],
)
def test_bad_sides(formula, has_y, message):
    with pytest.raises(ValueError, match=message):
        parse(formula, NAMES, has_y=has_y)


def test_one_text_cannot_name_two_variables():
    with pytest.raises(ValueError, match="two different variables"):
        parse("s(1) + .", ["1", "2"], has_y=True)


@pytest.mark.parametrize("formula", [None, 3, b"x", ["x", ParametricTerm(0)]])
def test_wrong_types(formula):
    with pytest.raises(TypeError, match="A formula is text"):
        parse(formula, NAMES, has_y=True)


@pytest.mark.parametrize(
    "field",
    [
        {"variable": -1},
        {"by": 1.5},
        {"n_basis": 2},
        {"penalty_order": 3, "basis_type": "cubic"},
        {"lambda_": np.nan},
        {"knot_method": "even"},
    ],
)
def test_bad_term_objects(field):
    with pytest.raises(ValueError, match=next(iter(field))):
        SmoothTerm(**{"variable": 0, **field})


PAST_LIMITS = {
    "characters": "x0 + " * 30_000 + "x0",
    "nested more": "(" * 9000 + "x0" + ")" * 9000,
    "50 deep": "(" * 20 + "x0" + ":x1*x2+x3)" * 20,
    "5,000 terms": "*".join(MANY[:40]),
    "expands": ".",
    "20 variables": ":".join(MANY[:30]),
    "products": f"({'+'.join(MANY[:1000])})^2",
    "formulas": ["x0"] * 101,
}


@pytest.mark.parametrize("message", PAST_LIMITS)
def test_limits(message):
    with pytest.raises(ValueError, match=message):
        parse(PAST_LIMITS[message], MANY, has_y=True)


LEAVES = ["x", "z", "g", "0", "1", "2", "1e999", "'cc'", "NA", "T", ".", "`x`", "c()"]
OPERATORS = ["+", "-", "*", "/", ":", "^", "%in%", "%%", "==", "<", "&", "|", "~"]
CALLS = [
    "s",
    "te",
    "ti",
    "I",
    "log",
    "round",
    "pmin",
    "ifelse",
    "c",
    "list",
    "f",
    "offset",
    "",
    "-",
]
TAGS = ["", "", "", "k=", "bs=", "m=", "by=", "sp=", "id=", "xt=", "d=", "period=", "shape=", "x="]


def compound(inner):
    argument = st.tuples(st.sampled_from(TAGS), inner).map("".join)
    calls = st.builds(
        "{}({})".format, st.sampled_from(CALLS), st.lists(argument, max_size=3).map(",".join)
    )
    return calls | st.tuples(inner, st.sampled_from(OPERATORS), inner).map(" ".join)


GRAMMATICAL = st.recursive(st.sampled_from(LEAVES), compound, max_leaves=6)
TEXTS = st.one_of(
    st.text(),
    st.lists(st.sampled_from([*LEAVES, *OPERATORS, *CALLS, *TAGS, *"()[],'`\\#\n"])).map("".join),
    GRAMMATICAL,
    GRAMMATICAL.map("I(x + {})".format),
    st.builds("te(x, z, {}{})".format, st.sampled_from(TAGS), GRAMMATICAL),
)


@pytest.mark.filterwarnings("ignore:.*means just")
@seed(1)
@settings(max_examples=600, deadline=None, database=None)
@given(TEXTS, st.sampled_from([NAMES, None]))
def test_any_text_gives_usable_terms_or_a_value_error(text, names):
    predictors = ()
    with contextlib.suppress(ValueError):
        predictors = parse(text, names, has_y=True).predictors
    for predictor in predictors if names else ():
        for term in (*predictor.parametric, *predictor.smooths):
            for expression in (variable.expression for variable in term.variables):
                values = {name: np.array([-1, 0, np.nan]) for name in expression.columns}
                values |= {name: np.array(["a", "cc", ""]) for name in expression.text_columns}
                result = expression.evaluate(values)
                assert result.shape == (3,)
                assert result.dtype in (float, bool)
