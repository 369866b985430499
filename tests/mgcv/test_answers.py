"""Whole fits against mgcv 1.9's answers, which record.R wrote."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import batten

HERE = Path(__file__).parent
CASES = json.loads((HERE / "cases.json").read_text())
ANSWERS = json.loads((HERE / "answers.json").read_text())


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_the_fit_is_mgcvs(case, bikes):
    simulated = case["data"] == "simulated"
    data = pd.read_csv(HERE / "simulated.csv") if simulated else bikes.assign(date=bikes.day)
    model, mgcv = batten.gam(case["formula"], data, **case["options"]), ANSWERS[case["name"]]
    predicted = model.predict(data[:: len(data) // 12], type="link", se=True)
    link, se = (values.ravel(order="F") for values in predicted)

    assert model.converged
    assert list(model.edf) == mgcv["labels"]
    assert np.abs((link - mgcv["link"]) / mgcv["se"]).max() < 0.01
    np.testing.assert_allclose(se, mgcv["se"], rtol=0.005)
    np.testing.assert_allclose(list(model.edf.values()), mgcv["edf"], atol=0.02)
    np.testing.assert_allclose(model.scale, mgcv["scale"], rtol=1e-3)
    # In these, mgcv's score has another constant.
    if case["name"] not in ("quasipoisson", "multinomial", "AR(1)"):
        np.testing.assert_allclose(model.score, mgcv["score"], rtol=2e-5)
