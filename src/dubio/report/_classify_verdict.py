"""A classified batch's verdict in plain words."""

from collections.abc import Mapping
from typing import Any

from .._wording import count


def headline(summary: Mapping[str, Any]) -> str:
    """The answer in one sentence."""
    n_rows = summary["n_rows"]
    match summary["verdict"]:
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


def next_steps(summary: Mapping[str, Any]) -> list[str]:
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
