"""What every basis of one variable promises."""

import pickle
from itertools import pairwise

import numpy as np
import pytest
from numpy.polynomial.legendre import leggauss
from numpy.testing import assert_allclose, assert_array_equal
from scipy.interpolate import BSpline, CubicSpline

from batten.smooths import Request, basis_codes, build_basis, default_size, is_cyclic

# On a binary grid, so that adding 1e9 is exact.
VALUES = np.unique(np.round(np.random.default_rng(0).beta(1, 2, 300) * 2**20) / 2**20)
# The code, m, the order of the penalty, and whether it is an integral.
CASES = [
    ("tp", (), 2, True),
    ("tp", (1,), 1, True),
    ("tp", (3,), 3, True),
    ("ts", (), 0, False),
    ("cr", (), 2, True),
    ("cs", (), 0, False),
    ("cc", (), 2, True),
    ("ps", (), 2, False),
    ("ps", (3, 2), 2, False),
    ("ps", (0, 1), 1, False),
    ("ps", (2, 0), 0, False),
    ("cp", (), 2, False),
    ("cp", (1, 3), 3, False),
    ("bs", (), 2, True),
    ("bs", (2,), 1, True),
    ("bs", (3, 3), 3, True),
    ("bs", (3, 0), 0, True),
    ("ad", (), 2, False),
]
every_case = pytest.mark.parametrize(("code", "m"), [case[:2] for case in CASES])
every_code = pytest.mark.parametrize("code", basis_codes())
integrals = pytest.mark.parametrize(("code", "m", "order"), [c[:3] for c in CASES if c[3]])


def build(code, m=(), values=VALUES, period=1.0, **options):
    return build_basis(code, Request("s(x)", values, m=m, period=period, **options))


def matrix(penalty):
    return penalty.contrasts.T * penalty.weights.sum(axis=0) @ penalty.contrasts


def quadrature(basis, order):
    nodes, weights = leggauss(6)
    total = 0
    for left, right in pairwise(basis.functions.pieces.origins[1:]):
        rows = basis.matrix(left + (right - left) * (nodes + 1) / 2, order)
        total += (right - left) / 2 * rows.T * weights @ rows
    return total


def test_the_suite_covers_every_basis():
    assert {case[0] for case in CASES} == set(basis_codes())


@every_code
def test_default_size(code):
    assert build(code).size == default_size(code, 1) - (code == "cc")


@every_case
def test_pieces_are_the_b_splines(code, m):
    splines = build(code, m).functions
    x = np.append(VALUES, splines.pieces.origins[:-1])
    expected = BSpline(splines.knots, np.eye(splines.size), splines.degree)(x)
    assert_allclose(splines.values(x), expected, atol=1e-12)
    assert_allclose(splines.values(x).sum(axis=1), 1)


@pytest.mark.parametrize(("code", "m", "order"), [case[:3] for case in CASES])
def test_just_the_low_polynomials_are_unpenalised(code, m, order):
    basis = build(code, m)
    free = 1 if is_cyclic(code) else order
    contrasts, weights = basis.penalty.contrasts, basis.penalty.weights
    assert np.linalg.matrix_rank(contrasts) == len(contrasts) == basis.size - free
    assert weights.min() >= 0
    assert weights.sum(axis=0).min() > 0
    grid = np.linspace(VALUES[0], VALUES[-1], 200)
    polynomials = np.vander(grid, free)
    coefficients = np.linalg.lstsq(basis.matrix(grid), polynomials)[0]
    assert_allclose(basis.matrix(grid) @ coefficients, polynomials, atol=1e-8)
    assert_allclose(contrasts @ coefficients, 0, atol=1e-8 * abs(contrasts).max())


@integrals
@pytest.mark.parametrize("power", [1, 3])
def test_penalty_is_the_integral(code, m, order, power):
    basis = build(code, m, VALUES**power, quantile_knots=power > 1)
    expected = quadrature(basis, order)
    sizes = np.sqrt(np.diag(expected)) + 1e-3 * np.sqrt(np.diag(expected)).max()
    assert_allclose((matrix(basis.penalty) - expected) / np.outer(sizes, sizes), 0, atol=1e-6)


