"""An audit's verdict in plain words."""

from collections.abc import Mapping
from typing import Any

from .._wording import count, percent, percent_range

LEAST_NARROWING, FEWEST_ERRORS = 0.02, 2  # one of which makes another round worth its cost


def _counts(summary: Mapping[str, Any]) -> tuple[Mapping[str, Any], int, str]:
    """The counts, their total and its unit: specimens where there are groups."""
    groups = summary.get("groups")
    return (groups, groups["n_specimens"], "specimen") if groups else (summary, summary["n_rows"], "row")


def headline(summary: Mapping[str, Any]) -> str:
    """The answer in one sentence."""
    counts, total, unit = _counts(summary)
    n, n_corrected, n_odd = counts["n_flagged"], counts.get("n_corrected", 0), counts.get("n_outliers", 0)
    checked = summary.get("checks", {}).get("n_used")
    match summary["verdict"]:
        case "cannot_tell" if summary.get("n_classes") == 1:
            odd = (
                f"{n_odd:,} of {count(total, unit)} {'is' if n_odd == 1 else 'are'}"
                if n_odd
                else f"No {unit} is"
            )
            return f"With one class there are no labels to compare. {odd} unlike the rest."
        case "clean":
            return "No sign of wrong labels."
        case "cannot_tell" if checked:
            return "The re-checks so far do not settle whether labels are wrong."
        case "cannot_tell" if "annotators" in summary:
            return "These votes cannot tell wrong labels from mere disagreement."
        case "cannot_tell":
            return "These measurements cannot tell wrong labels from classes that overlap."
        case "errors_found" if n_corrected:
            more = (
                f"{n:,} more {'is' if n == 1 else 'are'} probably labelled wrongly"
                if n
                else "no other stands out"
            )
            return f"Re-checks corrected {n_corrected:,} of {count(total, unit)}, and {more}."
        case "errors_found" if n:
            return f"{n:,} of {count(total, unit)} {'is' if n == 1 else 'are'} probably labelled wrongly."
        case "errors_found":
            rate = percent(summary["noise_rate"])
            return f"About {rate} of the labels look wrong, but no one {unit} stands out."
    raise ValueError(f"unknown verdict {summary['verdict']!r}")


def rate_sentence(summary: Mapping[str, Any]) -> str:
    """Both ends of the interval."""
    low, high = summary["noise_rate_interval"]
    if low == high:
        return f"Every label was re-checked, and {percent(low)} of them were wrong."
    if not low:
        return f"No label is proved wrong, and up to {percent(high)} of them could be."
    least, most = percent_range(low, high).partition(" to ")[::2]
    return (
        f"At least {least} of the recorded labels are wrong, and up to {most or least} could be. "
        f"The best estimate is {percent(summary['noise_rate'])}."
    )


def outlier_sentence(summary: Mapping[str, Any]) -> str | None:
    if not (n := summary.get("n_outliers")):
        return None
    sentence = f"{count(n, 'row resembles', 'rows resemble')} no class, so relabelling cannot help."
    if sizes := [cluster["n_rows"] for cluster in summary["outlier_clusters"]]:
        alike = "each other" if len(sizes) == 1 else f"each other in {len(sizes)} clusters"
        sentence += f" {sum(sizes):,} of them resemble {alike}, and may be a kind that has no name."
    return sentence


def _narrows(summary: Mapping[str, Any]) -> bool:
    low, high = summary["noise_rate_interval"]
    return high - low - summary["checks"]["width_next"] >= LEAST_NARROWING


def wants_checks(summary: Mapping[str, Any]) -> bool:
    """Whether another round is worth its cost."""
    if summary["verdict"] == "clean" or summary.get("n_classes") == 1 or "checks" not in summary:
        return False
    is_open = not summary["checks"]["n_used"] or summary["verdict"] == "cannot_tell"
    return is_open or _narrows(summary) or summary["checks"]["errors_next"] >= FEWEST_ERRORS


def outlook_sentence(summary: Mapping[str, Any]) -> str:
    """What the next round of re-checks would buy, or that it is time to stop."""
    checks, unit, (low, high) = summary["checks"], _counts(summary)[2], summary["noise_rate_interval"]
    n, errors, width = checks["n_next"], checks["errors_next"], checks["width_next"]
    if not n:
        return f"Every {unit} has been re-checked."
    if not wants_checks(summary):
        return f"You can stop re-checking: {n} more would find few errors, and barely narrow the interval."
    found = f"find about {count(round(errors), 'error')}" if errors >= 0.5 else "find few errors or none"
    if _narrows(summary):
        after = max(100 * width, 1)
        found += f", and narrow the interval from {100 * (high - low):.0f} to about {after:.0f} points"
    again = ", beside the earlier sheets" if checks["n_checked"] else ""
    return (
        f"Re-check the {count(n, unit)} in {checks['sheet']}. Record what you find in the report, or in the "
        f"sheet's column checked_label, and give that back with --checked{again}. That should {found}."
    )


def next_steps(summary: Mapping[str, Any]) -> list[str]:
    verdict, (counts, _, unit), steps = summary["verdict"], _counts(summary), []
    n_flagged, n_disputed, one_class = (
        counts["n_flagged"],
        counts["n_disputed"],
        summary.get("n_classes") == 1,
    )
    if verdict == "clean":
        steps.append("Use the labels as they are.")
    elif "checks" in summary and not one_class:
        steps.append(outlook_sentence(summary))
    copies = [one["name"] for one in summary.get("outputs", ()) if one["name"].startswith("corrected")]
    if copies and counts.get("n_corrected"):
        steps.append(f"Take {copies[0]} for your table with the re-checked labels, and no other change.")
    if n_flagged and verdict != "clean":
        steps.append(
            f"Check the records of the {count(n_flagged, f'flagged {unit}')}, or test again, "
            "before you change any label."
        )
    if verdict == "cannot_tell" and not one_class:
        disputed = (
            f" The evidence favours another class for {count(n_disputed, unit)}, through error or overlap."
        )
        steps.append("Do not take this as a sign that the labels are right." + disputed * bool(n_disputed))
    if n := summary.get("n_outliers"):
        outliers = "outlier" if n == 1 else count(n, "outlier")
        steps.append(f"Look at the {outliers}, for failed measurements or a class that needs a name.")
    return steps
