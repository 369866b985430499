import math
import pickle
from dataclasses import replace

import numpy as np
import pytest

from batten.common import BattenWarning
from batten.formula import Margin, ParametricTerm, SmoothTerm, column_variable, parse

NAMES = ["y", "x", "z", "g", "w"]
X, Z = column_variable("x"), column_variable("z")


def right(text, names=NAMES, **options):
    return parse(text, names, has_y=True, **options).predictors[0]


def smooth(text):
    return right(text).smooths[0]


def variable(text, names=NAMES):
    return right(text, names).parametric[0].variables[0]


def texts(variables):
    return [each.text for each in variables]


def test_numbers_are_positions():
    predictor = right("s(0, by=4) + te(0, 1) + f(2) + l(3) + offset(4)")
    first, second = predictor.smooths
    factor, line = (term.variables[0] for term in predictor.parametric)
    found = [*second.variables, factor, line, first.by, *predictor.offsets]
    assert texts(found) == ["0", "1", "f(2)", "l(3)", "4", "4"]
    assert [each.expression.column for each in found] == [*NAMES, "w"]
    assert (factor.role, line.role) == ("factor", "line")


@pytest.mark.parametrize("name", ["Solar.R", ".x", "größe", "温度", "आयु", "T", "pi", "s", "_id"])
def test_plain_names(name):
    assert variable(f"\n {name} # a remark\n", [name]) == column_variable(name)


@pytest.mark.parametrize("name", ["a b", "<script>", "=1+1", 'a"b', "0", "a#b", "if"])
def test_backticks(name):
    assert variable(f"`{name}`", [name]) == column_variable(name)
    assert variable(f"log(`{name}`)", [name]).text == f"log(`{name}`)"


def test_numbers_and_strings_print_as_in_r():
    text = variable("I(x+100000+123456+0.0001+0.00012+100000L+.5+(g=='a\"b'))").text
    assert text == 'I(x + 1e+05 + 123456 + 1e-04 + 0.00012 + 100000L + 0.5 + (g == "a\\"b"))'


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("I(2 * x^2)", lambda x: 2 * x**2),
        ("I(-x^2)", lambda x: -(x**2)),
        ("I(2^x^2)", lambda x: 2 ** (x**2)),
        (
            "I(sin(2*pi*x) + cos(x) + tan(x))",
            lambda x: math.sin(math.tau * x) + math.cos(x) + math.tan(x),
        ),
        ("I(exp(x) + 2*expm1(x) + tanh(x))", lambda x: 3 * math.exp(x) - 2 + math.tanh(x)),
        (
            "I(log2(x) + 2*log10(x) + log1p(x))",
            lambda x: math.log2(x) + 2 * math.log10(x) + math.log(1 + x),
        ),
        ("as.integer(-1.5 * x)", lambda x: int(-1.5 * x)),
        ("I(ceiling(x) + as.numeric(x > 1) + (x > 0))", lambda x: math.ceil(x) + (x > 1) + 1),
    ],
)
def test_arithmetic(text, expected):
    x = np.array([0.3, 1.7])
    x.flags.writeable = False
    assert variable(text).expression.evaluate({"x": x}) == pytest.approx(list(map(expected, x)))


def test_conditions_on_text():
    expression = variable("I(g %in% c('a', 'b') & x > 0 | 'c' == g)").expression
    assert (expression.columns, expression.text_columns) == (("g", "x"), ("g",))
    values = expression.evaluate({"g": np.array(list("abcd")), "x": np.array([1.0, 0, 0, 1])})
    assert values.dtype == bool
    assert values.tolist() == [True, False, True, False]


def test_left_sides():
    formula = parse("cbind(y, w - y) ~ offset(log(x)) + .", NAMES, has_y=False)
    assert texts(formula.response) == ["y", "w - y"]
    assert texts(formula.predictors[0].offsets) == ["log(x)"]
    assert texts(formula.predictors[0].undecided) == ["z", "g"]


