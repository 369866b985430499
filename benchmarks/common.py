"""Generated data, timing, and R. R is the `Rscript` on PATH, or the one that RSCRIPT names."""

import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit

RSCRIPT = os.environ.get("RSCRIPT") or shutil.which("Rscript")
PATIENCE = 3.0  # seconds, after which a job is not repeated

RESPONSES = {
    "gaussian": lambda rng, eta: rng.normal(eta, 0.5),
    "poisson": lambda rng, eta: rng.poisson(np.exp(eta)),
    "binomial": lambda rng, eta: rng.binomial(1, expit(eta)),
    "gamma": lambda rng, eta: rng.gamma(4, np.exp(eta) / 4),
    "negbin": lambda rng, eta: rng.negative_binomial(3, 3 / (3 + np.exp(eta))),
    "gaussian_ls": lambda rng, eta: rng.normal(eta, 0.4 * np.exp(eta / 2)),
    "quasipoisson": lambda rng, eta: rng.negative_binomial(3, 3 / (3 + np.exp(eta))),
    "quasibinomial": lambda rng, eta: rng.beta(8 * expit(eta), 8 * expit(-eta)),
    "inverse_gaussian": lambda rng, eta: rng.wald(np.exp(eta), 8),
    "tweedie": lambda rng, eta: rng.gamma(rng.poisson(np.exp(eta / 2)), np.exp(eta / 2)),
    "beta": lambda rng, eta: rng.beta(12 * expit(eta), 12 * expit(-eta)).clip(1e-6, 1 - 1e-6),
    "student_t": lambda rng, eta: eta + 0.4 * rng.standard_t(5, len(eta)),
    "ordinal": lambda rng, eta: 1 + np.digitize(rng.logistic(2 * eta), [-1, 0.5, 2]),
    "multinomial": lambda rng, eta: rng.gumbel(np.outer(eta, [0, 1, -1])).argmax(axis=1),
}


def generate(
    rows: int, family: str, levels: int = 0, width: int = 4, seed: int = 1
) -> pd.DataFrame:
    """Covariates x0, x1, ..., of which x3 is skewed and only four matter, and groups g."""
    rng = np.random.default_rng(seed)
    x = rng.random((width, rows))
    x[3] = rng.gamma(2, size=rows)
    eta = 0.7 * np.sin(7 * x[0]) + 0.8 * expit(20 * x[1] - 10) + np.cos(5 * x[2]) * x[1] / 2
    eta += 0.4 * np.sqrt(x[3]) - 0.8
    columns = {f"x{j}": values for j, values in enumerate(x)}
    if levels:
        codes = rng.integers(levels, size=rows)
        eta += rng.normal(0, 0.3, levels)[codes]
        columns["g"] = pd.Categorical.from_codes(codes, [f"g{j}" for j in range(levels)])
    return pd.DataFrame(columns | {"y": RESPONSES[family](rng, eta)})


def smooths(count: int, k: int, basis: str = "cr") -> str:
    return " + ".join(f"s(x{j}, bs='{basis}', k={k})" for j in range(count))


def seconds(job: Callable[[], object], runs: int = 5) -> float:
    """The best of several runs, and of two at least."""
    times: list[float] = []
    while len(times) < 2 or (len(times) < runs and sum(times) < PATIENCE):
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
    return min(times)


def run_r(program: str, data: pd.DataFrame, limit: float = 600) -> list[float]:
    """The numbers that a program prints, with mgcv loaded and the data in `d`.

    There are none if R is missing, fails or passes the time limit.
    """
    if not RSCRIPT:
        return []
    with tempfile.TemporaryDirectory() as folder:
        data.to_csv(Path(folder, "d.csv"), index=False)
        kinds = ", ".join("'factor'" if name == "g" else "'numeric'" for name in data)
        start = f"library(mgcv); d <- read.csv('d.csv', colClasses = c({kinds}))\n"
        Path(folder, "job.R").write_text(start + program)
        # bam's own threads fight with those of BLAS.
        threads = {"OPENBLAS_NUM_THREADS": "1"} if "nthreads" in program else {}
        try:
            done = subprocess.run(
                [RSCRIPT, "job.R"],
                cwd=folder,
                env=os.environ | threads,
                capture_output=True,
                timeout=limit,
            )
        except subprocess.TimeoutExpired:
            return []
    return [] if done.returncode else [float(word) for word in done.stdout.split()]


def r_seconds(call: str, data: pd.DataFrame, limit: float = 600, setup: str = "") -> float:
    """The best of up to three runs of an R call, or NaN."""
    program = f"""{setup}
    times <- c()
    while (length(times) < 3 && sum(times) < {PATIENCE}) {{
      start <- Sys.time()
      capture.output({call})
      times <- c(times, as.numeric(Sys.time() - start, units = "secs"))
    }}
    cat(min(times))"""
    return next(iter(run_r(program, data, limit)), np.nan)


def discrete_bam(arguments: str) -> str:
    return f"bam({arguments}, data = d, discrete = TRUE, nthreads = {os.cpu_count()})"
