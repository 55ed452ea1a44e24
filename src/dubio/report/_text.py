"""Users' text, made fit to display."""

import html
import re

# Control characters, marks that reverse the text after them, and a file name's undecodable bytes.
_UNSHOWABLE = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def spelled_out(text: str) -> str:
    return _UNSHOWABLE.sub(lambda found: ascii(found[0])[1:-1], text)


def shown(value: object, longest: int = 100) -> str:
    """A label, ID or name on one line. A long one keeps both ends, since either may tell it apart."""
    text = spelled_out(str(value))
    return text if len(text) <= longest else f"{text[: longest // 2]}…{text[1 - longest // 2 :]}"


def plotly_text(value: object, longest: int = 32) -> str:
    """Text in which Plotly finds no tags, entities, ``$TeX$`` or ``%{templates}``."""
    return html.escape(shown(value, longest), quote=False).replace("$", "&#36;").replace("%", "&#37;")


def number(value: float) -> str:
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e9 else f"{value:.4g}"
