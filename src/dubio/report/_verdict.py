"""The verdict in plain words, for the terminal, the page and the workbook alike, from summary.json."""

from collections.abc import Iterator
from typing import Any

from .._wording import count, percent, percent_range
from ._data import Summary
from ._style import number

LEAST_NARROWING, FEWEST_ERRORS = 0.02, 2  # one of which makes another round of re-checks worth its cost
# For each target: its plural, what the error rate is a share of, what is wrong with a flagged row,
# and what looks like an error and is none.
TERMS = {
    "label": ("labels", "recorded labels", "{be} probably labelled wrongly", "classes that overlap"),
    "value": ("values", "recorded values", "probably {have} a wrong value", "noise"),
    "tags": ("tags", "rows’ sets of tags", "probably {have} a wrong or missing tag", "hard cases"),
}
STEPS: dict[str, Any] = {
    "crop": lambda ends: f"cropped to {ends[0]:g}–{ends[1]:g}",
    "despike": lambda _: "spikes removed",
    "baseline": lambda width: f"baseline subtracted (width {width:g})",
    "smooth": lambda points: f"smoothed over {points} points",
    "derivative": {1: "first derivative", 2: "second derivative"}.get,
    "normalize": {"vector": "scaled to unit length", "snv": "standard normal variate"}.get,
}


def verdict_of(summary: Summary) -> "AuditVerdict | BatchVerdict":
    """Either has a ``tone``, a ``headline``, ``details``, and ``next_steps`` with the most pressing first."""
    return AuditVerdict(summary) if "n_flagged" in summary else BatchVerdict(summary)


def sentences(summary: Summary) -> list[str]:
    """All of the verdict, in order."""
    verdict = verdict_of(summary)
    return [verdict.headline(), *findings(summary), *verdict.next_steps()]


def findings(summary: Summary) -> list[str]:
    """The details, with the accuracy that the page gives in a section of its own."""
    accuracy = [accuracy_sentence(summary["validation"])] if summary.get("validation") else []
    return [*verdict_of(summary).details(), *accuracy]


