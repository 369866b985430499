import subprocess
import sys

from simulated import simulate

import batten
from batten.fitting import progress

DATA = simulate(200)


def test_a_bar_that_is_asked_for_counts_passes_on_standard_error(capsys):
    batten.gam("y ~ s(x)", DATA, progress=True)
    shown = capsys.readouterr()
    assert "2 passes" in shown.err
    assert not shown.out


def test_there_is_no_bar_in_a_pipe(capsys, monkeypatch):
    monkeypatch.setattr(progress, "_PATIENCE", 0)
    batten.gam("count ~ s(x)", DATA, family="poisson")
    assert capsys.readouterr() == ("", "")


def test_a_small_fit_loads_no_compiler_and_no_plots():
    program = """
import sys, numpy, batten
x = numpy.random.default_rng(0).random((500, 3))
batten.gam("s(0) + te(1, 2)", x, x[:, 0] > x[:, 2] ** 2 * x[::-1, 1], family="binomial").predict(x)
print(*{"numba", "matplotlib", "duckdb", "dask", "sklearn"} & set(sys.modules))
"""
    assert not subprocess.check_output([sys.executable, "-c", program]).strip()