@pytest.mark.parametrize(
    "formula",
    [["y ~ s(x)", "~ . - g"], ("y ~ s(x)", "y ~ . - f(3)"), "list(y ~ s(x), ~ . - g)"],
)
def test_several_predictors(formula):
    first, second = parse(formula, NAMES, has_y=False, reserved=["w"]).predictors
    assert first.smooths[0].variables == (X,)
    assert second.undecided == (X, Z)


def test_dot_leaves_out_used_columns():
    assert texts(right("~ . + s(x, by=g) + log(z) - y:w").undecided) == ["y", "w"]


def test_syntax_alone():
    assert right("s(7) + I(a %in% c(pi, 2)) + .", None).smooths[0].variables[0].text == "7"
    with pytest.raises(ValueError, match="'kk'"):
        right("s(a, kk=3)", None)


def test_options_of_s():
    term = smooth(
        's(x, k=12L, bs="cp", m=c(2, 1), period=2*pi, fx=T, sp=1e-3, id=1,'
        " by=factor(g), shape=['increasing', 'convex'])"
    )
    assert term.margins == (Margin((X,), "cp", 12, (2, 1), math.tau),)
    assert (term.fx, term.sp, term.id) == (True, (0.001,), "1")
    assert (term.by.role, term.shape) == ("factor", ("increasing", "convex"))
    assert smooth("s(x, z, k='auto')").margins == (Margin((X, Z), k="auto"),)
    assert smooth("s(x, k=-1, m=NA, by=NA, xt=NULL, sp=NULL, fx=False)") == smooth("s(x)")
    assert smooth("s(x, xt=list(max.knots=3000, seed=2))") == smooth("s(x)")
    assert smooth("s(x, g, bs='fs', xt=list(bs='cr'))").xt == "cr"
    assert smooth("s(x, m=c(3, NA))").margins == (Margin((X,), m=(3, None)),)


def test_options_of_tensors():
    expected = (Margin((X,), "cc", 4, (2, 1), 24), Margin((Z,), "cr", 8, (2,)))
    for period in ("24", "c(24, NA)"):
        text = f"te(x, z, k=[4, 8], bs=c('cc', 'cr'), m=list(c(2, 1), 2), period={period})"
        assert smooth(text).margins == expected
    plain = (Margin((X,), k=6, m=(2,)), Margin((Z,), k=6, m=(1,)))
    assert smooth("te(x, z, k=6, m=c(2, 1))").margins == plain
    assert smooth("ti(x, m=list(c(2, 1)))").margins == (Margin((X,), m=(2, 1), centred=True),)
    first, second = smooth("ti(x, z, w, d=c(2, 1), mc=c(0, 1))").margins
    assert (first, second.centred) == (Margin((X, Z)), True)
    assert smooth("te(x, z, sp=c(NA, 2))").sp == (-1, 2)


def test_a_power_outside_i_warns():
    with pytest.warns(BattenWarning, match=r"I\(x\^2\)"):
        assert variable("x^2") == X


def test_long_and_deep_formulas_are_plain_data():
    names = [f"x{i}" for i in range(4000)]
    total = " + ".join(names)
    assert len(right(total, names).parametric) == 4000
    ones = dict.fromkeys(names, np.ones(1))
    assert variable(f"I({total})", names).expression.evaluate(ones) == 4000
    deep = right("abs(" * 49 + "x" + ")" * 49)
    assert {pickle.loads(pickle.dumps(deep))} == {deep}


def test_term_objects():
    terms = [
        SmoothTerm(np.int64(1), n_basis=12, lambda_=3, by="g"),
        SmoothTerm("z", knot_method="uniform", penalty_order=3),
        SmoothTerm("w", "cubic"),
        ParametricTerm("g"),
    ]
    written = right(
        "s(1, bs='bs', k=12, m=c(3, 2), sp=3, by=g) + s(z, bs='ps', k=10, m=c(2, 3))"
        " + s(w, bs='cr', k=10) + g"
    )
    first, *others = written.smooths
    first = replace(first, margins=(replace(first.margins[0], quantile_knots=True),))
    assert right(terms) == replace(written, smooths=(first, *others))
