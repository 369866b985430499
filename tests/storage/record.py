"""Write the files of the current format version, which every later release must still open.

    python tests/storage/record.py

Run it once for each new version. The folder of a released version is never written again.
"""

import json
from pathlib import Path

import numpy as np
import pandas as pd

import batten
from batten import storage
from batten.storage.codec import stored_fields

FOLDER = Path(__file__).parent


def rows(n, seed):
    rng = np.random.default_rng(seed)
    x, z, group, site = rng.random(n), 1 + rng.random(n), rng.integers(0, 3, n), np.arange(n) % 7
    days = rng.integers(0, 365, n)
    return pd.DataFrame(
        {
            "y": rng.poisson(z * np.exp(np.sin(5 * x) + group / 2 + np.sin(site + days / 200))),
            "x": x,
            "z": z,
            "group": np.array(["a", "<b>", "=c"])[group],
            "site": site,
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(days, "D"),
        }
    )


def samples():
    formula = "y ~ group + offset(log(z)) + s(x, k=6) + s(day, z, k=6) + s(site, bs='re')"
    stream = batten.StreamingGAM("y ~ group + log(z) + s(x, k=5)", decay=0.99)
    return {
        "model": batten.gam(formula, rows(300, 0), family="negbin"),
        "stream": stream.partial_fit(rows(40_000, 1)).solve().partial_fit(rows(20, 2)),
        "density": batten.density_estimate(np.random.default_rng(3).standard_t(2, 500)),
    }


def answers(thing, new):
    """What a loaded file must still give. A stream first carries on with one more batch."""
    if isinstance(thing, batten.DensityResult):
        return [thing.pdf(new.x), thing.quantile(new.x), *thing.confidence_intervals(new.x).T]
    if isinstance(thing, batten.StreamingGAM):
        return [*answers(thing.model, new), *answers(thing.partial_fit(new).solve().model, new)]
    return list(thing.predict(new, se=True))


def fields():
    """The names of the fields of each stored class."""
    assert batten.StreamingGAM and batten.DensityResult  # importing them registers their classes
    return {name: list(stored_fields(kind)) for name, kind in sorted(storage.CLASSES.items())}


if __name__ == "__main__":
    folder, new, expected = FOLDER / f"version-{storage.VERSION}", rows(5, 9), {}
    folder.mkdir(exist_ok=True)
    new.to_csv(folder / "new.csv", index=False)
    for kind, sample in samples().items():
        sample.save(folder / f"{kind}.batten")
        expected[kind] = np.array(answers(sample, new)).tolist()
    for name, content in {"expected": expected, "fields": fields()}.items():
        lines = ",\n".join(f"  {json.dumps(key)}: {json.dumps(v)}" for key, v in content.items())
        (folder / f"{name}.json").write_text(f"{{\n{lines}\n}}\n")
