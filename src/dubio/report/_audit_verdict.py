"""An audit's verdict in plain words."""

from typing import NamedTuple

from .._wording import count, percent, percent_range
from ._data import Summary
from ._style import number

LEAST_NARROWING, FEWEST_ERRORS = 0.02, 2  # one of which makes another round worth its cost


class TargetWords(NamedTuple):
    """How a kind of target is spoken of."""

    plural: str
    counted: str  # what the share of errors is a share of
    flaw: str  # of flagged rows
    confounder: str  # what looks like an error, and is none


TERMS = {
    "label": TargetWords(
        "labels", "recorded labels", "{be} probably labelled wrongly", "classes that overlap"
    ),
    "value": TargetWords("values", "recorded values", "probably {have} a wrong value", "noise"),
    "tags": TargetWords("tags", "rows’ sets of tags", "probably {have} a wrong or missing tag", "hard cases"),
}


def _the(n: int, noun: str) -> str:
    return f"the {noun if n == 1 else count(n, noun)}"


def terms(summary: Summary) -> TargetWords:
    return TERMS[summary.get("target", "label")]


def tally(summary: Summary) -> tuple[Summary, int, str]:
    """The counts, their total and its unit: specimens where there are groups."""
    groups = summary.get("groups")
    return (groups, groups["n_specimens"], "specimen") if groups else (summary, summary["n_rows"], "row")


def has_one_class(summary: Summary) -> bool:
    return summary.get("target", "label") == "label" and summary.get("n_classes") == 1


def n_seen_before(summary: Summary) -> int:
    """Rows that an earlier split has shown, by a duplicate or by their specimen."""
    return sum(one["n_leaked"] + one["n_same_specimen"] for one in summary.get("splits", ()))


def is_spotless(summary: Summary) -> bool:
    """A clean table may still have a few flagged rows, which must not pass unseen."""
    return summary["verdict"] == "clean" and not summary["n_flagged"]


def tone(summary: Summary) -> str:
    """Green is only for a result that leaves nothing to do."""
    if summary["verdict"] == "errors_found" or n_seen_before(summary):
        return "bad"
    return "good" if is_spotless(summary) and not _n_conflicting(summary) else "unsure"


def headline(summary: Summary) -> str:
    n = n_seen_before(summary)
    return _finding(summary) + (f" {count(n, 'row leaks', 'rows leak')} between splits." if n else "")


def _finding(summary: Summary) -> str:
    (counts, total, unit), words = tally(summary), terms(summary)
    n, n_corrected, n_odd = counts["n_flagged"], counts.get("n_corrected", 0), counts.get("n_outliers", 0)
    wrong = words.flaw.format(be="is" if n == 1 else "are", have="has" if n == 1 else "have")
    of_all = f"of {count(total, unit)}"
    match summary["verdict"]:
        case "cannot_tell" if has_one_class(summary):
            odd = f"{n_odd:,} {of_all} {'is' if n_odd == 1 else 'are'}" if n_odd else f"No {unit} is"
            return f"With one class there are no labels to compare. {odd} unlike the rest."
        case "clean" if n:
            return (
                f"Few {words.plural} can be wrong, but {n:,} {of_all} {'needs' if n == 1 else 'need'} a look."
            )
        case "clean":
            return f"No sign of wrong {words.plural}."
        case "cannot_tell" if summary.get("checks", {}).get("n_used"):
            return f"The re-checks so far do not settle whether {words.plural} are wrong."
        case "cannot_tell" if "annotators" in summary:
            return "These votes cannot tell wrong labels from mere disagreement."
        case "cannot_tell":
            start = f"{n:,} {of_all} {'looks' if n == 1 else 'look'} wrong, but the" if n else "The"
            return f"{start} data cannot tell wrong {words.plural} from {words.confounder}."
        case "errors_found" if n_corrected:
            more = f"{n:,} more {wrong}" if n else "no other stands out"
            return f"Re-checks corrected {n_corrected:,} {of_all}, and {more}."
        case "errors_found" if n:
            return f"{n:,} {of_all} {wrong}."
        case "errors_found":
            rate = percent(summary["noise_rate"])
            return f"About {rate} of the {words.counted} look wrong, but no one {unit} stands out."
    raise ValueError(f"unknown verdict {summary['verdict']!r}")


def details(summary: Summary) -> list[str]:
    sentences = rate_sentence, specimens_sentence, outlier_sentence, duplicates_sentence
    return [*(sentence(summary) for sentence in sentences), *leakage_sentences(summary)]


def rate_sentence(summary: Summary) -> str:
    """Both ends of the interval."""
    (low, high), counted = summary["noise_rate_interval"], terms(summary).counted
    if has_one_class(summary):
        return ""
    if low == high:
        return f"All the {counted} were re-checked, and {percent(low)} of them were wrong."
    if not low and _n_conflicting(summary):
        return f"Up to {percent(high)} of the {counted} could be wrong."
    if not low:
        return f"None of the {counted} is proved wrong, and up to {percent(high)} of them could be."
    least, most = percent_range(low, high).partition(" to ")[::2]
    return (
        f"At least {least} of the {counted} are wrong, and up to {most or least} could be. "
        f"The best estimate is {percent(summary['noise_rate'])}."
    )


