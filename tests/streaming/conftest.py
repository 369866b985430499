import numpy as np
import pandas as pd
import pytest

from batten.streaming import solving


@pytest.fixture(autouse=True)
def small_buffer(request, monkeypatch):
    """So that a few thousand rows are folded several times, unless a test wants the real one."""
    if "real_buffer" not in request.fixturenames:
        monkeypatch.setattr(solving, "BUFFER_ROWS", 2000)
        monkeypatch.setattr(solving, "KEPT_ROWS", 500)


@pytest.fixture
def real_buffer():
    pass


@pytest.fixture(scope="session")
def feed():
    def feed(stream, rows, size):
        columns = {name: rows[name].array for name in rows}
        for start in range(0, len(rows), size):
            stream.partial_fit({name: own[start : start + size] for name, own in columns.items()})
        return stream

    return feed


@pytest.fixture(scope="session")
def rows():
    """Covariates of every kind, and a response for every family, sorted by x."""
    rng, n = np.random.default_rng(11), 8000
    x, z, exposure = np.sort(rng.random(n)), rng.normal(size=n), rng.uniform(0.5, 3, n)
    g = np.where(x > 0.7, rng.choice(list("abc"), n), rng.choice(list("bc"), n))
    site = rng.integers(0, 20 + (100 * x).astype(int))
    eta = np.sin(6 * x) + 0.3 * z + 0.5 * (g == "b")
    mean, chance = np.exp(eta), 1 / (1 + np.exp(-eta))
    y = eta + rng.normal(0, 0.5, n)
    return pd.DataFrame(
        {
            "x": x,
            "z": z,
            "g": g,
            "site": site,
            "exposure": exposure,
            "far": x + 1e9,
            "outlying": np.where(np.arange(n) == 3000, 1e9, x),
            "skewed": np.exp(z),
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(900 * x, "D"),
            "hour": 48 * x,
            "y": y,
            "huge": 1e6 * y + 1e12,
            "by_site": y + rng.normal(0, 0.5, 120)[site],
            "count": rng.poisson(mean * exposure),
            "spread_count": rng.negative_binomial(2, 2 / (2 + mean)),
            "answer": np.where(rng.random(n) < chance, "yes", "no"),
            "amount": rng.gamma(3, mean / 3),
            "claim": 1000 * rng.gamma(rng.poisson(mean**0.5), mean**0.5),
            "share": rng.beta(8 * chance + 1, 9 - 8 * chance),
            "heavy": eta + rng.standard_t(4, n),
            "fanning": eta + np.exp(x) * rng.normal(size=n),
            "grade": np.digitize(eta + rng.logistic(size=n), [-0.5, 1]),
        }
    )
