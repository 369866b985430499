"""Whole fits and predictions, beside mgcv and gamrs where they are installed.

Usage: python benchmarks/fits.py
"""

import re
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from typing import Any

import numpy as np
import pandas as pd
from common import discrete_bam, generate, r_seconds, seconds, smooths

import batten

# The family, rows, right side, and the levels and columns of the data.
FITS = {
    "Gaussian, 500 rows, 4 smooths": ("gaussian", 500, smooths(4, 10), 0, 4),
    "binomial, 2,000 rows, 4 smooths": ("binomial", 2_000, smooths(4, 10), 0, 4),
    "Gaussian, 20,000 rows, 4 thin plates": ("gaussian", 20_000, smooths(4, 10, "tp"), 0, 4),
    "Poisson, 5,000 rows, k = 200": (
        "poisson",
        5_000,
        "s(x0, bs='cr', k=200) + s(x1, bs='cr')",
        0,
        4,
    ),
    "negbin, 50,000 rows, 4 smooths": ("negbin", 50_000, smooths(4, 15), 0, 4),
    "binomial, 100,000 rows, 10 smooths": ("binomial", 100_000, smooths(10, 10), 0, 10),
    "Poisson, 100,000 rows, 40 smooths": ("poisson", 100_000, smooths(40, 10), 0, 40),
    "Poisson, 200,000 rows, 3-way tensor": ("poisson", 200_000, "te(x0, x1, x2, k=6)", 0, 4),
    "Poisson, 200,000 rows, by of 50 levels": ("poisson", 200_000, "g + s(x0, by=g)", 50, 4),
    "Poisson, 100,000 rows, 1,000 groups": (
        "poisson",
        100_000,
        smooths(4, 10) + " + s(g, bs='re')",
        1000,
        4,
    ),
    "Gaussian, a million rows, 4 smooths": ("gaussian", 1_000_000, smooths(4, 20), 0, 4),
    "Poisson, a million rows, 4 smooths": ("poisson", 1_000_000, smooths(4, 20), 0, 4),
}


def gamrs_fitter(right: str, data: pd.DataFrame, family: str) -> Callable[[], Any] | None:
    """gamrs has no formulas. It gets the models that are sums of smooths, as cubic splines."""
    found = re.findall(r"s\((x\d+), bs='\w+'(?:, k=(\d+))?\)", right)
    if not find_spec("gamrs") or len(found) != right.count("+") + 1:
        return None
    import gamrs

    terms = [gamrs.CrTerm(name, k=int(k or 10)) for name, k in found]
    x, y = data.drop(columns="y"), data.y.to_numpy(float)
    return lambda: gamrs.Gam(terms=terms, family=family, method="fREML").fit(x, y)


def fits() -> pd.DataFrame:
    results = {}
    for name, (family, rows, right, levels, width) in FITS.items():
        data = generate(rows, family, levels, width)
        arguments = f"y ~ {right}, family = {'nb' if family == 'negbin' else family}()"
        exact = f"gam({arguments}, data = d, method = 'REML')"
        results[name] = {
            "batten": seconds(partial(batten.gam, f"y ~ {right}", data, family=family)),
            "gam": r_seconds(exact, data) if rows <= 50_000 else np.nan,
            "bam, discrete": r_seconds(discrete_bam(arguments), data),
            "gamrs": seconds(peer) if (peer := gamrs_fitter(right, data, family)) else np.nan,
        }
    return pd.DataFrame(results).T


def predictions() -> pd.DataFrame:
    data, formula = generate(1_000_000, "gaussian"), f"y ~ {smooths(4, 20)}"
    model, setup = batten.gam(formula, data), f"m <- {discrete_bam(formula)}"
    results = {}
    for name, new, se, call in (
        ("predict a million rows", data, False, "p <- predict(m, d)"),
        ("the same with standard errors", data, True, "p <- predict(m, d, se.fit = TRUE)"),
        ("predict one row", data.head(1), False, "p <- predict(m, d[1, ])"),
    ):
        results[name] = {
            "batten": seconds(partial(model.predict, new, se=se), 1000 if len(new) == 1 else 5),
            "bam, discrete": r_seconds(call, data, setup=setup),
        }
    if peer := gamrs_fitter(smooths(4, 20), data[:10_000], "gaussian"):
        row = data.drop(columns="y").head(1)
        results["predict one row"]["gamrs"] = seconds(partial(peer().predict, row), 1000)
    return pd.DataFrame(results).T


if __name__ == "__main__":
    table = pd.concat([fits(), predictions()])
    table["times the fastest"] = table.drop(columns="batten").min(axis=1) / table["batten"]
    print(table.to_string(float_format="{:.3g}".format, na_rep=""))
