"""The accuracy of shape-constrained fits, beside R's scam where it is installed.

Usage: python benchmarks/shapes.py
Each figure is the root mean squared error of the linear predictor over 20 samples of 500 rows.
"""

import numpy as np
import pandas as pd
from common import RESPONSES, run_r
from scipy.special import expit

import batten

SAMPLES, ROWS = 20, 500
# The shape, scam's name for it, and the true curve.
TRUTHS = {
    "step": ("'increasing'", "mpi", lambda x: 2 * expit(40 * x - 20)),
    "hinge": ("'increasing'", "mpi", lambda x: 4 * np.maximum(x - 0.6, 0)),
    "decay": ("'decreasing'", "mpd", lambda x: 2 * np.exp(-6 * x)),
    "valley": ("'convex'", "cx", lambda x: 3 * abs(x - 0.4)),
    "plateau": ("c('increasing', 'concave')", "micv", lambda x: 2 * np.minimum(2 * x, 1)),
}
SCAM = """
errors <- sapply(split(d, d$sample), function(rows) tryCatch({{
  model <- scam::scam(y ~ s(x, k = 15, bs = '{basis}') + s(z), {family}(), rows)
  mean((predict(model) - rows$eta)^2)
}}, error = function(e) NaN))
cat(errors)
"""


def errors(truth: str, family: str) -> dict[str, float]:
    """Over the samples that scam could fit."""
    (shape, basis, curve), rng = TRUTHS[truth], np.random.default_rng(1)
    x, z = rng.random((2, SAMPLES * ROWS))
    eta = curve(x) + np.sin(6 * z) / 2 - 0.7
    data = pd.DataFrame({"x": x, "z": z, "eta": eta, "y": RESPONSES[family](rng, eta)})
    data["sample"] = data.index // ROWS
    squares = {"batten": []}
    for _, rows in data.groupby("sample"):
        model = batten.gam(f"y ~ s(x, k=15, shape={shape}) + s(z)", rows, family=family)
        squares["batten"].append(np.mean((model.predict(rows, type="link") - rows.eta) ** 2))
    if theirs := run_r(SCAM.format(basis=basis, family=family), data):
        squares["scam"] = theirs
    return dict(pd.DataFrame(squares).dropna().mean() ** 0.5)


if __name__ == "__main__":
    families = "gaussian", "poisson", "binomial"
    table = pd.DataFrame({(t, f): errors(t, f) for t in TRUTHS for f in families}).T
    if "scam" in table:
        table["ratio"] = table["batten"] / table["scam"]
    print(table.to_string(float_format="{:.3f}".format))
