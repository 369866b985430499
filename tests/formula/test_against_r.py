"""Random formulas and expressions, against what R made of them (see record.R)."""

import json
from pathlib import Path

import numpy as np
import pytest

from batten.formula import parse

RECORDED = json.loads(Path(__file__).with_name("recorded.json").read_text())
DATA = {"a": np.array([-2.5, 0, 0.15, 3, np.nan]), "b": np.array([2, 0.5, -1, 1000, 1])}


@pytest.mark.filterwarnings("ignore:.*means just")
@pytest.mark.parametrize(("text", "labels", "intercept"), RECORDED["expansions"])
def test_terms_are_those_of_r(text, labels, intercept):
    (predictor,) = parse(text, list("abcde"), has_y=True).predictors
    assert [term.label for term in predictor.parametric] == labels
    assert predictor.intercept == intercept


@pytest.mark.parametrize(("text", "printed", "expected"), RECORDED["values"])
def test_text_and_values_are_those_of_r(text, printed, expected):
    (variable,) = parse(f"{text} ~ 1", list(DATA), has_y=False).response
    assert variable.text == printed
    values = variable.expression.evaluate(DATA)
    if values.dtype == bool:
        expected = np.nan_to_num(expected)
    np.testing.assert_allclose(values, expected, rtol=1e-12)
