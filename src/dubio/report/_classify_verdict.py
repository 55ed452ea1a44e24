"""A classified batch's verdict in plain words."""

from .._wording import count
from ._data import Summary


def is_one_sample(summary: Summary) -> bool:
    """One row, or the replicates of one specimen."""
    return summary["n_rows"] == 1 or summary.get("groups", {}).get("n_groups") == 1


def _claims(summary: Summary) -> tuple[int, int, int]:
    """How many were tested, rejected and not tested. One specimen makes one claim."""
    claims = summary.get("claims", {})
    counts = summary.get("groups", claims) if is_one_sample(summary) else claims
    return counts.get("n_tested", 0), counts.get("n_rejected", 0), claims.get("n_untested", 0)


def tone(summary: Summary) -> str:
    """Green is only for a result that leaves nothing to do."""
    _, n_rejected, n_untested = _claims(summary)
    if summary["verdict"] in ("shifted", "false_claims") or (n_rejected and is_one_sample(summary)):
        return "bad"
    if summary["verdict"] == "new_classes":
        return "new"
    return "good" if summary["verdict"] == "nothing_new" and not n_rejected + n_untested else "unsure"


def headline(summary: Summary) -> str:
    """A claim that did not stand comes before any word that all is well."""
    verdict, (n_tested, n_rejected, n_untested) = summary["verdict"], _claims(summary)
    if is_one_sample(summary) and n_tested + n_untested and verdict != "shifted":
        return _one_claim(summary)
    claims = []
    if n_rejected:
        some = "some by " * (n_rejected <= summary["alpha"] * n_tested)
        by_chance = {
            "false_claims": f", {some}more than chance explains",
            "nothing_new": ", which chance can explain",
        }
        are = "is" if n_rejected == 1 else "are"
        claims.append(
            f"{n_rejected:,} of {count(n_tested, 'claim')} {are} rejected{by_chance.get(verdict, '')}."
        )
    if n_untested:
        claims.append(f"{count(n_untested, 'claim')} could not be tested.")
    if claims and verdict in ("nothing_new", "false_claims", "cannot_tell"):
        return " ".join(claims + ["The sampler has not settled."] * (summary.get("converged") is False))
    if n_tested and not claims:
        claims.append("The claim stands." if n_tested == 1 else f"All {n_tested:,} claims stand.")
    return " ".join([_finding(summary), *claims])


def _one_claim(summary: Summary) -> str:
    n_tested, n_rejected, _ = _claims(summary)
    if not n_tested:
        return "Not tested: the sample can be neither accepted nor rejected."
    claim = f"its claim to be “{next(iter(summary['claims']['classes']))}”"
    if n_rejected:
        return f"Reject: the sample does not fit {claim}."
    if summary["verdict"] == "nothing_new":
        return f"Accept: the sample fits {claim}."
    return f"Test again: {claim} stands, but not beyond doubt."


def _finding(summary: Summary) -> str:
    n_rows, n_stray = summary["n_rows"], summary["n_stray"]
    classes = count(summary["n_new_classes"], "new class", "new classes")
    match summary["verdict"]:
        case "nothing_new" if n_rows == 1:
            return "Nothing new: the sample fits a known class."
        case "nothing_new":
            return f"Nothing new: no new class and no stray among {n_rows:,} rows."
        case "strays_only" if n_rows == 1:
            return "A stray: the sample fits no known class."
        case "strays_only":
            fit = "fits" if n_stray == 1 else "fit"
            return f"No new class, but {n_stray:,} of {count(n_rows, 'row')} {fit} no known class."
        case "new_classes":
            return f"Found {classes}, holding {summary['n_new']:,} of {count(n_rows, 'row')}."
        case "shifted":
            besides = " and ".join(
                one for one in (classes, count(n_stray, "stray")) if not one.startswith("0")
            )
            undone = f" With that undone, it holds {besides}." if besides else ""
            return f"The whole batch looks shifted from the training data.{undone}"
        case "cannot_tell" if summary.get("converged") is False:
            return "The sampler has not settled, so this is no all-clear."
        case "cannot_tell":
            return "These measurements cannot tell whether the batch holds anything new."
    raise ValueError(f"unknown verdict {summary['verdict']!r}")


def details(summary: Summary) -> list[str]:
    sentences = error_rate_sentence, specimens_sentence, controls_sentence, repeats_sentence
    return [sentence(summary) for sentence in sentences]


def error_rate_sentence(summary: Summary) -> str:
    if not (n := _claims(summary)[0]):
        return ""
    alpha = summary["alpha"]
    expected = f", which would be about {alpha * n:,.0f} of these {n:,}" if alpha * n >= 1 else ""
    return f"A true claim is rejected by chance up to {100 * alpha:g}% of the time{expected}."


def specimens_sentence(summary: Summary) -> str:
    if not (groups := summary.get("groups")) or is_one_sample(summary):
        return ""
    claims = (
        f"; claims rejected: {groups['n_rejected']:,} of {groups['n_tested']:,}"
        if groups.get("n_tested")
        else ""
    )
    strays = count(groups["n_stray"], "stray")
    return f"By specimen: {groups['n_known']:,} known, {groups['n_new']:,} new and {strays}{claims}."


def controls_sentence(summary: Summary) -> str:
    if controls := summary.get("controls"):
        return f"The results are adjusted for drift by {count(controls['n_rows'], 'control')}."
    if summary.get("needs_controls"):
        return "Most of the batch is unfamiliar. Without controls, drift and novelty cannot be told apart."
    return ""


def repeats_sentence(summary: Summary) -> str:
    n = summary.get("n_repeats")
    return f"{count(n, 'row repeats', 'rows repeat')} a training row, exactly or nearly." if n else ""


def next_steps(summary: Summary) -> list[str]:
    steps, (_, n_rejected, n_untested) = [], _claims(summary)
    if summary["verdict"] == "shifted":
        steps.append(
            "Look for a change of instrument, calibration, units or sample preparation since training."
        )
    if summary["verdict"] == "shifted" or summary.get("needs_controls"):
        steps.append(
            "Measure a few samples of known classes as this batch was measured, and give them with "
            "--controls. Until then, treat every result here with caution."
        )
    if summary.get("converged") is False:
        steps.append("Run again without --method brand: the default method needs no sampler.")
    if n_classes := summary["n_new_classes"]:
        which = "the" if n_classes == 1 else "each"
        steps += [
            f"Have the typical rows of {which} new class identified by a reference method.",
            "Name what you confirm in the report, which saves those rows as a file for dubio fit.",
        ]
    if n_rejected:
        several = "the rejected claims, lowest p-value first"
        steps.append(f"Re-test {'the rejected sample' if n_rejected == 1 else several}.")
    if n_untested:
        steps.append("Check the spelling of each untested claim, or add samples of that class to training.")
    if n_strays := summary["n_stray"]:
        steps.append(
            f"Check the {'stray' if n_strays == 1 else count(n_strays, 'stray')} for a faulty measurement "
            "or a typing error. A stray that measures the same again may be something rare."
        )
    if not steps and summary["verdict"] != "nothing_new":
        return ["Do not take this as an all-clear. The notes give the cause."]
    if is_one_sample(summary):
        return steps or ["Use the result."]
    return steps or [
        "Use the assigned classes. Where known_proba in the results is low, two classes are close."
    ]
