"""Results as plain text. Nothing here is markup, and control characters are spelled out."""

import textwrap
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import polars as pl

from .._wording import abbreviations, count, listing, percent, percent_range, printable, probability, quote
from ..report._verdict import accuracy_sentence, describe_steps, details, headline, next_steps

MOST_LISTED = 10
LONGEST_CELL = 28
WIDEST_MATRIX = 6  # classes; with more, each shows only its commonest confusion


class Line(NamedTuple):
    text: str = ""
    bold: bool = False
    indent: str = ""
    wraps: bool = True

    def fitted(self, width: int | None) -> str:
        """Wrapped to that width, if there is one."""
        text = self.indent + printable(self.text)
        if width is None or not self.wraps:
            return text
        return textwrap.fill(
            text,
            width,
            subsequent_indent=" " * len(self.indent),
            break_long_words=False,
            break_on_hyphens=False,
        )


def result_lines(
    summary: Mapping[str, Any], rows: pl.DataFrame, groups: pl.DataFrame | None
) -> Iterator[Line]:
    """``rows`` are those of rows.csv, or a sample with the notable ones."""
    yield from _notes(summary["notes"])
    if "counts" in summary:
        largest = sorted(summary["counts"].items(), key=lambda item: -item[1])
        shares = [(label, f"{n:,}", percent(n / summary["n_rows"])) for label, n in largest[:MOST_LISTED]]
        yield from _table(["Class", "Rows", "Share"], shares, len(largest))
        yield from _new_classes(summary["new_classes"])
        yield from _doubted(rows)
    else:
        yield from _annotators(summary.get("annotators", ()))
        yield from _suspects(summary, rows if groups is None else groups)
    yield Line(headline(summary), bold=True)
    yield from map(Line, details(summary))
    yield from (Line(step, indent="  - ") for step in next_steps(summary))


def model_lines(summary: Mapping[str, Any]) -> Iterator[Line]:
    yield from _notes(summary["notes"])
    if validation := summary.get("validation"):
        yield from _validation(validation)
    if steps := summary["preprocessing"]:
        yield Line(f"Preprocessing: {describe_steps(steps)}.")
    classes = summary["classes"]
    learnt = f"{count(len(classes), 'class', 'classes')} from {count(summary['n_rows'], 'row')}"
    yield Line(f"Learnt {learnt}: {listing(classes)}.", bold=True)


def _notes(notes: Sequence[str]) -> Iterator[Line]:
    if notes:
        yield from (Line("Notes", bold=True), *(Line(note, indent="  - ") for note in notes), Line())


def _table(header: Sequence[str], rows: Sequence[Iterable[object]], n_in_all: int) -> Iterator[Line]:
    if not rows:
        return
    whole = [[_cell(cell) for cell in row] for row in (header, *rows)]
    short = abbreviations((cell for row in whole for cell in row), LONGEST_CELL)
    lines = [[short[cell] for cell in row] for row in whole]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for index, line in enumerate(lines):
        yield Line("  ".join(map(str.ljust, line, widths)).rstrip(), index == 0, "  ", wraps=False)
    if n_in_all > len(rows):
        yield Line(f"and {n_in_all - len(rows):,} more", indent="  ")
    yield Line()


def _cell(value: object) -> str:
    return "" if value is None else f"{value:.6g}" if isinstance(value, float) else printable(str(value))


def _suspects(summary: Mapping[str, Any], lines: pl.DataFrame) -> Iterator[Line]:
    """``lines`` are those of rows.csv or of groups.csv. A clean table shows no disputed rows."""
    target, counts = summary["target"], summary.get("groups", summary)
    statuses = ["flagged"] if summary["verdict"] == "clean" else ["flagged", "disputed"]
    status = pl.col("status")
    suspects = lines.filter(
        status.is_in(statuses) | (pl.col("outlier") & status.is_in(["ok", "flagged", "disputed"]))
    )
    worst = suspects.sort("mislabel_proba", descending=True, maintain_order=True).head(MOST_LISTED)
    names = {"group": "Specimen", "n_rows": "Rows"}
    if "row" in lines:
        names = {"row": "Row"} | (
            {"id": "ID"} if "id" in lines else {} if "text" in lines else {"source": "Source"}
        )
    if "text" in lines:
        names["text"] = "Text"
        worst = worst.with_columns(worst["text"].str.replace(rf"(?s)^(.{{{LONGEST_CELL - 1}}})..+", "$1…"))
    has_slips = "slip" in worst and worst["slip"].count() > 0
    table = [
        [
            *(line[name] for name in names),
            line[target],
            line[f"suggested_{target}"] if line["status"] != "ok" else None,
            probability(line["mislabel_proba"]),
            ", ".join([line["status"]] * (line["status"] != "ok") + ["outlier"] * line["outlier"]),
            *([(line["slip"] or "").partition(":")[0]] if has_slips else []),
        ]
        for line in worst.to_dicts()
    ]
    n_in_all = max(len(suspects), sum(counts[f"n_{one}"] for one in statuses))
    header = [*names.values(), target.title(), "Suggested", "Wrong", "Status", *["Likely slip"] * has_slips]
    yield from _table(header, table, n_in_all)


