"""An audit's verdict in plain words."""

from collections.abc import Mapping
from typing import Any

from .._wording import count, percent


def headline(summary: Mapping[str, Any]) -> str:
    """The answer in one sentence."""
    n_rows = summary["n_rows"]
    match summary["verdict"]:
        case "clean":
            return "No sign of wrong labels."
        case "cannot_tell":
            return "These measurements cannot tell wrong labels from classes that overlap."
        case "errors_found" if n := summary["n_flagged"]:
            return f"{n:,} of {count(n_rows, 'row')} {'is' if n == 1 else 'are'} probably labelled wrongly."
        case "errors_found":
            return (
                f"About {percent(summary['noise_rate'])} of the labels look wrong, but no one row stands out."
            )
    raise ValueError(f"unknown verdict {summary['verdict']!r}")


def next_steps(summary: Mapping[str, Any]) -> list[str]:
    verdict, n_flagged, n_disputed = summary["verdict"], summary["n_flagged"], summary["n_disputed"]
    disputed, steps = count(n_disputed, "disputed row"), []
    if n_flagged:
        steps.append(
            f"Check the records of the {count(n_flagged, 'flagged row')}, or test again, "
            "before you change any label."
        )
    elif verdict == "clean":
        steps.append("Use the labels as they are.")
    if n_disputed:
        opening = "If you have time, look at" if verdict == "clean" else "Then check" if steps else "Check"
        steps.append(
            f"{opening} the {disputed}. There the measurements favour another class, "
            "through an error or because the classes overlap."
        )
    if verdict == "cannot_tell":
        steps.append(
            "Do not take this as a sign that the labels are right. To settle it, add measurements "
            "that separate the classes, or have a random sample of rows labelled a second time."
        )
    elif verdict == "errors_found":
        steps.append("Correct the errors that you confirm, and run the audit again.")
    return steps
