from functools import reduce

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import linprog

from batten.smooths import Request, as_margin, build_basis, shape_constraints, tensor_penalty

VALUES = np.linspace(0, 1, 80) ** 2
SIGNS = {"increasing": (1, 1), "decreasing": (1, -1), "convex": (2, 1), "concave": (2, -1)}
PAIRS = [(a, b) for a in ("increasing", "decreasing") for b in ("convex", "concave")]


def build(code, k=None, values=VALUES):
    return build_basis(code, Request("s(x)", values, k, period=1))


def test_tensor_penalty_is_the_kronecker_products():
    margins = [build("cr", 5), build("cr", values=VALUES[:2]), build("ps", 4), build("cc", 4)]
    penalty = tensor_penalty([margin.penalty for margin in margins])
    assert len(penalty.contrasts) == 5 * 2 * 4 * 3 - 2 * 2 * 2 * 1
    for weights, j in zip(penalty.weights, [0, 2, 3], strict=True):
        factors = [np.eye(margin.size) for margin in margins]
        factors[j] = margins[j].penalty.contrasts.T @ margins[j].penalty.contrasts
        actual = penalty.contrasts.T * weights @ penalty.contrasts
        assert_allclose(actual, reduce(np.kron, factors), atol=1e-9)


def test_a_product_of_lines_has_no_penalty():
    penalty = tensor_penalty([build("cr", values=VALUES[:2]).penalty] * 2)
    assert (penalty.contrasts.shape, penalty.weights.shape) == ((0, 4), (0, 0))


def test_a_margin_may_have_only_one_penalty():
    with pytest.raises(ValueError, match="several penalties"):
        tensor_penalty([build("ad").penalty, build("cr").penalty])


@pytest.mark.parametrize("code", ["tp", "ts", "ps", "bs"])
def test_margin_coefficients_are_values(code):
    margin = as_margin(code, build(code, 5), VALUES)
    assert_allclose(margin.matrix(np.linspace(0, 1, 5)), np.eye(5), atol=1e-10)


@pytest.mark.parametrize("code", ["cr", "cs", "cc", "cp"])
def test_margins_that_stay_as_they_are(code):
    basis = build(code, 5)  # cp has the same row at both ends, so it cannot be changed
    assert as_margin(code, basis, VALUES) is basis


@pytest.mark.parametrize("code", ["tp", "cr", "ps", "bs"])
@pytest.mark.parametrize("shapes", [(shape,) for shape in SIGNS] + PAIRS)
def test_shapes_hold_everywhere(code, shapes):
    basis = build(code)
    rows = shape_constraints(basis, shapes)
    for shape in shapes:
        order, sign = SIGNS[shape]
        for derivative in sign * basis.matrix(np.linspace(-0.2, 1.2, 9), order):
            least = linprog(derivative, -rows, np.zeros(len(rows)), bounds=(-1, 1)).fun
            assert least > -1e-6
    # Some coefficients are strictly inside, so no row is spurious.
    assert linprog(np.zeros(basis.size), -rows, -np.ones(len(rows)), bounds=(None, None)).success


@pytest.mark.parametrize("code", ["cr", "ps"])
def test_no_constraint_is_redundant(code):
    for shapes, count in [(["increasing"], 9), (["concave"], 8), (PAIRS[0], 9)]:
        rows = shape_constraints(build(code), shapes)
        assert len(rows) == np.linalg.matrix_rank(rows) == count


@pytest.mark.parametrize(
    ("code", "values", "shapes", "message"),
    [
        ("cc", VALUES, ["convex"], "not cyclic"),
        ("tp", np.c_[VALUES, np.sin(40 * VALUES)], ["convex"], "one variable"),
    ],
)
def test_refused_shapes(code, values, shapes, message):
    with pytest.raises(ValueError, match=message):
        shape_constraints(build(code, 8, values), shapes)
