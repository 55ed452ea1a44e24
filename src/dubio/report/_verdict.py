"""The verdict in plain words, for the page and the terminal alike.

Both functions read the contents of summary.json: ``verdict`` and ``n_rows``; for an audit
``noise_rate``, ``noise_rate_interval``, ``n_flagged`` and ``n_disputed``; for a batch
``n_new_classes``, and the rows of each status as ``n_new`` and ``n_stray``. They quote no user's text.
"""

from collections.abc import Mapping
from typing import Any, TypeAlias

from .._wording import count

Summary: TypeAlias = Mapping[str, Any]


def percent(share: float) -> str:
    """A share, with a decimal only where it is small."""
    if 0 < share < 0.0005:
        return "<0.1%"
    if 0.99 < share < 1:
        return ">99%"
    return f"{share:.1%}" if 0 < share < 0.0995 else f"{share:.0%}"


def headline(summary: Summary) -> str:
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
        case "nothing_new":
            rows = "the row fits" if n_rows == 1 else f"all {n_rows:,} rows fit"
            return f"Nothing new: {rows} the known classes."
        case "strays_only":
            n = summary["n_stray"]
            fit = "fits" if n == 1 else "fit"
            return f"No new class, but {n:,} of {count(n_rows, 'row')} {fit} no known class."
        case "new_classes":
            classes = count(summary["n_new_classes"], "new class", "new classes")
            return f"Found {classes}, holding {summary['n_new']:,} of {count(n_rows, 'row')}."
        case "shifted":
            return "The whole batch looks shifted from the training data."
    raise ValueError(f"unknown verdict {summary['verdict']!r}")


def next_steps(summary: Summary) -> list[str]:
    """What to do about it, most pressing first."""
    return _after_audit(summary) if "n_flagged" in summary else _after_classify(summary)


def _after_audit(summary: Summary) -> list[str]:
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


def _after_classify(summary: Summary) -> list[str]:
    if summary["verdict"] == "shifted":
        return [
            "Look for a change of instrument, calibration, units or sample preparation since training.",
            "Measure a few samples of known class alongside this batch. Until they agree with the "
            "training data, treat every label here with caution.",
        ]
    steps = []
    if n_classes := summary["n_new_classes"]:
        steps += [
            f"Have the typical rows of {'the' if n_classes == 1 else 'each'} new class identified "
            "by a reference method.",
            "Add what you confirm to the training data, under its real name.",
        ]
    if n_strays := summary["n_stray"]:
        steps.append(
            f"Check the {count(n_strays, 'stray')} for a faulty measurement or a typing error. "
            "A stray that measures the same again may be something rare."
        )
    return steps or [
        "Use the assigned classes. Where known_proba in the results is low, two classes are close."
    ]
