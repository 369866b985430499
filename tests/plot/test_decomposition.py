import subprocess
import sys

import matplotlib as mpl
import numpy as np
import pandas as pd
import pytest
from matplotlib.contour import ContourSet
from numpy.testing import assert_allclose

from batten import gam
from batten.common import BattenWarning


def limits(band):
    """A band's lower and upper edge at each x."""
    corners = pd.DataFrame(band.get_paths()[0].vertices, columns=["x", "y"])
    return corners.groupby("x").y.agg(["min", "max"]).to_numpy()


def words(texts):
    return [text.get_text() for text in texts]


@pytest.fixture(scope="module")
def model(data):
    return gam("y ~ s(x) + z + g + s(site, bs='re')", data)


@pytest.fixture(scope="module")
def panels(model, data):
    return dict(
        zip(["top", "x", "site", "z", "g"], model.plot_decomposition(data).axes, strict=True)
    )


def test_the_top_is_the_prediction_at_medians_and_commonest_levels(model, data, panels, drawn):
    top = panels["top"]
    x, y = drawn(top, "fit")[0].get_data()
    new = {"x": x, "z": data.z.median(), "g": "b", "site": data.site.mode()[0]}
    assert_allclose(y, model.predict(new))
    assert_allclose(limits(*drawn(top, "confidence")), model.confidence_intervals(new))
    assert_allclose(limits(*drawn(top, "prediction")), model.prediction_intervals(new))
    assert_allclose(drawn(top, "points")[0].get_xydata(), data[["x", "y"]])
    assert (top.get_xlabel(), top.get_ylabel()) == ("x", "y")


def test_without_data_there_are_rugs_but_no_points(model, data, drawn):
    top, smooth, *_ = model.plot_decomposition().axes
    assert not drawn(top, "points")
    assert f"z = {data.z.mean():.4g}, g = b" in top.texts[0].get_text()
    marks = [segment[0, 0] for segment in drawn(smooth, "rug")[0].get_segments()]
    assert len(marks) > 100
    assert set(marks) <= set(data.x)


def test_a_smooth_is_its_table_with_margins_and_zero(model, data, panels, drawn):
    x, y = drawn(panels["x"], "effect")[0].get_data()
    table = model.partial_dependence("s(x)", at=x)
    assert_allclose(y, table.estimate)
    assert_allclose(limits(*drawn(panels["x"], "band")), table[["lower", "upper"]])
    left, right = (shade.get_bbox() for shade in drawn(panels["x"], "extrapolation"))
    assert_allclose([left.x0, left.x1, right.x0], [x[0], data.x.min(), data.x.max()])
    assert drawn(panels["x"], "zero")[0].get_linestyle() == "--"


def test_a_line_has_its_coefficient(model, panels, drawn):
    slope = model.summary().parametric_terms.estimate["z"]
    assert f"{slope:.4g}" in panels["z"].get_title()
    assert_allclose(np.polyfit(*drawn(panels["z"], "effect")[0].get_data(), 1)[0], slope)


def test_bars_stand_against_the_reference(model, panels, drawn):
    estimates = model.summary().parametric_terms.estimate
    widths = [bar.get_width() for bar in drawn(panels["g"], "effect")]
    assert_allclose(widths, [0, estimates["gb"], estimates["gc"]], atol=1e-12)
    assert words(panels["g"].get_yticklabels()) == ["a", "b", "c"]


def test_a_random_effect_is_a_normal_quantile_plot(model, panels, drawn):
    scores, effects = drawn(panels["site"], "quantiles")[0].get_data()
    assert_allclose(effects, np.sort(model.partial_dependence("s(site)").estimate))
    assert_allclose(scores[[0, -1]], [-1.731664, 1.731664], rtol=1e-6)  # qnorm(ppoints(12))


def test_the_levels_of_a_by_share_a_panel(data, drawn):
    model = gam("y ~ g + s(x, by=g)", data)
    axes = model.plot_decomposition(data).axes[1]
    assert words(axes.get_legend().get_texts()) == ["a", "b", "c"]
    for level, line in zip("abc", drawn(axes, "effect"), strict=True):
        table = model.partial_dependence(f"s(x):g{level}", at=line.get_xdata())
        assert_allclose(line.get_ydata(), table.estimate)


def test_a_cycle_is_drawn_whole_and_has_no_margins(data, drawn):
    for axes in gam("y ~ s(z, bs='cc', period=2)", data).plot_decomposition(data).axes:
        assert_allclose(np.ptp(axes.get_xlim()), 2)
        assert not drawn(axes, "extrapolation")


def test_transforms_move_with_their_column(data, drawn):
    model = gam("y ~ s(log(z)) + z + I(z * x) + x", data)
    z, y = drawn(model.plot_decomposition(data).axes[0], "fit")[0].get_data()
    assert_allclose(y, model.predict({"z": z, "x": data.x.median()}))


