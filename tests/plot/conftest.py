import numpy as np
import pandas as pd
import pytest


@pytest.fixture(scope="module")
def data():
    """A skewed `z`, so that its median is not its mean, and a `g` whose commonest level is "b"."""
    rng, n = np.random.default_rng(0), 600
    x, z = rng.uniform(0, 1, n), rng.exponential(1, n)
    g, site = rng.choice(["a", "b", "c"], n, p=[0.2, 0.5, 0.3]), rng.integers(0, 12, n)
    mean = np.sin(6 * x) + 0.5 * z + (g == "c")
    return pd.DataFrame(
        {
            "x": x,
            "z": z,
            "near_x": x + rng.uniform(-0.15, 0.15, n),
            "g": g,
            "site": [f"s{i}" for i in site],
            "y": mean + rng.normal(0, 0.3, 12)[site] + rng.normal(0, 0.3, n),
            "count": rng.poisson(np.exp(np.sin(6 * x))),
        }
    )


@pytest.fixture
def drawn():
    """The artists of a panel that have a `gid`."""
    return lambda axes, gid: [a for a in axes.get_children() if a.get_gid() == gid]