class AuditVerdict:
    """Where there are groups, ``counts`` are of specimens."""

    def __init__(self, summary: Summary) -> None:
        self.summary = summary
        self.name = summary["verdict"]
        self.target = summary.get("target", "label")
        self.plural, self.counted, self.flaw, self.confounder = TERMS[self.target]
        self.unit = "specimen" if "groups" in summary else "row"
        self.counts = summary.get("groups", summary)
        self.checks = summary.get("checks", {})
        self.n_conflicting = summary.get("duplicates", {}).get("n_conflicting", 0)
        self.n_leaked = sum(map(_n_leaked, summary.get("splits", ())))
        self.has_one_class = self.target == "label" and summary.get("n_classes") == 1
        # A clean table may still have a few flagged rows, which must not pass unseen.
        self.is_spotless = self.name == "clean" and not summary["n_flagged"]

    def tone(self) -> str:
        """Green is only for a result that leaves nothing to do."""
        if self.name == "errors_found" or self.n_leaked:
            return "bad"
        return "good" if self.is_spotless and not self.n_conflicting else "unsure"

    def headline(self) -> str:
        leaks = f" {count(self.n_leaked, 'row leaks', 'rows leak')} between splits." if self.n_leaked else ""
        return self._finding() + leaks

    def _finding(self) -> str:
        n, labels = self.counts["n_flagged"], self.plural
        of_all = f"of {count(self.counts.get('n_specimens') or self.summary['n_rows'], self.unit)}"
        wrong = self.flaw.format(be=_form(n, "is", "are"), have=_form(n, "has", "have"))
        match self.name:
            case "cannot_tell" if self.has_one_class:
                n_odd = self.counts.get("n_outliers")
                odd = f"{n_odd:,} {of_all} {_form(n_odd, 'is', 'are')}" if n_odd else f"No {self.unit} is"
                return f"With one class there are no labels to compare. {odd} unlike the rest."
            case "clean" if n:
                return f"Few {labels} can be wrong, but {n:,} {of_all} {_form(n, 'needs', 'need')} a look."
            case "clean":
                return f"No sign of wrong {labels}."
            case "cannot_tell" if self.checks.get("n_used"):
                return f"The re-checks so far do not settle whether {labels} are wrong."
            case "cannot_tell" if "annotators" in self.summary:
                return "These votes cannot tell wrong labels from mere disagreement."
            case "cannot_tell":
                start = f"{n:,} {of_all} {_form(n, 'looks', 'look')} wrong, but the" if n else "The"
                return f"{start} data cannot tell wrong {labels} from {self.confounder}."
        if n_corrected := self.counts.get("n_corrected"):
            more = f"{n:,} more {wrong}" if n else "no other stands out"
            return f"Re-checks corrected {n_corrected:,} {of_all}, and {more}."
        if n:
            return f"{n:,} {of_all} {wrong}."
        rate = percent(self.summary["noise_rate"])
        return f"About {rate} of the {self.counted} look wrong, but no one {self.unit} stands out."

    def details(self) -> Iterator[str]:
        if not self.has_one_class:
            yield self.error_rate()
        if (n := self.counts.get("n_groups")) and n != (n_specimens := self.counts["n_specimens"]):
            yield (
                f"The {count(n, 'group is', 'groups are')} judged as {n_specimens:,} specimens: "
                f"rows of one group with different {self.plural} count apart, as do rows with no group."
            )
        yield from filter(None, [self.outliers(), self.duplicates()])
        yield from map(_leakage, filter(_n_leaked, self.summary.get("splits", ())))
        if self.summary.get("splits") and not self.n_leaked:
            yield "No row leaks between the splits."

    def error_rate(self) -> str:
        """Both ends of the interval."""
        low, high = self.summary["noise_rate_interval"]
        if low == high:
            return f"All the {self.counted} were re-checked, and {percent(low)} of them were wrong."
        if not low and self.n_conflicting:
            return f"Up to {percent(high)} of the {self.counted} could be wrong."
        if not low:
            return f"None of the {self.counted} is proved wrong, and up to {percent(high)} of them could be."
        least, _, most = percent_range(low, high).partition(" to ")
        return (
            f"At least {least} of the {self.counted} are wrong, and up to {most or least} could be. "
            f"The best estimate is {percent(self.summary['noise_rate'])}."
        )

    def outliers(self) -> str:
        if not (n := self.summary.get("n_outliers")):
            return ""
        usual = "no class" if self.target == "label" else "few others"
        sentence = f"{count(n, 'row resembles', 'rows resemble')} {usual}."
        if sizes := [cluster["n_rows"] for cluster in self.summary.get("outlier_clusters", ())]:
            alike = _form(len(sizes), "each other", f"each other in {len(sizes)} clusters")
            some = "They" if sum(sizes) == n else f"{sum(sizes):,} of them"
            sentence += f" {some} resemble {alike}, and may be a kind that has no name."
        return sentence

    def duplicates(self) -> str:
        if not (n := self.summary.get("n_duplicates")):
            return ""
        sentence = f"{count(n, 'row repeats', 'rows repeat')} an earlier row, exactly or nearly."
        if self.n_conflicting:
            sentence += f" The {self.plural} disagree in {count(self.n_conflicting, 'set')} of duplicates."
        return sentence

    def next_steps(self) -> Iterator[str]:
        n_flagged, labels = self.counts["n_flagged"], self.plural
        if self.n_leaked:
            yield "Take the leaked rows out of the later split, or split again, before you trust its scores."
        if self.n_conflicting:
            yield f"Settle {_the(self.n_conflicting, 'set')} of duplicates whose {labels} disagree."
        if n_flagged:
            flagged = _the(n_flagged, f"flagged {self.unit}")
            yield f"Check the records of {flagged}, or test again, before you change any {labels}."
        if self.name == "clean":
            yield f"Use the {'other ' if self.n_conflicting or n_flagged else ''}{labels} as they are."
        elif self.checks and not self.has_one_class:
            yield self._next_round()
        copies = [one["name"] for one in self.summary.get("outputs", ()) if "corrected" in one["name"]]
        if copies and self.counts.get("n_corrected"):
            tables = f"{' and '.join(copies)}: your {_form(len(copies), 'table', 'tables')}"
            yield f"Take {tables} with the re-checked {labels}, and no other change."
        if self.name == "cannot_tell" and not self.has_one_class:
            yield f"Do not take this as a sign that the {labels} are right."
        if n := self.summary.get("n_outliers"):
            yield f"Look at {_the(n, 'outlier')}, for failed measurements or a kind that needs a name."

    def wants_checks(self) -> bool:
        """Whether another round is worth its cost."""
        if self.name == "clean" or self.has_one_class or not self.checks:
            return False
        is_open = not self.checks["n_used"] or self.name == "cannot_tell"
        narrows = self._width() - self.checks["width_next"] >= LEAST_NARROWING
        return is_open or narrows or self.checks["errors_next"] >= FEWEST_ERRORS

    def _width(self) -> float:
        low, high = self.summary["noise_rate_interval"]
        return high - low

    def _next_round(self) -> str:
        """What more re-checks would buy, or that it is time to stop."""
        checks = self.checks
        n, errors, width = checks["n_next"], checks["errors_next"], checks["width_next"]
        if not n:
            return f"Every {self.unit} has been re-checked."
        if not self.wants_checks():
            return (
                f"You can stop re-checking: {n} more would find few errors, and barely narrow the interval."
            )
        gain = f"find about {count(round(errors), 'error')}" if errors > 0.5 else "find few errors or none"
        if not width:
            gain += f", and settle every {self.unit}"
        elif self._width() - width >= LEAST_NARROWING:
            after = count(max(round(100 * width), 1), "point")
            gain += f", and narrow the interval from {100 * self._width():.0f} to about {after}"
        sheet = checks.get("sheet", "result.to_check")
        option = "--checked" if "sheet" in checks else "checked="
        again = ", beside the earlier sheets" if checks["n_checked"] else ""
        return (
            f"Re-check {_the(n, self.unit)} in {sheet}, which should {gain}. Record the answers in the "
            f"report or in the column checked_{self.target}, and give them with {option}{again}."
        )


