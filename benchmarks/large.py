"""Time and resident memory of large fits, each in a new process.

Usage: python benchmarks/large.py
It writes 50 million rows of Parquet, about 1.7 GB, to a temporary folder. Memory is read on Linux.
"""

import multiprocessing
import re
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from common import generate, smooths

import batten

FORMULA = f"y ~ {smooths(4, 20)}"
FILE_ROWS, FILES = 1_000_000, 50


def megabytes(field: str = "VmHWM") -> int:
    return int(re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[0]) // 1024


def timed(fit: Callable[[], batten.GAM]) -> str:
    start = time.perf_counter()
    model = fit()
    return f"{time.perf_counter() - start:7.2f} s  edf {model.edf_total:10.4f}"


def in_memory(family: str, levels: int = 0) -> str:
    """A fit, and predictions with standard errors if there are groups."""
    data = generate(1_000_000, family, levels)
    formula = FORMULA + " + s(g, bs='re')" * bool(levels)
    batten.gam(FORMULA, data[:5000], family=family)  # loads the libraries
    Path("/proc/self/clear_refs").write_text("5")  # starts the peak afresh
    before = megabytes("VmRSS")

    def fit() -> batten.GAM:
        model = batten.gam(formula, data, family=family)
        model.predict(data if levels else data[:1], se=True)
        return model

    return f"{timed(fit)}  {megabytes():5} MB, {megabytes() - before} of them for the fit"


def from_files(paths: list[Path]) -> str:
    return f"{timed(lambda: batten.gam(FORMULA, paths, family='poisson'))}  {megabytes():5} MB"


def on_dask(paths: list[Path]) -> str:
    import dask.dataframe as dd
    from dask.distributed import Client, LocalCluster

    cluster = LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    )
    with cluster, Client(cluster) as client:
        result = timed(lambda: batten.gam(FORMULA, dd.read_parquet(paths), family="poisson"))
        return f"{result}  {max(client.run(megabytes).values()):5} MB on a worker"


def show(name: str, job: Callable[..., str], *arguments: object) -> None:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        print(f"{name:42}{process.submit(job, *arguments).result()}", flush=True)


def main() -> None:
    for family in "gaussian", "poisson":
        show(f"a million rows, {family}", in_memory, family)
    for levels in 12_500, 25_000, 50_000, 100_000:
        show(f"a million rows, poisson, {levels:,} groups", in_memory, "poisson", levels)
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, f"{number:02}.parquet") for number in range(FILES)]
        for seed, path in enumerate(paths):
            generate(FILE_ROWS, "poisson", seed=seed).to_parquet(path)
        for count in 5, 10, 20, FILES:
            show(f"{count} million rows of Parquet, poisson", from_files, paths[:count])
        show("the same on two Dask workers", on_dask, paths)


if __name__ == "__main__":
    main()
