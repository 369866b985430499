"""Rows a second of a Gaussian stream, beside mgcv's `bam.update` if R is at hand.

    python benchmarks/stream.py

Four smooths of 20 functions take batches of 10,000 rows. R is the `Rscript` on PATH, or the one
that the environment variable RSCRIPT names. Both programs have had a first batch before the clock
starts. `bam.update` solves after every batch, so batten is timed both ways.
"""

import os
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from batten import StreamingGAM

BATCH_ROWS, BATCHES, R_BATCHES, REPEATS = 10_000, 200, 10, 3
FORMULA = "y ~ " + " + ".join(f"s(x{j}, bs='cr', k=20)" for j in range(4))
R_PROGRAM = """
suppressMessages(library(mgcv))
given <- commandArgs(TRUE)
rows <- read.csv(given[1])
batches <- split(rows, (seq_len(nrow(rows)) - 1) %/% as.integer(given[3]))
model <- bam(as.formula(given[2]), data = batches[[1]])
seconds <- system.time(for (batch in batches[-1]) model <- bam.update(model, batch))[["elapsed"]]
cat(seconds, model$sig2)
"""


def batch(rng: np.random.Generator) -> pd.DataFrame:
    x = rng.random((4, BATCH_ROWS))
    curve = 2 * np.sin(np.pi * x[0]) + np.exp(2 * x[1]) + np.sin(12 * x[2]) * x[2]
    columns = {f"x{j}": values for j, values in enumerate(x)}
    return pd.DataFrame(columns | {"y": curve + rng.normal(size=BATCH_ROWS)})


def time_batten(batches: list[pd.DataFrame], solve_each: bool) -> tuple[float, float]:
    """Seconds for all batches but the first, and the scale, which should be near 1."""
    stream = StreamingGAM(FORMULA).partial_fit(batches[0]).solve()
    start = time.perf_counter()
    for rows in batches[1:]:
        stream.partial_fit(rows)
        if solve_each or rows is batches[-1]:
            stream.solve(reestimate_smoothing=True)
    return time.perf_counter() - start, stream.scale


def time_mgcv(rscript: str, batches: list[pd.DataFrame]) -> tuple[float, float]:
    with tempfile.TemporaryDirectory() as folder:
        program, table = Path(folder, "update.R"), Path(folder, "rows.csv")
        program.write_text(R_PROGRAM)
        pd.concat(batches).to_csv(table, index=False)
        command = [rscript, str(program), str(table), FORMULA, str(BATCH_ROWS)]
        seconds, scale = subprocess.check_output(command, text=True).split()
    return float(seconds), float(scale)


def main() -> None:
    rng = np.random.default_rng(0)
    batches = [batch(rng) for _ in range(1 + BATCHES)]
    results = {
        name: (BATCHES, *min(time_batten(batches, each) for _ in range(REPEATS)))
        for name, each in (("batten, one solve", False), ("batten, a solve each batch", True))
    }
    if rscript := os.environ.get("RSCRIPT") or shutil.which("Rscript"):
        results["bam.update"] = (R_BATCHES, *time_mgcv(rscript, batches[: 1 + R_BATCHES]))
    table = pd.DataFrame(results, index=["batches", "seconds", "scale"]).T
    table["ms a batch"] = 1000 * table["seconds"] / table["batches"]
    table["rows a second"] = (1000 * BATCH_ROWS / table["ms a batch"]).round()
    if rscript:
        table["times bam.update"] = table["ms a batch"]["bam.update"] / table["ms a batch"]
    print(table.to_string(float_format="{:,.2f}".format))


if __name__ == "__main__":
    main()
