"""Rows a second of a Gaussian stream, beside mgcv's `bam.update` if R is at hand.

    python benchmarks/stream.py

Four smooths of 20 functions take batches of 10,000 rows. R is the `Rscript` on PATH, or the one
that the environment variable RSCRIPT names. Both programs have had a first batch before the clock
starts. `bam.update` solves after every batch, so batten is timed that way, and with one solve at
the end of a short run and of a long one. Times are of the CPU, summed over threads.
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

BATCH_ROWS, LONG_RUN, SHORT_RUN, REPEATS = 10_000, 200, 10, 3
FORMULA = "y ~ " + " + ".join(f"s(x{j}, bs='cr', k=20)" for j in range(4))
R_PROGRAM = """
suppressMessages(library(mgcv))
given <- commandArgs(TRUE)
rows <- read.csv(given[1])
batches <- split(rows, (seq_len(nrow(rows)) - 1) %/% as.integer(given[3]))
model <- bam(as.formula(given[2]), data = batches[[1]])
seconds <- system.time(for (batch in batches[-1]) model <- bam.update(model, batch))
cat(seconds[["user.self"]] + seconds[["sys.self"]], model$sig2)
"""


def batch(rng: np.random.Generator) -> pd.DataFrame:
    x = rng.random((4, BATCH_ROWS))
    curve = 2 * np.sin(np.pi * x[0]) + np.exp(2 * x[1]) + np.sin(12 * x[2]) * x[2]
    columns = {f"x{j}": values for j, values in enumerate(x)}
    return pd.DataFrame(columns | {"y": curve + rng.normal(size=BATCH_ROWS)})


def time_batten(batches: list[pd.DataFrame], solve_each: bool) -> tuple[float, float]:
    """Seconds for all batches but the first and a prediction, and the scale, which is near 1."""
    stream = StreamingGAM(FORMULA).partial_fit(batches[0]).solve()
    start = time.process_time()
    for rows in batches[1:]:
        stream.partial_fit(rows)
        if solve_each or rows is batches[-1]:
            stream.solve(reestimate_smoothing=True)
    stream.predict(batches[0][:1000])
    return time.process_time() - start, stream.scale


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
    batches = [batch(rng) for _ in range(1 + LONG_RUN)]
    runs = {
        "batten, long run": (LONG_RUN, False),
        "batten, short run": (SHORT_RUN, False),
        "batten, a solve each batch": (SHORT_RUN, True),
    }
    results = {
        name: (count, *min(time_batten(batches[: 1 + count], each) for _ in range(REPEATS)))
        for name, (count, each) in runs.items()
    }
    if rscript := os.environ.get("RSCRIPT") or shutil.which("Rscript"):
        results["bam.update"] = (SHORT_RUN, *time_mgcv(rscript, batches[: 1 + SHORT_RUN]))
    table = pd.DataFrame(results, index=["batches", "seconds", "scale"]).T
    table["ms a batch"] = 1000 * table["seconds"] / table["batches"]
    table["rows a second"] = (1000 * BATCH_ROWS / table["ms a batch"]).round()
    if rscript:
        table["times bam.update"] = table["ms a batch"]["bam.update"] / table["ms a batch"]
    print(table.to_string(float_format="{:,.2f}".format))


if __name__ == "__main__":
    main()
