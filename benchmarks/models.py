"""Every family and basis at two sizes, beside R's fastest way to fit it.

Usage: python benchmarks/models.py [NAME ...]
R's time is the best of `bam(discrete=TRUE)`, `bam` and `gam`, or that of scam or qgam. Once one
way has a time, another is stopped when it can no longer beat it.
"""

import sys
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from common import discrete_bam, generate, r_seconds, seconds

import batten
from batten.families import Quantile

SIZES = 2_000, 200_000
LIMIT, START_UP = 150.0, 2.5  # seconds: for any fit in R, and for R to start and read the data
BOTH = "s(x0, bs='cr') + s(x1, bs='cr')"
R_FAMILIES = {
    "gaussian": "gaussian()",
    "poisson": "poisson()",
    "binomial": "binomial()",
    "gamma": "Gamma('log')",
    "negbin": "nb()",
    "quasipoisson": "quasipoisson()",
    "quasibinomial": "quasibinomial()",
    "inverse_gaussian": "inverse.gaussian('log')",
    "tweedie": "tw()",
    "beta": "betar()",
    "student_t": "scat()",
    "ordinal": "ocat(R = 4)",
}
TERMS = {
    code: f"s(x0, bs='{code}', k=20)" for code in ("tp", "ts", "cr", "cs", "ps", "bs", "cc", "cp")
}
TERMS |= {
    "ad": "s(x0, bs='ad')",
    "tp in 2": "s(x1, x2)",
    "tp in 3": "s(x0, x1, x2)",
    "te": "te(x1, x2)",
    "ti": "s(x1) + s(x2) + ti(x1, x2)",
    "by": "g + s(x0, by=g)",
    "id": "g + s(x0, by=g, id=1)",
    "re": "s(x0) + s(g, bs='re')",
    "random slope": "s(x0) + s(g, bs='re') + s(g, x1, bs='re')",
    "fs": "s(x0, g, bs='fs')",
    "sz": "s(x0) + s(g, x0, bs='sz')",
}


class Model(NamedTuple):
    response: str
    formula: str | list[str]
    options: dict[str, Any]
    r_calls: list[str]


def ways(arguments: str) -> list[str]:
    plain = [f"{fitter}({arguments}, data = d, method = 'REML')" for fitter in ("bam", "gam")]
    return [discrete_bam(arguments), plain[0].replace("REML", "fREML"), plain[1]]


def models() -> dict[str, Model]:
    found, both = {}, f"y ~ {BOTH}"
    for family, in_r in R_FAMILIES.items():
        options = {"family": family} | ({"link": "log"} if "'log'" in in_r else {})
        found[family] = Model(family, both, options, ways(f"{both}, family = {in_r}"))
    for family, in_r in ("gaussian_ls", "gaulss()"), ("multinomial", "multinom(K = 2)"):
        call = f"gam(list({both}, ~ {BOTH}), family = {in_r}, data = d"
        calls = [f"{call}, optimizer = 'efs')", f"{call})"]
        found[family] = Model(family, [both, f"~ {BOTH}"], {"family": family}, calls)
    qgam = f"qgam::qgam({both}, data = d, qu = 0.9)"
    found["quantile"] = Model("gamma", both, {"family": Quantile(0.9)}, [qgam])
    for name, right in TERMS.items():
        options = {"knots": {"x0": [0, 1]}} if name in ("cc", "cp") else {}
        knots = ", knots = list(x0 = c(0, 1))" if options else ""
        found[name] = Model("gaussian", f"y ~ {right}", options, ways(f"y ~ {right}{knots}"))
    found["select"] = Model("gaussian", both, {"select": True}, ways(f"{both}, select = TRUE"))
    found["AR(1)"] = Model("gaussian", both, {"rho": 0.5}, ways(f"{both}, rho = 0.5")[:2])
    scam = "scam::scam(y ~ s(x0) + s(x1, bs='mpi'), data = d)"
    found["shape"] = Model("gaussian", "y ~ s(x0) + s(x1, shape='increasing')", {}, [scam])
    return found


def compare(model: Model, rows: int) -> str:
    data = generate(rows, model.response, levels=10)
    ours, theirs = seconds(partial(batten.gam, model.formula, data, **model.options)), np.nan
    for call in model.r_calls:
        limit = np.fmin(LIMIT, START_UP + 3 * theirs)
        theirs = np.fmin(theirs, r_seconds(call, data, limit))
    return f"{ours:9.4f}{theirs:9.3f}{theirs / ours:7.1f}"


if __name__ == "__main__":
    print(" " * 18 + "".join(f"{rows:>16,} rows    " for rows in SIZES))
    print(" " * 18 + f"{'batten':>9}{'R':>9}{'ratio':>7}" * len(SIZES))
    for name, model in models().items():
        if name in sys.argv[1:] or not sys.argv[1:]:
            print(f"{name:18}" + "".join(compare(model, rows) for rows in SIZES), flush=True)
