"""The shortcuts that thin plates take, against the definition."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.linalg import null_space

from batten.smooths import Request, build_basis, default_size


def projection(columns, y):
    return columns @ np.linalg.lstsq(columns, y)[0]


@pytest.mark.parametrize("shape", ["even", "skewed", "clustered", "outlier"])
def test_curve_fits_as_the_full_eigenbasis_does(shape):
    rng = np.random.default_rng(0)
    samples = {
        "even": rng.random(400),
        "skewed": rng.lognormal(0, 1.5, 400),
        "clustered": rng.normal(rng.choice([0, 1, 5], 400), 0.05),
        "outlier": np.append(rng.random(399), 30),
    }
    x = np.sort(samples[shape])
    eigenvalues, vectors = np.linalg.eigh(abs(x[:, None] - x) ** 3)
    kept = np.argsort(abs(eigenvalues))[-10:]
    line = np.vander(x, 2)
    wiggles = vectors[:, kept] * eigenvalues[kept] @ null_space(line.T @ vectors[:, kept])
    exact = np.linalg.qr(np.c_[line, wiggles]).Q
    y = np.sin(np.linspace(0, 7, 400)) + 0.3 * rng.normal(size=400)
    ours = projection(build_basis("tp", Request("s(x)", x)).matrix(x), y)
    standard_errors = 0.3 * np.linalg.norm(exact, axis=1)
    assert max(abs(ours - projection(exact, y)) / standard_errors) < 0.01


@pytest.mark.parametrize("shape", [(50_000,), (5000, 2), (5000, 3)])
def test_many_values_fit_as_well_as_an_exact_basis_on_some(shape):
    points = np.unique(np.random.default_rng(0).random(shape), axis=0)
    basis = build_basis("tp", Request("s()", points))
    columns, table = basis.matrix(points), points.reshape(len(points), -1)
    assert basis.size == default_size("tp", table.shape[1])
    assert_allclose((columns**2).mean(axis=0), 1, atol=0.1)
    truth = np.sin(3 * table).prod(axis=1)
    some = points[:: -(-len(points) // 2000)]  # as many as mgcv would take
    exact = build_basis("tp", Request("s()", some)).matrix(points)
    error, exact_error = (np.std(projection(c, truth) - truth) for c in (columns, exact))
    assert error < 1.1 * exact_error


def test_surface_is_isotropic():
    points = np.random.default_rng(0).random((300, 2)) * [1, 3]
    turned = points @ np.array([[0.6, 0.8], [-0.8, 0.6]]) + 1e6
    fits = []
    for x in points, turned:
        basis = build_basis("tp", Request("s(x,z)", np.unique(x, axis=0)))
        stacked = np.vstack([basis.matrix(x), 0.1 * basis.penalty.contrasts])
        fits.append(projection(stacked, np.append(np.sin(4 * points[:, 0]), np.zeros(27)))[:300])
    assert_allclose(*fits, atol=1e-6)


def test_the_gram_matrix_is_that_of_the_values():
    x = np.sort(np.random.default_rng(0).lognormal(size=300))
    splines = build_basis("cr", Request("s(x)", x[20:-20], k=30)).functions
    np.testing.assert_allclose(splines.gram(x), splines.values(x).T @ splines.values(x), atol=1e-9)
