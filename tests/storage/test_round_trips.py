"""What is saved comes back the same: now, in another process, and in every later release."""

import json
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from simulated import simulate
from storage.record import FOLDER, answers, fields, rows

import batten
from batten import storage

CASES = json.loads((FOLDER.parent / "mgcv" / "cases.json").read_text())
MORE = [
    ("y ~ s(x, shape='increasing') + I(g == 'a') + factor(w)", {"rho": 0.3, "series": "g"}),
    ("y ~ s(x, k='auto') + s(z, bs='ps', m=c(0, 1), sp=2)", {"family": "quantile"}),
    ("y ~ 1", {}),
    ("y ~ factor(x > 2) * g + s(x)", {}),  # a factor of one level has no columns
]


def reloaded(thing, folder):
    thing.save(folder / "saved.batten")
    return batten.load(folder / "saved.batten")


@pytest.mark.parametrize(
    ("formula", "options"),
    [(case["formula"], case["options"]) for case in CASES if case["data"] == "simulated"] + MORE,
)
def test_every_kind_of_model_comes_back_the_same(formula, options, tmp_path):
    data = pd.read_csv(FOLDER.parent / "mgcv" / "simulated.csv")
    model = batten.gam(formula, data, **options)
    loaded = reloaded(model, tmp_path)
    np.testing.assert_allclose(answers(loaded, data), answers(model, data), 1e-10, 1e-12)
    assert (loaded.family, str(loaded.summary())) == (model.family, str(model.summary()))


def test_a_new_process_needs_only_the_file(tmp_path):
    data = simulate(3000, groups=100)
    model = batten.gam("y ~ g + s(log(skewed)) + I(2 * x^2) + s(h, bs='re')", data)
    model.save(tmp_path / "model")
    data.to_parquet(tmp_path / "new.parquet")
    script = "import batten, numpy; "
    script += "numpy.save('out', batten.load('model').predict('new.parquet', se=True))"
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    np.testing.assert_allclose(np.load(tmp_path / "out.npy"), answers(model, data), 1e-10)


@pytest.mark.filterwarnings("ignore::batten.BattenWarning")
@pytest.mark.parametrize("family", ["gaussian", "negbin"])
def test_a_stream_saved_after_every_batch_equals_one_never_stopped(family, tmp_path):
    formula = "y ~ group + z + s(x) + s(day, k=5) + s(site, bs='re')"
    steady, stopped = (batten.StreamingGAM(formula, family=family, decay=0.9) for _ in range(2))
    for seed, size in enumerate([1, 500, 34_000, 50]):
        stopped = reloaded(stopped, tmp_path)
        for stream in (steady, stopped):
            stream.partial_fit(rows(size, seed))
            if size > 100:
                stream.solve()
    new, stopped = rows(30, 9), reloaded(stopped, tmp_path)
    np.testing.assert_allclose(answers(stopped, new), answers(steady, new), 1e-9)
    assert stopped.summary() == steady.summary()


@pytest.mark.filterwarnings("ignore::batten.BattenWarning")
@pytest.mark.parametrize("shape", [(500,), (500, 2)])
def test_a_density_comes_back_the_same(shape, rng, tmp_path):
    points = rng.standard_t(3, shape).round(1)
    density = batten.density_estimate(points)
    loaded = reloaded(density, tmp_path)
    np.testing.assert_array_equal(loaded.pdf(points), density.pdf(points))
    np.testing.assert_array_equal(loaded.sample(5, seed=1), density.sample(5, seed=1))


@pytest.mark.parametrize("kind", ["model", "stream", "density"])
@pytest.mark.parametrize("version", range(1, storage.VERSION + 1))
def test_files_of_every_version_still_give_their_answers(version, kind):
    folder = FOLDER / f"version-{version}"
    found = answers(batten.load(folder / f"{kind}.batten"), pd.read_csv(folder / "new.csv"))
    expected = json.loads((folder / "expected.json").read_text())[kind]
    np.testing.assert_allclose(found, expected, 1e-6)


def test_stored_fields_change_only_with_the_format_version():
    recorded = json.loads((FOLDER / f"version-{storage.VERSION}" / "fields.json").read_text())
    assert fields() == recorded, "Append a migration in storage/catalogue.py, and run record.py."


def test_a_write_that_fails_leaves_the_old_file_whole(tmp_path):
    path = tmp_path / "model"
    path.write_bytes(b"old")
    with pytest.raises(KeyboardInterrupt), storage.replacing(path) as file:
        file.write(b"half")
        raise KeyboardInterrupt
    assert (list(tmp_path.iterdir()), path.read_bytes()) == ([path], b"old")


def test_saving_keeps_permissions_links_and_pipes(tmp_path):
    plain, new, private, link, pipe = (tmp_path / name for name in "abcde")
    plain.touch()
    private.touch(0o600)
    link.symlink_to(private)
    os.mkfifo(pipe)
    reading = os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)
    for path in (new, link, pipe):
        with storage.replacing(path) as file:
            file.write(b"new")
    assert new.stat().st_mode == plain.stat().st_mode
    assert (private.stat().st_mode & 0o777, private.read_bytes()) == (0o600, b"new")
    assert os.read(reading, 9) == b"new" and link.is_symlink() and pipe.is_fifo()
    os.close(reading)


def test_what_cannot_be_saved_is_named(tmp_path):
    @dataclass(frozen=True)
    class Mine(batten.families.Poisson):
        pass

    with pytest.raises(ValueError, match="Mine is not batten's own"):
        batten.gam("y ~ x", rows(50, 0), family=Mine()).save(tmp_path / "model")
    with pytest.raises(FileNotFoundError, match="nowhere/model"):
        batten.gam("y ~ x", rows(50, 0)).save(Path(tmp_path, "nowhere", "model"))
