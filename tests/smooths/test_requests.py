"""Knots, periods and refusals."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from batten.common import BattenWarning
from batten.smooths import Request, build_basis

VALUES = np.linspace(1, 9, 41)


def build(code, values=VALUES, **options):
    return build_basis(code, Request("s(x)", values, **options))


@pytest.mark.parametrize("code", ["ps", "bs", "cp", "ad"])
@pytest.mark.parametrize("count", [0, 1, 2, 5])
def test_knots_fix_an_even_basis(code, count):
    few, all_ = (
        build(code, values, knots=np.array([0, 10])) for values in (VALUES[:count], VALUES)
    )
    assert_array_equal(few.matrix(VALUES), all_.matrix(VALUES))


def test_cubic_coefficients_are_values_at_the_given_knots():
    knots = np.array([2, 2.001, 3, 7, 8])
    assert_allclose(build("cr", k=5, knots=knots).matrix(knots), np.eye(5), atol=1e-10)
    assert_allclose(build("cc", k=5, knots=knots).matrix(knots[:4]), np.eye(4), atol=1e-10)


def test_a_full_set_of_knots_is_used_as_it_is():
    knots = np.array([0, 0, 0, 0, 4, 10, 10, 10, 10])
    assert_array_equal(build("bs", knots=knots).functions.knots, knots)


def test_quantile_knots():
    splines = build("bs", VALUES**2, k=7, quantile_knots=True).functions
    assert_allclose(splines.knots[3:-3], [1, 9, 25, 49, 81])


@pytest.mark.parametrize("code", ["cc", "cp"])
def test_a_period_places_the_cycle(code):
    assert build(code, period=10).functions.lower == 0
    days = build(code, 2000.1 + np.arange(700) / 7, period=1, k=20)
    assert (days.functions.lower, days.functions.upper, days.size) == (2000.1, 2001.1, 7)


def test_two_knots_of_a_cyclic_cubic_take_in_the_values():
    with pytest.warns(BattenWarning, match="from 0 to 9"):
        assert build("cc", knots=np.array([0, 8])).functions.upper == 9


@pytest.mark.parametrize(("code", "size"), [("tp", 3), ("cr", 3), ("cc", 3)])
def test_a_tiny_k_is_raised(code, size):
    assert build(code, k=1, period=10).size == size


@pytest.mark.parametrize(
    ("code", "options", "message"),
    [
        ("crr", {}, "Did you mean 'cr'"),
        ("re", {}, "no basis 're' for a curve"),
        ("cr", {"k": 0}, "k is 0"),
        ("cr", {"values": np.eye(2)}, r"cannot take 2 variables.*te\(\)"),
        ("cr", {"k": 5, "knots": VALUES[:4]}, "4 knots were given, but k=5 needs 5"),
        ("cr", {"knots": np.array([1, 2, 2, 9])}, "knot 2 is repeated"),
        ("cr", {"knots": np.array([1, np.nan])}, "finite"),
        ("cr", {"knots": np.array([2, 9])}, "Widen the knots"),
        ("ps", {"knots": np.array([2, 9])}, "Widen the knots"),
        ("cp", {"knots": np.array([2, 9])}, "Widen the knots"),
        ("cc", {}, "Give period="),
        ("cc", {"period": -1}, "period is -1"),
        ("cc", {"period": 12, "knots": np.array([0, 10])}, "span 10 but period is 12"),
        ("ps", {"k": 3}, "needs at least 4"),
        ("ps", {"m": (-1,)}, "m is"),
        ("bs", {"m": (2, 3)}, "degree"),
        ("ad", {"k": 7}, "Raise k or lower m"),
        ("tp", {"m": (2, 0, 1)}, "Give an order"),
        ("tp", {"values": np.c_[VALUES, 2 * VALUES]}, "follows from the others"),
        ("tp", {"values": np.eye(3)}, "3 distinct points"),
    ],
)
def test_refusals(code, options, message):
    with pytest.raises(ValueError, match=rf"s\(x\).*{message}"):
        build(code, **options)
