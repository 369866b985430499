"""Files read again and again, functions and Dask all give the fit that memory gives."""

import os

import dask.dataframe as dd
import numpy as np
import pytest
from dask.distributed import Client, LocalCluster
from simulated import assert_same_fit, simulate

from batten import gam
from batten.data import passes
from batten.families import Quantile

DATA = simulate(6000, groups=70).sort_values("x", ignore_index=True)
DATA.loc[DATA.x > 0.9, "g"] = "late"
MODELS = [
    ("count ~ g + s(x) + te(z, u) + s(h, bs='re') + offset(log(w))", {"family": "poisson"}),
    ("y ~ s(x, z, k=12) + s(skewed, shape='increasing')", {"weights": "w", "method": "GCV"}),
    ("y ~ s(x, k='auto') + s(z, g, bs='fs', k=4)", {"rho": 0.3, "series": "g"}),
    ("claim ~ s(x, bs='ad', k=15)", {"family": "tweedie"}),
    ("choice ~ s(x, bs='cs')", {"family": "multinomial"}),
    ("size ~ s(x)", {"family": Quantile(0.7)}),
]


@pytest.fixture(params=["parquet", "csv", "function", "dask"])
def source(request, tmp_path, monkeypatch):
    monkeypatch.setattr(passes, "HELD_BYTES", 0)
    parts = [DATA[start : start + 2100] for start in range(0, len(DATA), 2100)]
    if request.param == "function":
        return lambda: iter([parts[0][:1], parts[0][1:1], parts[0][1:], *parts[1:]])
    if request.param == "dask":
        return dd.from_pandas(DATA, npartitions=3)
    for number, part in enumerate(parts):
        getattr(part, f"to_{request.param}")(tmp_path / f"{number}.{request.param}", index=False)
    return str(tmp_path / f"*.{request.param}")


@pytest.mark.parametrize(("formula", "options"), MODELS)
def test_any_source_gives_the_fit_in_memory(source, formula, options):
    assert_same_fit(gam(formula, DATA, **options), gam(formula, source, **options), DATA, source)


def test_data_that_fits_in_memory_is_read_once():
    calls = []
    gam("count ~ s(x)", lambda: calls.append(1) or iter([DATA]), family="poisson")
    assert len(calls) == 1


def test_a_source_that_changes_between_passes_is_refused(monkeypatch, rng):
    monkeypatch.setattr(passes, "HELD_BYTES", 0)
    with pytest.raises(ValueError, match="changed"):
        gam("y ~ s(x)", lambda: iter([DATA.assign(y=rng.normal(size=len(DATA)))]))


def test_a_worker_killed_in_mid_fit_changes_nothing(tmp_path):
    (formula, options), reads, test_process = MODELS[0], tmp_path / "reads", os.getpid()

    def read(start):
        with reads.open("a") as log:
            log.write(".")
            is_time = log.tell() == 26  # well into the passes
        if is_time and os.getpid() != test_process:
            (tmp_path / "killed").touch()
            os._exit(1)
        return DATA[start : start + 2000]

    frame = dd.from_map(read, range(0, len(DATA), 2000), meta=DATA[:0])
    cluster = LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    )
    with cluster, Client(cluster):
        model = gam(formula, frame, **options)
    assert (tmp_path / "killed").exists()
    assert_same_fit(gam(formula, DATA, **options), model, DATA)
    np.testing.assert_equal(model.n_obs, len(DATA))
