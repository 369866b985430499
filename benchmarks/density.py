"""Time `density_estimate` with its defaults, beside KDEpy's FFTKDE if that is installed.

Usage: python benchmarks/density.py
Each time is the median over several samples of the best of several runs, with the jobs in turn.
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
    "gamma": lambda random, n: random.gamma(3, size=n),
    "exponential": lambda random, n: random.exponential(size=n),
    "log-normal": lambda random, n: random.lognormal(size=n),
    "narrow peak": lambda random, n: random.normal(0, random.choice([1, 1, 0.1], n)),
}
# The points, the kernel's rule for its bandwidth, the samples and the runs on each.
JOBS = [(1_000, "ISJ", 41, 15), (10_000_000, "silverman", 1, 3)]
GRID = 1024  # as many points as FFTKDE gives


def on_own_grid(x: Array) -> object:
    return batten.density_estimate(x).density


def on_fine_grid(x: Array) -> object:
    density = batten.density_estimate(x)
    return density.pdf(np.linspace(*density.domain, GRID))


def kernel(x: Array, rule: str) -> object:
    from KDEpy import FFTKDE

    return FFTKDE(bw=rule).fit(x).evaluate(GRID)


def milliseconds(job: Callable[[Array], object], x: Array, runs: int) -> float:
    return 1000 * min(timeit.repeat(partial(job, x), number=1, repeat=runs))


def main() -> None:
    random = np.random.default_rng(0)
    for n, rule, samples, runs in JOBS:
        jobs = [on_own_grid, on_fine_grid] + [partial(kernel, rule=rule)] * bool(find_spec("KDEpy"))
        for name, draw in SAMPLES.items():
            drawn = (draw(random, n) for _ in range(samples))
            times = [[milliseconds(job, x, runs) for job in jobs] for x in drawn]
            own, fine, *theirs = np.median(times, axis=0)
            line = f"{name:<11}{n:>11,} points  batten {own:6.2f} ms, with pdf {fine:6.2f} ms"
            for time in theirs:
                line += (
                    f"  FFTKDE, {rule:<9} {time:6.2f} ms  {time / own:4.2f}×, {time / fine:4.2f}×"
                )
            print(line, flush=True)


if __name__ == "__main__":
    main()
