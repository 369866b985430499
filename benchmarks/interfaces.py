"""Every way in and every use of a model, at two sizes, beside mgcv where it has the like.

Usage: python benchmarks/interfaces.py
The model is Poisson, with four smooths of 20 and a factor of 50 levels.
"""

import io
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import dask.dataframe as dd
import numpy as np
import pandas as pd
from common import discrete_bam, generate, r_seconds, seconds, smooths

import batten
from batten.sklearn import GAMRegressor

RIGHT = f"g + {smooths(4, 20)}"
FORMULA = f"y ~ {RIGHT}"
R_FIT = discrete_bam(f"{FORMULA}, family = poisson()")
SIZES = 2_000, 1_000_000
STREAMED_ROWS = 50_000

# A name, the job, and any R call that does the same to the data d and the model m.
Job = tuple[str, Callable[[], object], str | None]

fit = partial(batten.gam, FORMULA, family="poisson")


def ways_in(data: pd.DataFrame, folder: Path) -> Iterator[Job]:
    yield "fit a frame", partial(fit, data), R_FIT
    yield "by ML", partial(fit, data, method="ML"), None
    yield "by AIC", partial(fit, data, method="AIC"), None
    yield "sorted rows", partial(fit, data.sort_values("x0")), None
    yield "a factor as text", partial(fit, data.astype({"g": str})), None
    yield "a CSV file", partial(fit, folder / "d.csv"), None
    yield "a Parquet file", partial(fit, folder / "d.parquet"), None
    yield "Dask, 8 partitions", partial(fit, dd.from_pandas(data, npartitions=8)), None
    yield "scikit-learn", partial(GAMRegressor(RIGHT, "poisson").fit, data, data.y), None
    batches = [data[i : i + 10] for i in range(0, min(len(data), STREAMED_ROWS), 10)]
    yield "a stream in tens", partial(streamed, batches), None


def streamed(batches: list[pd.DataFrame]) -> None:
    stream = batten.StreamingGAM(FORMULA, family="poisson")
    for batch in batches:
        stream.partial_fit(batch)
    stream.solve()


def uses(data: pd.DataFrame, folder: Path) -> Iterator[Job]:
    model, saved = fit(data), folder / "model.batten"
    terms = "p <- predict(m, d, type = 'terms', se.fit = TRUE)"
    yield "summary", lambda: str(model.summary()), "print(summary(m))"
    yield "terms with errors", partial(model.predict, data, type="terms", se=True), terms
    errors = "p <- predict(m, d, se.fit = TRUE)"
    yield "confidence intervals", partial(model.confidence_intervals, data), errors
    yield "prediction intervals", partial(model.prediction_intervals, data), None
    yield "check", partial(model.check, data), "{k.check(m); concurvity(m)}"
    plot = "{png('p.png', 1140, 930); plot(m, pages = 1, all.terms = TRUE); dev.off()}"
    yield "plot", lambda: model.plot_decomposition(data).savefig(io.BytesIO()), plot
    yield "report", partial(model.report, folder / "report.html", data), None
    yield "save", partial(model.save, saved), "saveRDS(m, 'm.rds')"
    yield "load", partial(batten.load, saved), None


def commands(folder: Path) -> Iterator[Job]:
    def command(*arguments: str) -> None:
        program = [sys.executable, "-m", "batten", *arguments]
        subprocess.run(program, cwd=folder, capture_output=True, check=True)

    yield "batten fit", partial(command, "fit", "d.csv", FORMULA, "--family", "poisson"), None
    yield "batten predict", partial(command, "predict", "model.batten", "d.csv"), None


def table(rows: int) -> pd.DataFrame:
    data, results = generate(rows, "poisson", levels=50), {}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        data.to_csv(folder / "d.csv", index=False)
        data.to_parquet(folder / "d.parquet")
        for label, job, call in (*ways_in(data, folder), *uses(data, folder), *commands(folder)):
            theirs = r_seconds(call, data, setup=f"m <- {R_FIT}") if call else np.nan
            results[label] = {"batten": seconds(job), "mgcv": theirs}
    return 1000 * pd.DataFrame(results).T


if __name__ == "__main__":
    both = pd.concat({f"{rows:,} rows, ms": table(rows) for rows in SIZES}, axis=1)
    print(both.to_string(float_format="{:,.1f}".format, na_rep=""))
