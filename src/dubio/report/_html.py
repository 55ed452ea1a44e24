"""report.html: one file that holds its own styles, scripts and data."""

import base64
import hashlib
import re
from collections.abc import Sequence
from functools import cache
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape
from plotly.offline import get_plotlyjs

from .._wording import count, percent, percent_range
from . import _verdict
from ._audit_page import audit_page
from ._classify_page import classify_page
from ._data import ReportData, Summary
from ._profiles import plain_columns
from ._store import Store
from ._style import number, p_value, shown, spelled_out

STYLES = ("page.css", "browser.css", "print.css")
IMPORT = re.compile(r'^import [^;]* from "\./(\w+\.js)";\n', re.MULTILINE)


def render_report(data: ReportData, summary: Summary) -> str:
    """The page of either job. Counts come from ``summary``, since ``data`` may be a sample."""
    store, is_audit = Store(), _verdict.is_audit(summary)
    page = (audit_page if is_audit else classify_page)(data, summary, store)
    plotly, script = get_plotlyjs() if data.X.shape[1] else "", _script()
    template = _environment().get_template("audit.html" if is_audit else "classify.html")
    return template.render(
        page,
        summary=summary,
        data=data,
        is_audit=is_audit,
        words=_verdict.words_of(summary),
        target=summary.get("target", "label"),
        is_spectra=data.features.axis is not None,
        has_columns=len(plain_columns(data.features)) > 0,
        has_pictures="image" in data.rows.columns,
        has_groups="group" in data.rows.columns,
        store=Markup(store.to_json()),
        plotly=Markup(plotly),
        script=Markup(script),
        hashes=[base64.b64encode(hashlib.sha256(one.encode()).digest()).decode() for one in (plotly, script)],
    )


def demo_page(sections: Sequence[tuple[str, list[str], str]]) -> str:
    """The demo's front page. Each section is a title, some sentences and the path of a report."""
    return _environment().get_template("demo.html").render(sections=sections)


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("dubio.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: spelled_out(value) if type(value) is str else value,
    )
    style = Markup("".join(map(_static, STYLES)))
    environment.globals.update(style=style, verdict=_verdict)
    environment.filters.update(shown=shown, with_options=_with_options, counted=count)
    environment.filters.update(
        percent=percent, percent_range=percent_range, number=number, p_value=p_value, grouped="{:,.0f}".format
    )
    return environment


def _with_options(sentence: str) -> Markup:
    """An option such as --checked is set as code, which no line break splits."""
    return Markup(re.sub(r"--[a-z-]+", r"<code>\g<0></code>", str(escape(spelled_out(sentence)))))


def _script() -> str:
    """main.js and what it imports, each after its own imports, as one module. So no two share a name."""
    bodies: dict[str, str] = {}

    def add(name: str) -> None:
        source = _static(name)
        for needed in IMPORT.findall(source):
            if needed not in bodies:
                add(needed)
        bodies[name] = re.sub("^export ", "", IMPORT.sub("", source), flags=re.MULTILINE)

    add("main.js")
    return "".join(bodies.values())


def _static(name: str) -> str:
    return (files("dubio.report") / "static" / name).read_text(encoding="utf-8")
