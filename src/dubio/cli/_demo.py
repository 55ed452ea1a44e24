"""``dubio demo``."""

from pathlib import Path

from ..api._options import Options
from . import _parameters as shared
from ._terminal import is_interactive, say, show_destination


def demo(out: shared.Out = Path("dubio-demo")) -> None:
    """Spoil a real table on purpose, run both jobs, and score them against the truth."""
    from ..api._demo import run_demo

    for section in run_demo(Options(progress=is_interactive()), out):
        say(section.title, bold=True)
        for line in section.lines:
            say(line, bullet="  ")
        say()
    show_destination(out)
