"""The demo's front page, which gives the scores and leads to the two reports."""

from collections.abc import Sequence
from importlib.resources import files

from jinja2 import Environment, PackageLoader
from markupsafe import Markup


def demo_page(sections: Sequence[tuple[str, list[str], str]]) -> str:
    """Each section is a title, some sentences and the path of a report."""
    environment = Environment(loader=PackageLoader("dubio.report"), autoescape=True)
    style = (files("dubio.report") / "static" / "report.css").read_text(encoding="utf-8")
    return environment.get_template("demo.html").render(sections=sections, style=Markup(style))
