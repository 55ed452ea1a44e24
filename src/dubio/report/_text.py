"""Users' text, made fit to display."""

import html
import re
from collections.abc import Iterable
from functools import lru_cache

from markupsafe import Markup, escape

from .._wording import abbreviations

# Control characters, marks that reverse the text after them, and a file name's undecodable bytes.
_UNSHOWABLE = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


@lru_cache(4096)
def spelled_out(text: str) -> str:
    return _UNSHOWABLE.sub(lambda found: ascii(found[0])[1:-1], text)


def shown(value: object, longest: int = 400) -> str:
    """A label, ID or name as running text, which wraps. Only one of absurd length loses its middle."""
    text = spelled_out(str(value))
    return text if len(text) <= longest else f"{text[: longest // 2]}…{text[1 - longest // 2 :]}"


def with_options(sentence: str) -> Markup:
    """An option such as --checked is set as code, which no line break splits."""
    return Markup(re.sub(r"--[a-z-]+", r"<code>\g<0></code>", str(escape(spelled_out(sentence)))))


def plotly_text(value: object) -> str:
    """Text in which Plotly finds no tags, entities, ``$TeX$`` or ``%{templates}``."""
    return html.escape(shown(value), quote=False).replace("$", "&#36;").replace("%", "&#37;")


def plotly_names(names: Iterable[object], longest: int = 32) -> list[str]:
    """For a legend, axis or tooltip, which cannot wrap: each is short, and unlike the others."""
    whole = [spelled_out(str(name)) for name in names]
    short = abbreviations(whole, longest)
    return [plotly_text(short[name]) for name in whole]


def number(value: float) -> str:
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e9 else f"{value:.4g}"


def p_value(value: float) -> str:
    return f"{value:.2g}"