def _n_leaked(split: Summary) -> int:
    """Rows that an earlier split has shown, by a duplicate or by their specimen."""
    return split["n_leaked"] + split["n_same_specimen"]


def _leakage(split: Summary) -> str:
    n = _n_leaked(split)
    ways = {"a duplicate": split["n_leaked"], "a replicate": split["n_same_specimen"]}
    sentence = (
        f"In {split['split']}, {n:,} of {count(split['n_rows'], 'row')} {_form(n, 'has', 'have')} "
        f"{' or '.join(way for way in ways if ways[way])} in an earlier split."
    )
    for key, name, say in [("accuracy", "accuracy", percent), ("rmse", "RMSE", number)]:
        if (without := split.get(f"{key}_without_leaked")) is not None:
            sentence += f" Its {name} is {say(split[key])} with them, and {say(without)} without."
    return sentence


class BatchVerdict:
    """One sample is a row, or the replicates of one specimen, and makes one claim."""

    def __init__(self, summary: Summary) -> None:
        self.summary = summary
        self.name = summary["verdict"]
        groups = summary.get("groups", {})
        self.n_ungrouped = groups.get("n_ungrouped", 0)
        self.is_one_sample = summary["n_rows"] == 1 or (groups.get("n_groups") == 1 and not self.n_ungrouped)
        self.is_unsettled = summary.get("converged") is False
        claims = summary.get("claims", {})
        counts = summary.get("groups", claims) if self.is_one_sample else claims
        self.n_tested = counts.get("n_tested", 0)
        self.n_rejected = counts.get("n_rejected", 0)
        self.n_untested = claims.get("n_untested", 0)

    def tone(self) -> str:
        if self.name in ("shifted", "false_claims") or (self.n_rejected and self.is_one_sample):
            return "bad"
        if self.name == "new_classes":
            return "new"
        return "good" if self.name == "nothing_new" and not self.n_rejected + self.n_untested else "unsure"

    def headline(self) -> str:
        """A claim that did not stand comes before any word that all is well."""
        n, n_tested = self.n_rejected, self.n_tested
        if self.is_one_sample and n_tested + self.n_untested and self.name != "shifted":
            return self._one_claim()
        claims = []
        if n:
            some = "some by " if n <= self.summary["alpha"] * n_tested else ""
            by_chance = {
                "false_claims": f", {some}more than chance explains",
                "nothing_new": ", which chance can explain",
            }.get(self.name, "")
            claims.append(f"{n:,} of {count(n_tested, 'claim')} {_form(n, 'is', 'are')} rejected{by_chance}.")
        if self.n_untested:
            claims.append(f"{count(self.n_untested, 'claim')} could not be tested.")
        if claims and self.name in ("nothing_new", "false_claims", "cannot_tell"):
            return " ".join(claims) + (" The sampler has not settled." if self.is_unsettled else "")
        if n_tested and not claims:
            claims.append(_form(n_tested, "The claim stands.", f"All {n_tested:,} claims stand."))
        return " ".join([self._finding(), *claims])

    def _one_claim(self) -> str:
        if not self.n_tested:
            return "Not tested: the sample can be neither accepted nor rejected."
        claim = f"its claim to be “{next(iter(self.summary['claims']['classes']))}”"
        if self.n_rejected:
            return f"Reject: the sample does not fit {claim}."
        if self.name == "nothing_new":
            return f"Accept: the sample fits {claim}."
        return f"Test again: {claim} stands, but not beyond doubt."

    def _finding(self) -> str:
        n_rows, n_stray = self.summary["n_rows"], self.summary["n_stray"]
        classes = count(self.summary["n_new_classes"], "new class", "new classes")
        match self.name:
            case "nothing_new" if n_rows == 1:
                return "Nothing new: the sample fits a known class."
            case "nothing_new":
                return f"Nothing new: no new class and no stray among {n_rows:,} rows."
            case "strays_only" if n_rows == 1:
                return "A stray: the sample fits no known class."
            case "strays_only":
                fit = _form(n_stray, "fits", "fit")
                return f"No new class, but {n_stray:,} of {n_rows:,} rows {fit} no known class."
            case "new_classes":
                return f"Found {classes}, holding {self.summary['n_new']:,} of {count(n_rows, 'row')}."
            case "shifted":
                found = [one for one in (classes, count(n_stray, "stray")) if not one.startswith("0")]
                undone = f" With that undone, it holds {' and '.join(found)}." if found else ""
                return f"The whole batch looks shifted from the training data.{undone}"
        if self.is_unsettled:
            return "The sampler has not settled, so this is no all-clear."
        return "These measurements cannot tell whether the batch holds anything new."

    def details(self) -> Iterator[str]:
        summary = self.summary
        if n := self.n_tested:
            alpha = summary["alpha"]
            expected = f", which would be about {alpha * n:,.0f} of these {n:,}" if alpha * n >= 1 else ""
            yield f"A true claim is rejected by chance up to {100 * alpha:g}% of the time{expected}."
        if (groups := summary.get("groups")) and not self.is_one_sample:
            strays = count(groups["n_stray"], "stray")
            tally = f"{groups['n_known']:,} known, {groups['n_new']:,} new and {strays}"
            if groups.get("n_tested"):
                tally += f"; claims rejected: {groups['n_rejected']:,} of {groups['n_tested']:,}"
            if self.n_ungrouped:
                tally += f"; {count(self.n_ungrouped, 'row has', 'rows have')} no group"
            yield f"By specimen: {tally}."
        if controls := summary.get("controls"):
            yield f"The results are adjusted for drift by {count(controls['n_rows'], 'control')}."
        elif summary.get("needs_controls"):
            yield "Most of the batch is unfamiliar. Without controls, drift and novelty cannot be told apart."
        if n := summary.get("n_repeats"):
            yield f"{count(n, 'row repeats', 'rows repeat')} a training row, exactly or nearly."

    def next_steps(self) -> list[str]:
        if steps := list(self._remedies()):
            return steps
        if self.name != "nothing_new":
            return ["Do not take this as an all-clear. The notes give the cause."]
        if self.is_one_sample:
            return ["Use the result."]
        return ["Use the assigned classes. Where known_proba in the results is low, two classes are close."]

    def _remedies(self) -> Iterator[str]:
        if self.name == "shifted":
            yield "Look for a change of instrument, calibration, units or sample preparation since training."
        if self.name == "shifted" or self.summary.get("needs_controls"):
            yield (
                "Measure a few samples of known classes as this batch was measured, and give them with "
                "--controls. Until then, treat every result here with caution."
            )
        if self.is_unsettled:
            yield "Run again without --method brand: the default method needs no sampler."
        if n := self.summary["n_new_classes"]:
            which = _form(n, "the", "each")
            yield f"Have the typical rows of {which} new class identified by a reference method."
            yield "Name what you confirm in the report, which saves those rows as a file for dubio fit."
        if n := self.n_rejected:
            yield f"Re-test the rejected {_form(n, 'sample', 'claims, lowest p-value first')}."
        if self.n_untested:
            yield "Check the spelling of each untested claim, or add samples of that class to training."
        if n := self.summary["n_stray"]:
            yield (
                f"Check {_the(n, 'stray')} for a faulty measurement or a typing error. "
                "A stray that measures the same again may be something rare."
            )


