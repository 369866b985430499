"""Data with a known truth, and the comparison of two fits."""

import numpy as np
import pandas as pd


def simulate(n=400, seed=0, groups=12):
    """Four covariates, two factors, and a response for each kind of family."""
    rng = np.random.default_rng(seed)
    x, z, u = rng.uniform(size=(3, n))
    skewed, g, h = rng.lognormal(size=n), rng.integers(3, size=n), rng.integers(groups, size=n)
    eta = np.sin(6 * x) + 0.8 * np.exp(-20 * (z - 0.4) ** 2) + 0.3 * np.log1p(skewed) - 0.5
    eta += 0.5 * (g == 1) * x + rng.normal(0, 0.25, groups)[h]
    mean, chance = np.exp(eta), 1 / (1 + np.exp(-eta))
    utilities = np.column_stack([0 * eta, 1.5 * eta, np.cos(4 * z)]) + rng.gumbel(size=(n, 3))
    return pd.DataFrame(
        {
            "x": x,
            "z": z,
            "u": u,
            "skewed": skewed,
            "g": np.array(["a", "b", "c"])[g],
            "h": [f"h{level:05d}" for level in h],
            "w": rng.integers(1, 4, n),
            "eta": eta,
            "y": eta + rng.normal(0, 0.4, n),
            "uneven": eta + rng.normal(0, 0.3 * np.exp(np.sin(4 * z))),
            "heavy": eta + 0.3 * rng.standard_t(4, n),
            "count": rng.poisson(2 * mean),
            "clumped": rng.negative_binomial(3, 3 / (3 + 3 * mean)),
            "event": rng.binomial(1, chance),
            "hits": rng.binomial(8, chance),
            "size": rng.gamma(4, mean / 4),
            "claim": rng.gamma(rng.poisson(1.5 * mean**0.5), mean**0.5 / 1.5),
            "share": rng.beta(8 * chance, 8 * (1 - chance)).clip(1e-4, 1 - 1e-4),
            "grade": 1 + np.digitize(2 * eta + rng.logistic(size=n), [-1, 0.5, 2]),
            "choice": utilities.argmax(axis=1),
        }
    )


def assert_same_fit(first, second, data, other_data=None, tolerance=1e-7):
    """The same predictions, standard errors and degrees of freedom."""
    ours = first.predict(data, type="link", se=True)
    theirs = second.predict(data if other_data is None else other_data, type="link", se=True)
    np.testing.assert_allclose(ours.values, theirs.values, rtol=0, atol=tolerance)
    np.testing.assert_allclose(ours.se, theirs.se, rtol=10 * tolerance, atol=tolerance)
    np.testing.assert_allclose(first.edf_total, second.edf_total, atol=100 * tolerance)
