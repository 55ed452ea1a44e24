"""report.html: one file that holds its own styles, scripts and data."""

import base64
import hashlib
import re
from collections.abc import Sequence
from functools import cache
from graphlib import TopologicalSorter
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape
from plotly.offline import get_plotlyjs

from .._wording import count, percent, percent_range
from ._audit import audit_page
from ._classify import classify_page
from ._data import ReportData, Summary
from ._store import Store
from ._style import first_few, number, p_value, shown, spelled_out
from ._verdict import AuditVerdict, accuracy_sentence, describe_steps, verdict_of

STATIC = files("dubio.report") / "static"
STYLES = ("page.css", "browser.css", "print.css")
FILTERS = (shown, first_few, number, p_value, percent, percent_range, accuracy_sentence, describe_steps)
IMPORT = re.compile(r'^import [^;]* from "\./(\w+\.js)";\n', re.MULTILINE)


def render_report(data: ReportData, summary: Summary) -> str:
    """The page of either job. Counts come from ``summary``, since ``data`` may be a sample."""
    store, verdict = Store(), verdict_of(summary)
    if isinstance(verdict, AuditVerdict):
        template, page = _environment().get_template("audit.html"), audit_page(data, verdict, store)
    else:
        template, page = _environment().get_template("classify.html"), classify_page(data, verdict, store)
    plotly = get_plotlyjs() if data.X.shape[1] else ""
    script = _script()
    return template.render(
        page,
        summary=summary,
        data=data,
        verdict=verdict,
        is_audit=isinstance(verdict, AuditVerdict),
        target=summary.get("target", "label"),
        is_spectra=data.encoder.axis is not None,
        has_columns=len(data.plain_columns) > 0,
        has_pictures="image" in data.rows,
        has_groups="group" in data.rows,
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
    environment.globals["style"] = Markup("".join(map(_static, STYLES)))
    environment.filters.update({function.__name__: function for function in FILTERS})
    environment.filters.update(counted=count, grouped="{:,.0f}".format, with_options=_with_options)
    return environment


def _with_options(sentence: str) -> Markup:
    """An option such as --checked is set as code, which no line break splits."""
    return Markup(re.sub(r"--[a-z-]+", r"<code>\g<0></code>", str(escape(spelled_out(sentence)))))


def _script() -> str:
    """The scripts as one module, each after those that it imports. So no two may share a name."""
    names = sorted(path.name for path in STATIC.iterdir() if re.fullmatch(r"\w+\.js", path.name))
    order = TopologicalSorter({name: IMPORT.findall(_static(name)) for name in names}).static_order()
    return re.sub("^export ", "", IMPORT.sub("", "".join(map(_static, order))), flags=re.MULTILINE)


def _static(name: str) -> str:
    return (STATIC / name).read_text(encoding="utf-8")
