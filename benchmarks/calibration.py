"""Simulates how often intervals cover, and how often a smooth of pure noise is significant.

Usage: python benchmarks/calibration.py [REPLICATES]
"""

import sys

import numpy as np
import pandas as pd
from scipy.special import expit

import batten

ROWS = 400
FORMULA = "y ~ s(x, k=20, bs='cr') + s(noise, bs='cr')"
FAMILIES = {
    "gaussian": lambda rng, eta: rng.normal(eta, 0.5),
    "poisson": lambda rng, eta: rng.poisson(np.exp(eta)),
    "binomial": lambda rng, eta: rng.binomial(1, expit(eta)),
}


def curve(x):
    return 0.5 + 1.5 * np.sin(2 * np.pi * x)


def simulate(family, rng):
    x, noise = rng.random((2, ROWS))
    return pd.DataFrame({"x": x, "noise": noise, "y": FAMILIES[family](rng, curve(x))})


def replicate(family, rng):
    data, fresh = simulate(family, rng), simulate(family, rng)
    model = batten.gam(FORMULA, data, family=family)
    link, se = model.predict(data, type="link", se=True)
    lower, upper = model.prediction_intervals(fresh).T
    band = model.partial_dependence("s(x)", simultaneous=True)
    flat = model.partial_dependence("s(noise)")
    centred = curve(band.x) - curve(data.x).mean()
    return {
        "confidence": np.mean(abs(link - curve(data.x)) <= 1.96 * se),
        "prediction": fresh.y.between(lower, upper).mean(),
        "simultaneous": centred.between(band.lower, band.upper).all(),
        "flat band": ((flat.lower <= 0) & (flat.upper >= 0)).mean(),
        "noise rejected": model.summary().smooth_terms.p_value["s(noise)"] < 0.05,
        "check alarms": not model.check(data).ok,
    }


def main(replicates=1000):
    rng = np.random.default_rng(0)
    shares = {
        family: pd.DataFrame([replicate(family, rng) for _ in range(replicates)]).mean()
        for family in FAMILIES
    }
    print(pd.DataFrame(shares).to_string(float_format="{:.1%}".format))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
