import base64
from html.parser import HTMLParser

import numpy as np
import pytest
from matplotlib.text import Text

from batten import gam

HOSTILE = ["<script>", "$x$", "=1+1", 'a"b', "$\\frac{$", "_x", "{{ 7*7 }}"]


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, text):
        self.text += text

    def values(self, name):
        return [attributes[name] for _, attributes in self.tags if name in attributes]


def test_a_report_holds_summary_plots_and_checks_and_fetches_nothing(data, tmp_path):
    model = gam("y ~ s(x, k=3) + g", data)
    model.report(tmp_path / "report.html", data)
    page = Page(tmp_path / "report.html")
    assert model.formula in page.text
    assert f"{model.edf['s(x)']:.2f}" in page.text
    assert model.check(data).findings.message[0] in page.text
    images = [source.removeprefix("data:image/png;base64,") for source in page.values("src")]
    assert [base64.b64decode(image)[:4] for image in images] == [b"\x89PNG"] * 2
    assert page.values("href") == [f"#{section}" for section in page.values("id")]
    assert "url(" not in page.text


def test_without_data_it_says_what_is_missing(data, tmp_path):
    gam("y ~ s(x)", data).report(str(tmp_path / "report.html"))
    page = Page(tmp_path / "report.html")
    assert len(page.values("src")) == 1
    assert "Diagnostics and checks need the data" in page.text


def test_a_failure_leaves_the_old_report(data, tmp_path):
    path = tmp_path / "report.html"
    path.write_text("old")
    with pytest.raises(ValueError, match="'x'"):
        gam("y ~ s(x)", data).report(path, data.drop(columns="x"))
    assert path.read_text() == "old"
    assert list(tmp_path.iterdir()) == [path]


def test_names_and_levels_stay_text(data, tmp_path):
    names = {"y": "</title><script>$y$", "x": "$x$", "z": 'a"b', "near_x": "=1+1", "g": "<script>"}
    data = data.assign(g=np.resize(HOSTILE, len(data))).rename(columns=names)
    y, x, z, near_x, g = (f"`{name}`" for name in names.values())
    model = gam(f"{y} ~ {g} + s({x}, by={g}, k=4) + te({z}, {near_x}, k=3)", data)

    model.report(tmp_path / "report.html", data)
    page = Page(tmp_path / "report.html")
    assert "script" not in {tag for tag, _ in page.tags}
    assert all(name in page.text for name in [*HOSTILE, *names.values()])
    assert 'a"b' in page.values("alt")[0]

    figure = model.plot_decomposition(data)
    _, curves, _, bars = figure.axes
    assert {text.get_text() for text in curves.get_legend().get_texts()} == set(HOSTILE)
    assert {text.get_text() for text in bars.get_yticklabels()} == set(HOSTILE)
    for picture in (figure, model.plot_diagnostics(data)):
        picture.draw_without_rendering()
        dollars = [text for text in picture.findobj(Text) if "$" in text.get_text()]
        assert dollars
        assert not any(text.get_parse_math() for text in dollars)


def test_long_names_stay_inside_the_figure(data):
    name = "temperature of the water at the inlet " * 10 + "(°C)"
    data = data.rename(columns={"x": name}).assign(g=data.g * 300)
    figure = gam(f"y ~ g + s(`{name}`, by=g) + `{name}`:z", data).plot_decomposition(data)
    figure.draw_without_rendering()
    assert figure.axes[1].get_xlabel().endswith("(°C)")
    for axes in figure.axes:
        assert axes.get_position().width > 0.15
        assert axes.title.get_window_extent().x1 < figure.bbox.x1