def _annotators(annotators: Sequence[Mapping[str, Any]]) -> Iterator[Line]:
    """The least accurate first, by the top of their intervals."""
    table = [
        [
            one["annotator"],
            f"{one['n_votes']:,}",
            percent(one["accuracy"]),
            percent_range(one["accuracy_low"], one["accuracy_high"]),
            "" if one["confused_class"] is None else f"{one['confused_class']} as {one['confused_with']}",
        ]
        for one in sorted(annotators, key=lambda one: one["accuracy_high"])[:MOST_LISTED]
    ]
    header = ["Annotator", "Votes", "Accuracy", "95% interval", "Commonest confusion"]
    return _table(header, table, len(annotators))


def _new_classes(classes: Sequence[Mapping[str, Any]]) -> Iterator[Line]:
    for new in classes[:MOST_LISTED]:
        yield Line(
            f"{new['name']} is nearest to {quote(new['nearest_known'])}. "
            f"Most typical rows: {', '.join(map(str, new['typical_rows']))}."
            + (f" Telling words: {', '.join(new['words'])}." if new["words"] else "")
            + "".join(f" For example: {quote(text, 120)}" for text in new["typical_texts"][:1])
        )
    if classes:
        yield Line()


def _doubted(rows: pl.DataFrame) -> Iterator[Line]:
    """The clearest strays and rejected claims, each with its reason."""
    if "reason" not in rows.columns:
        return
    rejected = pl.col("conforms").eq_missing(False) if "conforms" in rows.columns else False
    doubted = rows.filter((pl.col("status") == "stray") | rejected).drop_nulls("reason")
    if doubted.is_empty():
        return
    yield Line("Strays and rejected claims, clearest first", bold=True)
    for row in doubted.sort("p_value", maintain_order=True).head(MOST_LISTED).to_dicts():
        name = f"Row {row['row']}" + (f" ({quote(row['id'])})" if row.get("id") else "")
        claim = f", said to be {quote(row['claimed'])}" if row.get("conforms") is False else ""
        p = "" if row["p_value"] is None else f", p = {row['p_value']:.2g}"
        yield Line(f"{name}{claim}{p}: {row['reason']}", indent="  - ")
    if len(doubted) > MOST_LISTED:
        yield Line("The results have the rest.", indent="  ")
    yield Line()


def _validation(validation: Mapping[str, Any]) -> Iterator[Line]:
    records, confusion = validation["per_class"], validation["confusion"]
    is_narrow = len(records) <= WIDEST_MATRIX

    def predicted(label: str) -> list[str]:
        if is_narrow:
            return [f"{confusion[label].get(other, 0):,}" for other in confusion]
        wrong = [(n, other) for other, n in confusion[label].items() if other != label]
        return [f"{max(wrong)[1]} ({max(wrong)[0]:,})" if wrong else ""]

    if len(records) > MOST_LISTED:  # the weakest first
        records = sorted(records, key=lambda record: record["sensitivity"] or 0)
    rows = [
        [
            record["label"],
            *(f"{record[name]:,}" for name in ("n_rows", "n_specimens")),
            *(
                "" if record[name] is None else percent(record[name])
                for name in ("sensitivity", "specificity")
            ),
            *predicted(record["label"]),
        ]
        for record in records[:MOST_LISTED]
    ]
    taken_for = [f"As {label}" for label in confusion] if is_narrow else ["Most often taken for"]
    yield from _table(
        ["Class", "Rows", "Specimens", "Sensitivity", "Specificity", *taken_for], rows, len(records)
    )
    yield Line(accuracy_sentence(validation))
    if validation["features"]:
        yield Line(f"The classes differ most in {listing(validation['features'])}.")
