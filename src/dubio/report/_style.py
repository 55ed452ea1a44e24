"""The look that all figures share. A figure is Plotly's JSON as a plain dict, which is quick to build."""

from typing import Any, TypeAlias

Figure: TypeAlias = dict[str, Any]
Trace: TypeAlias = dict[str, Any]

# Okabe and Ito's colours, which stay distinct under every common colour blindness.
BLUE, ORANGE, GREEN, PURPLE, SKY, VERMILION = "#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00"
INK, GREY, RULE = "#1c2733", "#8793a0", "#e6eaee"
COLOURS = (BLUE, ORANGE, GREEN, PURPLE, SKY, VERMILION)
SYMBOLS = ("circle", "square", "diamond", "cross", "star", "pentagon", "hourglass")
FONT = "-apple-system, BlinkMacSystemFont, Segoe UI, Roboto, Arial, sans-serif"


def class_marker(k: int) -> dict[str, Any]:
    """Six colours against seven shapes, so that 42 classes differ and neighbours differ in both."""
    return {"color": COLOURS[k % len(COLOURS)], "symbol": SYMBOLS[k % len(SYMBOLS)]}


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
