"""How figures, numbers and users' text look. A figure is Plotly's JSON as a dict, which is quick to build."""

import html
import math
import re
from collections.abc import Sequence
from functools import lru_cache
from textwrap import wrap
from typing import Any, TypeAlias

Figure: TypeAlias = dict[str, Any]
Trace: TypeAlias = dict[str, Any]

# Okabe and Ito's colours, which stay distinct under every common colour blindness.
BLUE, ORANGE, GREEN, PURPLE, SKY, VERMILION = "#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00"
INK, GREY, RULE = "#1c2733", "#8793a0", "#e6eaee"
COLOURS = (BLUE, ORANGE, GREEN, PURPLE, SKY, VERMILION)
FONT = "-apple-system, BlinkMacSystemFont, Segoe UI, Roboto, Arial, sans-serif"
# Control characters, marks that reverse the text after them, and a file name's undecodable bytes.
UNSHOWABLE = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


@lru_cache(4096)
def spelled_out(text: str) -> str:
    return UNSHOWABLE.sub(lambda found: ascii(found[0])[1:-1], text)


def shown(value: object, longest: int = 400) -> str:
    """A label, ID or name as running text, which wraps. Only one of absurd length loses its middle."""
    text = spelled_out(str(value))
    return text if len(text) <= longest else f"{text[: longest // 2]}…{text[1 - longest // 2 :]}"


def first_few(values: Sequence[object], most: int = 12, longest: int = 400) -> str:
    more = f" and {len(values) - most:,} more" if len(values) > most else ""
    return ", ".join(shown(value, longest) for value in values[:most]) + more


@lru_cache(4096)
def plotly_text(text: str, width: int = 48) -> str:
    """In lines of that width, in which Plotly finds no tags, entities, ``$TeX$`` or ``%{templates}``."""
    lines = [shown(text)] if len(text) <= width else wrap(shown(text, 200), width)
    escaped = "<br>".join(html.escape(line, quote=False) for line in lines)
    return escaped.replace("$", "&#36;").replace("%", "&#37;")


def number(value: float) -> str:
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e9 else f"{value:.4g}"


def p_value(value: float) -> str:
    return "<0.0001" if value < 1e-4 else f"{value:.2g}"


def cell_text(value: float, is_number: bool) -> str:
    """A cell of the matrix, which if not a number is a category's indicator."""
    if math.isnan(value):
        return "missing"
    if is_number:
        return number(value)
    return {0.0: "no", 1.0: "yes"}.get(value, f"{value:.0%} yes")


def translucent(colour: str, opacity: float) -> str:
    red, green, blue = bytes.fromhex(colour[1:])
    return f"rgba({red},{green},{blue},{opacity})"


def axis(title: str = "", **settings: Any) -> dict[str, Any]:
    plain = {"gridcolor": RULE, "zeroline": False, "automargin": bool(title), "ticklabelstandoff": 4}
    return {"title": {"text": title, "standoff": 8, "font": {"size": 13}}, **plain, **settings}


def figure(traces: list[Trace], height: int, **layout: Any) -> Figure:
    shared = {
        "height": height,
        "margin": {"l": 8, "r": 8, "t": 12, "b": 8},
        "font": {"family": FONT, "size": 13, "color": INK},
        "paper_bgcolor": "white",
        "plot_bgcolor": "white",
        "hovermode": "closest",
        "hoverlabel": {"bgcolor": "white", "bordercolor": GREY, "font": {"color": INK}, "align": "left"},
        "legend": {"orientation": "h", "x": 0, "y": 1.01, "yanchor": "bottom"},
    }
    return {"data": traces, "layout": shared | layout}
