from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def bikes():
    return pd.read_csv(Path(__file__).parent.parent / "examples" / "bikeshare.csv")


@pytest.fixture
def rng():
    return np.random.default_rng(0)
