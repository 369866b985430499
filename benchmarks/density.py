"""Time `density_estimate` with its defaults, beside KDEpy's FFTKDE if that is installed.

Usage: python benchmarks/density.py
Each time is the best of several runs, and covers the fit and the density on its own grid.
"""

import timeit
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec

import numpy as np

import batten
from batten.common import Array

SAMPLES: dict[str, Callable[[np.random.Generator, int], Array]] = {
    "normal": lambda random, n: random.normal(size=n),
    "two modes": lambda random, n: random.normal(random.choice([-1, 1], n), 2 / 3),
    "log-normal": lambda random, n: random.lognormal(size=n),
    "narrow peak": lambda random, n: random.normal(0, random.choice([1, 1, 0.1], n)),
}
# The points, the kernel's rule for its bandwidth, and the runs.
JOBS = [(1_000, "ISJ", 50), (10_000_000, "silverman", 3)]


def spline(x: Array) -> object:
    return batten.density_estimate(x).density


def kernel(x: Array, rule: str) -> object:
    from KDEpy import FFTKDE

    return FFTKDE(bw=rule).fit(x).evaluate()


def milliseconds(job: Callable[[], object], runs: int) -> float:
    return 1000 * min(timeit.repeat(job, number=1, repeat=runs))


def main() -> None:
    random = np.random.default_rng(0)
    for n, rule, runs in JOBS:
        for name, draw in SAMPLES.items():
            x = draw(random, n)
            ours = milliseconds(partial(spline, x), runs)
            line = f"{name:<11}{n:>11,} points  batten {ours:7.1f} ms"
            if find_spec("KDEpy"):
                theirs = milliseconds(partial(kernel, x, rule), runs)
                line += f"  FFTKDE, {rule:<9} {theirs:7.1f} ms  {theirs / ours:5.1f}×"
            print(line, flush=True)


if __name__ == "__main__":
    main()