def specimens_sentence(summary: Summary) -> str:
    groups = summary.get("groups")
    if not groups or groups.get("n_groups", groups["n_specimens"]) == groups["n_specimens"]:
        return ""
    return (
        f"The {count(groups['n_groups'], 'group')} {'is' if groups['n_groups'] == 1 else 'are'} judged as "
        f"{groups['n_specimens']:,} specimens: rows of one group with different {terms(summary).plural} "
        "count apart, as do rows with no group."
    )


def outlier_sentence(summary: Summary) -> str:
    if not (n := summary.get("n_outliers")):
        return ""
    usual = "no class" if summary.get("target", "label") == "label" else "few others"
    sentence = f"{count(n, 'row resembles', 'rows resemble')} {usual}."
    if sizes := [cluster["n_rows"] for cluster in summary.get("outlier_clusters", ())]:
        alike = "each other" if len(sizes) == 1 else f"each other in {len(sizes)} clusters"
        some = "They" if sum(sizes) == n else f"{sum(sizes):,} of them"
        sentence += f" {some} resemble {alike}, and may be a kind that has no name."
    return sentence


def duplicates_sentence(summary: Summary) -> str:
    if not (n := summary.get("n_duplicates")):
        return ""
    sentence = f"{count(n, 'row repeats', 'rows repeat')} an earlier row, exactly or nearly."
    if n_sets := _n_conflicting(summary):
        return f"{sentence} The {terms(summary).plural} disagree in {count(n_sets, 'set')} of duplicates."
    return sentence


def _n_conflicting(summary: Summary) -> int:
    return summary.get("duplicates", {}).get("n_conflicting", 0)


def leakage_sentences(summary: Summary) -> list[str]:
    splits, sentences = summary.get("splits", ()), []
    for one in splits:
        if n := one["n_leaked"] + one["n_same_specimen"]:
            how = {"a duplicate": one["n_leaked"], "a replicate": one["n_same_specimen"]}
            ways = " or ".join(way for way, some in how.items() if some)
            some = f"{n:,} of {count(one['n_rows'], 'row')} {'has' if n == 1 else 'have'}"
            sentence = f"In {one['split']}, {some} {ways} in an earlier split."
            for key, name, say in ("accuracy", "accuracy", percent), ("rmse", "RMSE", number):
                if (without := one.get(f"{key}_without_leaked")) is not None:
                    sentence += f" Its {name} is {say(one[key])} with them, and {say(without)} without."
            sentences.append(sentence)
    return sentences or ["No row leaks between the splits."] * bool(splits)


def _narrows(summary: Summary) -> bool:
    low, high = summary["noise_rate_interval"]
    return high - low - summary["checks"]["width_next"] >= LEAST_NARROWING


def wants_checks(summary: Summary) -> bool:
    """Whether another round is worth its cost."""
    if summary["verdict"] == "clean" or has_one_class(summary) or "checks" not in summary:
        return False
    is_open = not summary["checks"]["n_used"] or summary["verdict"] == "cannot_tell"
    return is_open or _narrows(summary) or summary["checks"]["errors_next"] >= FEWEST_ERRORS


def outlook_sentence(summary: Summary) -> str:
    """What the next round of re-checks would buy, or that it is time to stop."""
    checks, unit, (low, high) = summary["checks"], tally(summary)[2], summary["noise_rate_interval"]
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
    sheet, option = (checks["sheet"], "--checked") if "sheet" in checks else ("result.to_check", "checked=")
    return (
        f"Re-check the {count(n, unit)} in {sheet}, which should {found}. Record the answers in the report "
        f"or in the column checked_{summary.get('target', 'label')}, and give them with {option}{again}."
    )


def next_steps(summary: Summary) -> list[str]:
    verdict, (counts, _, unit), words, steps = summary["verdict"], tally(summary), terms(summary), []
    if n_seen_before(summary):
        steps.append(
            "Take the leaked rows out of the later split, or split again, before you trust its scores."
        )
    if n := _n_conflicting(summary):
        steps.append(f"Settle {_the(n, 'set')} of duplicates whose {words.plural} disagree.")
    if counts["n_flagged"]:
        flagged = _the(counts["n_flagged"], f"flagged {unit}")
        steps.append(f"Check the records of {flagged}, or test again, before you change any {words.plural}.")
    if verdict == "clean":
        steps.append(f"Use the {'other ' * bool(n or counts['n_flagged'])}{words.plural} as they are.")
    elif "checks" in summary and not has_one_class(summary):
        steps.append(outlook_sentence(summary))
    copies = [one["name"] for one in summary.get("outputs", ()) if one["name"].startswith("corrected")]
    if copies and counts.get("n_corrected"):
        steps.append(f"Take {copies[0]}: your table with the re-checked {words.plural}, and no other change.")
    if verdict == "cannot_tell" and not has_one_class(summary):
        steps.append(f"Do not take this as a sign that the {words.plural} are right.")
    if n := summary.get("n_outliers", 0):
        steps.append(f"Look at {_the(n, 'outlier')}, for failed measurements or a kind that needs a name.")
    return steps
