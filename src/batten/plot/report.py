"""One HTML page that holds everything it shows."""

from base64 import b64encode
from importlib.resources import files

from batten.inference import Check, Summary
from batten.plot.decomposition import decomposition
from batten.plot.diagnostics import diagnostics
from batten.plot.scene import Scene
from batten.plot.style import Picture


def report(scene: Scene, summary: Summary, checks: Check | None) -> str:
    """The page's text. Diagnostics and checks need rows with their response."""
    from jinja2 import Environment, StrictUndefined

    environment = Environment(autoescape=True, undefined=StrictUndefined)
    template = files(__package__).joinpath("report.html").read_text(encoding="utf-8")
    return environment.from_string(template).render(
        response=scene.response,
        summary=summary,
        checks=checks,
        decomposition=_image(decomposition(scene)),
        diagnostics=_image(diagnostics(scene)) if scene.has_response else None,
    )


def _image(figure: Picture) -> dict[str, object]:
    return {
        "png": b64encode(figure.png()).decode(),
        "width": round(96 * figure.get_figwidth()),
        "panels": "; ".join(axes.get_title() for axes in figure.axes),
    }