@pytest.mark.parametrize("code", ["ps", "cp", "ad"])
def test_penalty_is_the_squared_differences(code):
    basis = build(code)
    beta = np.random.default_rng(1).normal(size=basis.size)
    differences = np.diff(np.append(beta, beta[:2]) if code == "cp" else beta, 2)
    assert beta @ matrix(basis.penalty) @ beta == pytest.approx(differences @ differences)


@every_case
@pytest.mark.parametrize("order", [1, 2])
def test_derivatives(code, m, order):
    basis, x, step = build(code, m), np.linspace(-0.213, 1.217, 23), 1e-7
    expected = (basis.matrix(x + step, order - 1) - basis.matrix(x - step, order - 1)) / (2 * step)
    assert_allclose(basis.matrix(x, order), expected, atol=1e-6 * (1 + abs(expected).max()))


@every_case
def test_outside_the_range(code, m):
    basis = build(code, m)
    if is_cyclic(code):
        assert_allclose(basis.matrix(VALUES - 3), basis.matrix(VALUES), atol=1e-12)
        for order in range(basis.functions.degree):
            start, end = basis.matrix(np.array([0, 1 - 1e-13]), order)
            assert_allclose(start, end, atol=1e-7)
        return
    for end, reach in [(basis.functions.lower, -50), (basis.functions.upper, 50)]:
        inside = np.array([end - 1e-13 * np.sign(reach)])
        tangent = basis.matrix(inside) + reach * basis.matrix(inside, 1)
        assert_allclose(basis.matrix(inside + reach), tangent, atol=1e-6)


@pytest.mark.parametrize(("code", "m", "order", "integral"), CASES)
@pytest.mark.parametrize(("scale", "offset"), [(1e-6, 0), (1e9, 0), (1, 1e9)])
def test_units_do_not_matter(code, m, order, integral, scale, offset):
    values = np.append(0, VALUES)
    plain = build(code, m, values)
    moved = build(code, m, values * scale + offset, period=scale)
    columns, moved_columns = plain.matrix(values), moved.matrix(values * scale + offset)
    signs = np.sign((columns * moved_columns).sum(axis=0))
    assert_allclose(moved_columns * signs, columns, atol=1e-4)
    power = 2 * order - 1 if integral else 3 if code in ("ts", "cs") else 0
    expected = matrix(plain.penalty)
    actual = matrix(moved.penalty) * np.outer(signs, signs) * scale**power
    assert_allclose(actual, expected, atol=1e-4 * expected.max())


@every_case
@pytest.mark.parametrize("count", [2, 3, 4, 5])
def test_size_shrinks_to_the_number_of_values(code, m, count):
    values = np.array([0.1, 0.3, 0.45, 0.7, 0.9])[:count]
    basis = build(code, m, values)
    assert basis.size == np.linalg.matrix_rank(basis.matrix(values)) == count
    assert (basis.penalty.weights.shape == (0, 0)) == (count == 2)


@every_code
def test_one_value_is_an_error(code):
    with pytest.raises(ValueError, match=r"s\(x\) has only one distinct value"):
        build(code, values=np.array([0.5]))


@pytest.mark.parametrize("code", ["tp", "ts", "cr", "cs"])
@pytest.mark.parametrize(
    "values",
    [np.append(VALUES, 1e9), np.unique(0.1 * np.arange(4) + 0.1 * np.arange(4)[:, None] + 0.3)],
    ids=["far outlier", "equal but for rounding"],
)
def test_very_uneven_values(code, values):
    basis = build(code, values=values)
    columns, knots = basis.matrix(values), np.unique(basis.functions.knots)
    curve = CubicSpline(knots, np.sin(3 * knots.clip(max=1)), bc_type="natural")(values)
    assert basis.size == min(10, len(np.unique(values.round(9))))
    assert_allclose(columns @ np.linalg.lstsq(columns, curve)[0], curve, atol=1e-5)


@every_code
def test_pickles(code):
    basis = build(code)
    assert_array_equal(pickle.loads(pickle.dumps(basis)).matrix(VALUES), basis.matrix(VALUES))