@pytest.mark.parametrize("term", ["te(x,near_x)", "s(x,near_x)"])
@pytest.mark.parametrize("has_data", [True, False])
def test_a_surface_is_blank_where_there_was_no_data(data, drawn, term, has_data):
    model = gam(f"y ~ {term}", data)
    axes = model.plot_decomposition(data if has_data else None).axes[1]
    heights = drawn(axes, "effect")[0].get_array()
    assert heights.mask[[0, -1], [-1, 0]].all()
    assert not heights.mask.diagonal()[5:-5].any()
    table = model.partial_dependence(term, n=len(heights)).estimate.to_numpy()
    assert_allclose(heights.compressed(), table.reshape(heights.shape).T[~heights.mask])
    assert axes.findobj(ContourSet)


@pytest.mark.parametrize(
    ("right", "counts"),
    [
        ("1", []),
        ("g", [3]),
        ("g * z", [3, 1, 3]),
        ("g:site - 1", [36]),
        ("x:z", [1]),
        ("s(x, by=z) - 1", [1]),
        ("s(x, by=x)", [1]),
        ("s(x, by=site, k=4)", [12]),
        ("s(x, site, bs='fs', k=4)", [12]),
        ("s(g, x, bs='sz', k=4)", [3]),
        ("s(site, z, bs='re')", [1]),
        ("s(site, bs='re', by=g)", [3]),
        ("te(x, z, near_x, k=3)", [1, 1, 1]),
        ("te(x, z, by=g, k=3)", [1, 1, 1]),
        ("s(x) + offset(log(z))", [1]),
    ],
)
def test_every_kind_of_term_is_drawn(data, drawn, right, counts):
    model = gam(f"y ~ {right}", data)
    for rows in (data, None):
        top, *panels = model.plot_decomposition(rows).axes
        assert np.isfinite(drawn(top, "fit")[0].get_ydata()).all()
        assert [len(drawn(a, "effect") + drawn(a, "quantiles")) for a in panels] == counts


def test_a_term_that_was_left_out_has_no_panel(data):
    data = data.assign(same=1.0)
    with pytest.warns(BattenWarning, match="same"):
        model = gam("y ~ same + x", data)
    assert [axes.get_xlabel() for axes in model.plot_decomposition(data).axes] == ["x", "x"]


def test_many_levels_are_cut_to_the_largest(data, drawn):
    data = data.assign(shop=[f"shop {i % 100}" for i in range(len(data))])
    model = gam("y ~ shop", data)
    axes = model.plot_decomposition().axes[1]
    largest = model.summary().parametric_terms.estimate[1:].abs().nlargest(15)
    assert {f"shop{name}" for name in words(axes.get_yticklabels())} == set(largest.index)
    assert "15 largest of 100" in axes.texts[0].get_text()


def test_too_many_panels_warn(data, monkeypatch):
    monkeypatch.setattr(sys.modules["batten.plot.decomposition"], "MOST_PANELS", 2)
    with pytest.warns(BattenWarning, match="first 2 panels"):
        assert len(gam("y ~ x + z + g", data).plot_decomposition().axes) == 3


def test_dates_are_dates_in_their_own_zone(data):
    start = pd.Timestamp("2024-03-01 09:00", tz="Asia/Tokyo")
    data = data.assign(when=start + pd.to_timedelta(8 * data.x, unit="h"))
    figure = gam("y ~ s(when)", data).plot_decomposition(data)
    for axes in figure.axes:
        assert "12:00" in words(axes.get_xticklabels())


def test_arrays_may_come_with_or_without_y(data, drawn):
    X, y = data[["x", "z"]].to_numpy(), data.y.to_numpy()
    model = gam("s(0) + l(1)", X, y)
    top = model.plot_decomposition(X, y).axes[0]
    assert (top.get_xlabel(), top.get_ylabel()) == ("column 0", "y")
    assert drawn(top, "points")
    assert not drawn(model.plot_decomposition(X).axes[0], "points")
    with pytest.raises(ValueError, match="Give the data too"):
        model.plot_decomposition(y=y)
    with pytest.raises(ValueError, match="need rows and their response"):
        model.plot_diagnostics(X)


def test_a_notebook_can_show_it_and_settings_are_untouched(model):
    before = repr(mpl.rcParams)
    figure = model.plot_decomposition()
    assert figure._repr_png_()[0].startswith(b"\x89PNG")
    assert repr(mpl.rcParams) == before


def test_matplotlib_is_imported_late_and_pyplot_never():
    program = """
import sys, batten
model = batten.gam("y ~ x", {"x": [1, 2, 3, 4], "y": [1, 3, 2, 5]})
assert not {"matplotlib", "jinja2"} & set(sys.modules)
model.plot_decomposition()
assert "matplotlib.pyplot" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", program], check=True)


@pytest.mark.parametrize("unit", [1e-4, 1e4])
def test_the_fit_alone_shows_a_hole_in_many_rows(drawn, unit):
    rng = np.random.default_rng(0)
    radius, angle, y = rng.uniform(1, 1.4, 8000), rng.uniform(0, 7, 8000), rng.normal(size=8000)
    ring = {"a": radius * np.cos(angle), "b": radius * np.sin(angle), "w": unit * radius, "y": y}
    axes = gam("y ~ te(a, b, by=w, k=6)", ring).plot_decomposition().axes[1]
    blank = drawn(axes, "effect")[0].get_array().mask
    assert blank[[0, 40, -1], [0, 40, -1]].all()
    assert not blank[[5, 40, 40, -6], [40, 5, -6, 40]].any()