def accuracy_sentence(validation: Summary) -> str:
    if "rmse" in validation:
        r2 = f", R² {validation['r2']:.3g}" if validation.get("r2") is not None else ""
        errors = f"RMSE {number(validation['rmse'])}, bias {number(validation['bias'])}{r2}"
        return f"Held-out predictions of the values that are not flagged: {errors}."
    if "per_tag" in validation:
        return f"Held-out F1: {validation.get('f1', 0):.2f}, against the recorded tags."
    rows = f" of all {count(validation['n_rows'], 'row')}" if "n_rows" in validation else ""
    sentence = (
        f"Held-out accuracy: {percent(validation['accuracy'])} (95% interval "
        f"{percent_range(*validation['interval'])}), against the recorded labels{rows}."
    )
    if "true_accuracy" in validation:
        sentence += (
            f" Against the probable true labels it is {percent(validation['true_accuracy'])} "
            f"({percent_range(*validation['true_interval'])})."
        )
    return sentence


def describe_steps(steps: Summary) -> str:
    """The preprocessing of spectra."""
    return ", then ".join(word(steps[name]) for name, word in STEPS.items() if steps[name]) or "none"


def _form(n: int, singular: str, plural: str) -> str:
    return singular if n == 1 else plural


def _the(n: int, noun: str) -> str:
    return f"the {_form(n, noun, count(n, noun))}"
