"""The demo's front page, which gives the scores and leads to the two reports."""

from collections.abc import Sequence

from jinja2 import Environment, PackageLoader
from markupsafe import Markup

from ._assets import page_style


def demo_page(sections: Sequence[tuple[str, list[str], str]]) -> str:
    """Each section is a title, some sentences and the path of a report."""
    environment = Environment(loader=PackageLoader("dubio.report"), autoescape=True)
    return environment.get_template("demo.html").render(sections=sections, style=Markup(page_style()))
