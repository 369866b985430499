"""The `batten` command, against the library's own answers."""

import io
import json
import os
import pydoc
import signal
import subprocess
import sys
from functools import partial
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from simulated import simulate

import batten
from batten.cli import main
from batten.data import files, passes

COMMAND = [sys.executable, "-m", "batten"]
FORMULA = "count ~ g + s(x)"
DATA = simulate(300)


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Runs a command beside data.csv and a model of it, and gives its output and its messages."""
    monkeypatch.chdir(tmp_path)
    DATA.to_csv("data.csv", index=False)
    batten.gam(FORMULA, DATA, family="poisson").save("model")

    def command(*arguments, status=0, piped=b""):
        monkeypatch.setattr(sys, "argv", ["batten", *arguments])
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(piped)))
        with pytest.raises(SystemExit) as exit:
            main()
        captured = capsys.readouterr()
        assert exit.value.code == status, captured.err
        return captured

    return command


def table(captured):
    return pd.read_csv(io.StringIO(captured.out))


def test_fit_prints_the_summary_and_nothing_else(run):
    out, err = run("fit", "data.csv", FORMULA, "--family", "poisson")
    assert (out, err) == (f"{batten.load('model').summary()}\n", "")


def test_fit_passes_on_its_options_and_writes_its_files(run):
    formulas = ["uneven ~ s(x, bs='cc') + s(u)", "~ s(z)"]
    options = "--family gaussian_ls --link identity --method ML --weights w --basis cr --select"
    options += " --gamma 1.2 --knots x=-0.5,1.5 --json --save saved --report report.html"
    printed = json.loads(run("fit", "data.csv", *formulas, *options.split()).out)
    same = {"method": "ML", "weights": "w", "basis": "cr", "select": True, "gamma": 1.2}
    model = batten.gam(formulas, DATA, family="gaussian_ls", knots={"x": [-0.5, 1.5]}, **same)
    assert printed["score"] == pytest.approx(model.score)
    assert "s.1(z)" in Path("report.html").read_text()
    predicted = table(run("predict", "saved", "data.csv"))
    np.testing.assert_allclose(predicted[["prediction", "sd"]], model.predict(DATA), atol=1e-6)


def test_file_options_settle_how_a_piped_file_is_read(run):
    days = pd.to_datetime({"year": 2024, "month": DATA.w, "day": 1 + DATA.index % 12})
    data = DATA.assign(día=days)[["y", "x", "día"]]
    text = data.to_csv(index=False, sep=";", decimal=",", date_format="%d/%m/%Y")
    piped, command = f"a;b;c\n{text}".encode("cp1252"), ("fit", "-", "y ~ x + s(día)", "--json")
    assert "the piped input is not text" in run(*command, piped=piped, status=2).err
    options = "--separator=;", "--decimal=,", "--date-format=%d/%m/%Y", "--encoding=cp1252"
    printed = json.loads(run(*command, *options, "--skip=1", piped=piped).out)
    assert printed["score"] == pytest.approx(batten.gam(command[2], data).score)


def test_a_warning_is_one_plain_line(run):
    DATA.assign(x=DATA.x.mask(DATA.index < 2)).to_csv("gaps.csv")
    message = "Warning: 2 rows have missing values and were left out of the fit.\n"
    assert run("fit", "gaps.csv", FORMULA).err == message


@pytest.mark.parametrize("out", ["out.csv", "out.parquet", "out.json"])
@pytest.mark.parametrize("interval", ["confidence", "prediction"])
def test_predict_streams_its_rows_in_order(run, monkeypatch, interval, out):
    monkeypatch.setattr(files, "CHUNK_ROWS", 64)
    monkeypatch.setattr(passes, "HELD_BYTES", 0)
    model = batten.gam("y ~ g + s(x)", DATA, weights="w")
    model.save("model")
    new = DATA.assign(x=DATA.x.mask((DATA.index % 50 == 0) | (DATA.index // 64 == 2)))
    new.to_csv("new.csv", index=False)
    options = "--se", "--interval", interval, "--level", "0.8", "--out", out
    assert run("predict", "model", "new.csv", *options) == ("", "")
    written = getattr(pd, f"read_{Path(out).suffix[1:]}")(out)
    limits = getattr(model, f"{interval}_intervals")(new, 0.8)
    assert list(written) == ["prediction", "se", "lower", "upper"]
    np.testing.assert_allclose(written, np.column_stack([*model.predict(new, se=True), limits]))


def test_a_missing_prediction_keeps_its_line(run):
    found = table(run("predict", "model", "-", piped=b"x,g\n,a\n0.5,b\n,a\n,b\n"))
    assert found.prediction.isna().tolist() == [True, False, True, True]
    assert json.loads(run("predict", "model", "-", "--json", piped=b"x,g\n").out) == []


def test_classes_stay_text_in_a_spreadsheet(run):
    labels = np.array(["=1+1", 'a"b', "-1", "@x"])[DATA.grade - 1]
    model = batten.gam("s(eta)", DATA, labels, family="multinomial")
    model.save("model")
    found = table(run("predict", "model", "-", piped=b"eta,z\n-3,0\n,0\n3,0\n"))
    assert found.prediction.fillna("").tolist() == ["'=1+1", "", "'@x"]
    assert list(found)[1:] == [f"probability_{label}" for label in model.family.classes]
    np.testing.assert_allclose(found.iloc[:, 1:], model.predict({"eta": [-3, np.nan, 3]}))


def test_predict_takes_streams_and_models_of_arrays(run):
    stream = batten.StreamingGAM("y ~ s(x)")
    stream.save("stream")
    assert "too few rows" in run("predict", "stream", "data.csv", status=2).err
    stream.partial_fit(DATA).save("stream")
    batten.gam("s(0)", DATA.x.to_numpy(), DATA.y).save("array")
    DATA[["x"]].to_csv("x.csv", index=False)
    for saved in ("stream", "array"):
        found = table(run("predict", saved, "x.csv")).prediction
        np.testing.assert_allclose(found, stream.predict(DATA).values, atol=1e-6)


def test_density_gives_its_grid_and_its_picture(run):
    found = table(run("density", "data.csv", "skewed", "--xl", "0", "--plot", "plot.png"))
    result = batten.density_estimate(DATA.skewed, xl=0)
    np.testing.assert_allclose(found.T, [result.grid, result.density], rtol=1e-6)
    assert Path("plot.png").read_bytes().startswith(b"\x89PNG")
    cells = pd.DataFrame(json.loads(run("density", "data.csv", "x", "y", "--json").out))
    surface = batten.density_estimate(DATA[["x", "y"]].to_numpy())
    np.testing.assert_allclose(cells.pivot(index="x", columns="y"), surface.density, atol=1e-6)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("fit none.csv y~x", "none.csv"),
        ("fit - y~x", "the piped input is empty"),
        ("fit data.csv y~s(skewd)", "Did you mean 'skewed'"),
        ("fit data.csv y~x --family poison", "Did you mean 'poisson'"),
        ("fit data.csv y~s(x) --knots 0,1", "hour=0,24"),
        ("fit none.csv y~x --save no/model", "there is no folder"),
        ("fit data.csv y~x --report .", "is a folder"),
        ("fit data.csv y~x --report same --save ./same", "Two outputs"),
        ("fit data.csv y~x --save data.csv", "is an input"),
        ("predict none data.csv", "none: No such file"),
        ("predict data.csv model", "not a saved batten model"),
        ("predict model *.csv --out data.csv", "is an input"),
        ("predict model . --out data.csv", "is an input"),
        ("predict model data.csv --out model", "is an input"),
        ("predict model data.csv --interval confidence --level 95 --out out.csv", "level"),
        ("density data.csv g", "'g'"),
        ("density data.csv x --plot plot.txt", ".png"),
    ],
)
def test_bad_input_gets_one_line_and_changes_nothing(run, arguments, cause):
    before = {path: path.read_bytes() for path in Path().iterdir()}
    out, err = run(*arguments.split(), status=2)
    assert not out and err.startswith("Error: ") and cause in err and err.count("\n") == 1
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_help_has_examples(run):
    for command in ([], ["fit"], ["predict"], ["density"]):
        assert "Examples:" in run(*command, "--help").out
    page = pydoc.render_doc(batten, renderer=pydoc.plaintext)
    assert "gam(formula" in page and "class StreamingGAM" in page


def test_the_version_needs_no_numerical_library():
    done = subprocess.run(
        [sys.executable, "-X", "importtime", *COMMAND[1:], "--version"], capture_output=True
    )
    assert done.stdout.decode() == f"batten {version('batten')}\n" and b"numpy" not in done.stderr


def test_a_closed_pipe_is_quiet(run):
    reading, writing = os.pipe()
    os.close(reading)
    for arguments in (["fit", "data.csv", FORMULA], ["predict", "model", "data.csv"]):
        assert not subprocess.run(COMMAND + arguments, stdout=writing, stderr=-1).stderr
    os.close(writing)


def test_an_interrupt_leaves_no_traceback_and_no_file(run, tmp_path):
    os.mkfifo("pipe")
    before, environment = set(tmp_path.iterdir()), os.environ | {"TMPDIR": str(tmp_path)}
    command = [*COMMAND, "predict", "model", "pipe", "--out", "out.csv"]
    heed = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # a background job ignores it
    with subprocess.Popen(
        command, stderr=subprocess.PIPE, env=environment, preexec_fn=heed
    ) as process:
        with open("pipe", "wb"):  # this waits until the command is reading
            process.send_signal(signal.SIGINT)
        assert (process.wait(60), process.stderr.read().strip()) == (130, b"")
    assert set(tmp_path.iterdir()) == before
