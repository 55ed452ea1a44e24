"""A classified batch's verdict in plain words."""

from collections.abc import Mapping
from typing import Any

from .._wording import count


def headline(summary: Mapping[str, Any]) -> str:
    """The answer in one sentence, and another if the batch made claims."""
    if not (claims := summary.get("claims")):
        return _finding(summary)
    n, n_rejected = claims["n_tested"], claims["n_rejected"]
    if n == 1:
        return f"{_finding(summary)} The claim {'is rejected' if n_rejected else 'stands'}."
    if not n_rejected:
        return f"{_finding(summary)} All {n:,} claims stand."
    return (
        f"{_finding(summary)} {n_rejected:,} of {n:,} claims {'is' if n_rejected == 1 else 'are'} rejected."
    )


def specimens_sentence(groups: Mapping[str, int]) -> str:
    rejected = ""
    if groups.get("n_tested"):
        rejected = f"; claims rejected: {groups['n_rejected']:,} of {groups['n_tested']:,}"
    return (
        f"By specimen (groups.csv): {groups['n_known']:,} known, {groups['n_new']:,} new and "
        f"{count(groups['n_stray'], 'stray')}{rejected}."
    )


def _finding(summary: Mapping[str, Any]) -> str:
    n_rows = summary["n_rows"]
    match summary["verdict"]:
        case "nothing_new":
            if n_rows == 1:
                return "Nothing new: the row fits a known class."
            return f"Nothing new: no new class and no stray among {n_rows:,} rows."
        case "strays_only" if n_rows == 1:
            return "A stray: the row fits no known class."
        case "strays_only":
            n = summary["n_stray"]
            fit = "fits" if n == 1 else "fit"
            return f"No new class, but {n:,} of {count(n_rows, 'row')} {fit} no known class."
        case "new_classes":
            classes = count(summary["n_new_classes"], "new class", "new classes")
            return f"Found {classes}, holding {summary['n_new']:,} of {count(n_rows, 'row')}."
        case "shifted":
            found = [
                count(summary["n_new_classes"], "new class", "new classes"),
                count(summary["n_stray"], "stray"),
            ]
            besides = " and ".join(part for part in found if not part.startswith("0"))
            return "The whole batch looks shifted from the training data." + (
                f" With that undone, it holds {besides}." if besides else ""
            )
    raise ValueError(f"unknown verdict {summary['verdict']!r}")


def next_steps(summary: Mapping[str, Any]) -> list[str]:
    steps = []
    if summary["verdict"] == "shifted":
        steps += [
            "Look for a change of instrument, calibration, units or sample preparation since training.",
            "Measure a few samples of known class alongside this batch. Until they agree with the "
            "training data, treat every label here with caution.",
        ]
    if n_classes := summary["n_new_classes"]:
        steps += [
            f"Have the typical rows of {'the' if n_classes == 1 else 'each'} new class identified "
            "by a reference method.",
            "Name what you confirm in the report, which saves those rows as a file. Add it to the training "
            "data, or to a saved model with dubio fit MODEL MORE.",
        ]
    if n_strays := summary["n_stray"]:
        steps.append(
            f"Check the {'stray' if n_strays == 1 else count(n_strays, 'stray')} for a faulty measurement "
            "or a typing error. A stray that measures the same again may be something rare."
        )
    if (claims := summary.get("claims")) and claims["n_rejected"]:
        alpha, n = summary["alpha"], claims["n_tested"]
        chance = f", which would be about {alpha * n:,.0f} of these {n:,}" if alpha * n >= 1 else ""
        steps.append(
            "Re-test the rejected claims, lowest p-value first. A true claim is rejected by chance up to "
            f"{100 * alpha:g}% of the time{chance}."
        )
    return steps or [
        "Use the assigned classes. Where known_proba in the results is low, two classes are close."
    ]
