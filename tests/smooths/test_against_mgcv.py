"""Columns and penalties against those that mgcv's smoothCon gave (record_mgcv.R)."""

import json
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

from batten.smooths import Request, as_margin, build_basis, tensor_penalty

RECORDED = json.loads(Path(__file__).with_name("mgcv.json").read_text())
DATA = np.array(RECORDED["data"])
X, Z = DATA[:, 0], DATA[:, 1]
CYCLE = np.array([0.0, 1.0])


def matrices(penalty):
    return np.einsum("ji,ia,ib->jab", penalty.weights, penalty.contrasts, penalty.contrasts)


def build(code, x, **options):
    return build_basis(code, Request("s(x)", np.unique(x, axis=0), **options))


@pytest.mark.parametrize(
    ("name", "x", "options", "tolerance"),
    [
        ("tp", X, {"k": 7}, 1e-3),
        ("ts", X, {"k": 7}, 1e-3),
        ("tp_m3", X, {"k": 7, "m": (3,)}, 1e-3),
        ("tp_surface", DATA[:, :2], {"k": 8}, 1e-7),
        ("tp_volume", DATA, {"k": 12}, 1e-7),
        ("cr", X, {"k": 6}, 1e-7),
        ("cc", X, {"k": 6, "knots": CYCLE}, 1e-7),
        ("ps", X, {"k": 7, "m": (3, 1)}, 1e-7),
        ("ps_no_degree", X, {"k": 7, "m": (None, 1)}, 1e-7),
        ("ps_no_order", X, {"k": 7, "m": (3, None)}, 1e-7),
        ("bs_no_degree", X, {"k": 6, "m": (None, 1)}, 1e-7),
        ("bs_no_order", X, {"k": 6, "m": (4, None)}, 1e-7),
        ("cp", X, {"k": 6, "knots": CYCLE}, 1e-7),
        ("bs", X, {"k": 6}, 1e-7),
        ("bs_margins", X, {"k": 7, "knots": np.array([-0.5, 0.1, 0.6, 1.2])}, 1e-7),
        ("ad", X, {"k": 9, "m": (4,)}, 1e-7),
    ],
)
def test_columns_and_penalties(name, x, options, tolerance):
    basis = build(name[:2], x, **options)
    columns, penalties = np.array(RECORDED[name]["X"]), np.array(RECORDED[name]["S"])
    ours = basis.matrix(x[:12])
    signs = np.where((ours * columns).sum(axis=0) < 0, -1, 1)  # an eigenvector's is arbitrary
    assert_allclose(ours * signs, columns, atol=tolerance)
    assert_allclose(
        matrices(basis.penalty) * np.outer(signs, signs),
        penalties,
        atol=tolerance * penalties.max(),
    )


@pytest.mark.parametrize(
    ("name", "x", "k"), [("tp_wiggles", X, 7), ("tp_surface_wiggles", DATA[:, :2], 8)]
)
def test_thin_plate_without_its_null_space_once_centred(name, x, k):
    columns = build("tp", x, k=k, m=(2, 0)).matrix(x)
    centred = (columns - columns.mean(axis=0))[:12]
    assert_allclose(abs(centred[:, :-1]), np.abs(RECORDED[name]["X"]), atol=1e-3)
    assert_allclose(centred[:, -1], 0, atol=1e-9)


def test_shrinking_cubic_has_the_same_eigenvalues():
    ours = matrices(build("cs", X, k=6).penalty)
    assert_allclose(np.linalg.eigvalsh(ours), np.linalg.eigvalsh(RECORDED["cs"]["S"]), rtol=1e-3)


def test_thin_plate_on_given_knots_spans_the_same_functions():
    knots = np.array([0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7])
    ours = build("tp", X, k=6, knots=knots).matrix(X[:12])
    theirs = np.array(RECORDED["tp_knots"]["X"])
    assert_allclose(ours @ np.linalg.lstsq(ours, theirs)[0], theirs, atol=1e-6)


def test_tensor_product():
    first = as_margin("ps", build("ps", X, k=4), np.unique(X))
    second = as_margin("cr", build("cr", Z, k=3), np.unique(Z))
    rows = np.einsum("na,nb->nab", first.matrix(X[:12]), second.matrix(Z[:12])).reshape(12, -1)
    assert_allclose(rows, RECORDED["te"]["X"], atol=1e-7)
    penalties = matrices(tensor_penalty([first.penalty, second.penalty]))
    for ours, theirs in zip(penalties, np.array(RECORDED["te"]["S"]), strict=True):
        assert_allclose(ours / ours.max(), theirs / theirs.max(), atol=1e-7)
