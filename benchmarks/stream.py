"""Rows a second of a Gaussian stream, beside mgcv's `bam.update` where R is installed.

Usage: python benchmarks/stream.py
Both programs have had a first batch before the clock starts. `bam.update` solves after every
batch, so batten is timed that way, and with one solve at the end of a short run and of a long one.
"""

from functools import partial

import pandas as pd
from common import generate, r_seconds, seconds, smooths

from batten import StreamingGAM

BATCH_ROWS, LONG_RUN, SHORT_RUN = 10_000, 200, 10
FORMULA = f"y ~ {smooths(4, 20)}"
R_SETUP = f"""
batches <- split(d, (seq_len(nrow(d)) - 1) %/% {BATCH_ROWS})
first <- bam({FORMULA}, data = batches[[1]])
"""


def carry_on(first: StreamingGAM, batches: list[pd.DataFrame], solve_each: bool) -> None:
    stream = StreamingGAM.from_state(first.state)
    for rows in batches:
        stream.partial_fit(rows)
        if solve_each or rows is batches[-1]:
            stream.solve(reestimate_smoothing=True)
    stream.predict(batches[0][:1000])


def main() -> None:
    batches = [generate(BATCH_ROWS, "gaussian", seed=seed) for seed in range(1 + LONG_RUN)]
    first, each = StreamingGAM(FORMULA).partial_fit(batches[0]).solve(), {}
    for name, count, solve_each in (
        (f"{LONG_RUN} batches, one solve", LONG_RUN, False),
        (f"{SHORT_RUN} batches, one solve", SHORT_RUN, False),
        ("a solve after each batch", SHORT_RUN, True),
    ):
        each[name] = seconds(partial(carry_on, first, batches[1 : 1 + count], solve_each)) / count
    call, data = "m <- Reduce(bam.update, batches[-1], first)", pd.concat(batches[: 1 + SHORT_RUN])
    each["bam.update"] = r_seconds(call, data, setup=R_SETUP) / SHORT_RUN
    times = pd.Series(each)
    table = pd.DataFrame({"ms a batch": 1000 * times, "rows a second": BATCH_ROWS / times})
    table["times bam.update"] = times["bam.update"] / times
    print(table.to_string(float_format="{:,.1f}".format))


if __name__ == "__main__":
    main()
