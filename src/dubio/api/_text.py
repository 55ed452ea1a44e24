"""Results as plain text. Nothing here is markup, and control characters are spelled out."""

from collections.abc import Iterator, Sequence
from textwrap import TextWrapper
from typing import Any, NamedTuple

import polars as pl

from .._wording import abbreviations, count, listing, percent, percent_range, printable, probability, quote
from ..report._data import Summary, has_status, passing
from ..report._verdict import accuracy_sentence, describe_steps, findings, verdict_of

MOST_LISTED = 10
LONGEST_CELL = 28
WIDEST_MATRIX = 6  # classes; with more, each shows only its commonest confusion
BULLET = "  - "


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
        hanging = " " * len(self.indent)
        return TextWrapper(width, "", hanging, break_long_words=False, break_on_hyphens=False).fill(text)


def result_lines(summary: Summary, rows: pl.DataFrame, groups: pl.DataFrame | None) -> Iterator[Line]:
    """``rows`` are those of rows.csv, or a sample with the notable ones."""
    yield from _notes(summary["notes"])
    if "counts" in summary:
        yield from _classes(summary)
        yield from _doubted(rows)
    else:
        yield from _annotators(summary.get("annotators", ()))
        yield from _suspects(summary, rows if groups is None else groups)
    verdict = verdict_of(summary)
    yield Line(verdict.headline(), bold=True)
    yield from map(Line, findings(summary))
    yield from (Line(step, indent=BULLET) for step in verdict.next_steps())


def model_lines(summary: Summary) -> Iterator[Line]:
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
        yield Line("Notes", bold=True)
        yield from (Line(note, indent=BULLET) for note in notes)
        yield Line()


def _table(rows: Sequence[dict[str, Any]], n_in_all: int = 0) -> Iterator[Line]:
    """The first few rows, each of which has its cells by heading. ``n_in_all`` counts any not given."""
    if not rows:
        return
    whole = [list(map(_cell, cells)) for cells in (rows[0], *map(dict.values, rows[:MOST_LISTED]))]
    short = abbreviations((cell for row in whole for cell in row), LONGEST_CELL)
    lines = [[short[cell] for cell in row] for row in whole]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for k, line in enumerate(lines):
        yield Line("  ".join(map(str.ljust, line, widths)).rstrip(), bold=k == 0, indent="  ", wraps=False)
    if n_more := max(n_in_all, len(rows)) - len(lines[1:]):
        yield Line(f"and {n_more:,} more", indent="  ")
    yield Line()


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.6g}"
    return "" if value is None else printable(str(value))


def _suspects(summary: Summary, lines: pl.DataFrame) -> Iterator[Line]:
    """``lines`` are those of rows.csv or of groups.csv. A clean table shows no disputed rows."""
    target, counts = summary["target"], summary.get("groups", summary)
    statuses = ["flagged"] if summary["verdict"] == "clean" else ["flagged", "disputed"]
    suspects = lines.filter(has_status(*statuses) | (pl.col("outlier") & has_status("ok", "disputed")))
    worst = suspects.sort("mislabel_proba", descending=True, maintain_order=True).head(MOST_LISTED)
    has_slips = "slip" in worst and worst["slip"].count() > 0
    table = []
    for line in worst.to_dicts():
        status = line["status"]
        cells = _identity(line) | {
            target.title(): line[target],
            "Suggested": None if status == "ok" else line[f"suggested_{target}"],
            "Wrong": probability(line["mislabel_proba"]),
            "Status": f"{status}, outlier".removeprefix("ok, ") if line["outlier"] else status,
        }
        if has_slips:
            cells["Likely slip"] = (line["slip"] or "").partition(":")[0]
        table.append(cells)
    return _table(table, max(len(suspects), sum(counts[f"n_{one}"] for one in statuses)))


def _identity(line: dict[str, Any]) -> dict[str, Any]:
    cells = {"Row": line["row"]} if "row" in line else {"Specimen": line["group"], "Rows": line["n_rows"]}
    if "id" in line:
        cells["ID"] = line["id"]
    elif "row" in line and "text" not in line:
        cells["Source"] = line["source"]
    if "text" in line:
        text = line["text"] or ""
        cells["Text"] = text if len(text) <= LONGEST_CELL else f"{text[: LONGEST_CELL - 1]}…"
    return cells


def _annotators(annotators: Sequence[Summary]) -> Iterator[Line]:
    """The least accurate first, by the top of their intervals."""
    table = [
        {
            "Annotator": one["annotator"],
            "Votes": f"{one['n_votes']:,}",
            "Accuracy": percent(one["accuracy"]),
            "95% interval": percent_range(one["accuracy_low"], one["accuracy_high"]),
            "Commonest confusion": (
                "" if one["confused_class"] is None else f"{one['confused_class']} as {one['confused_with']}"
            ),
        }
        for one in sorted(annotators, key=lambda one: one["accuracy_high"])
    ]
    return _table(table)


def _classes(summary: Summary) -> Iterator[Line]:
    sizes = sorted(summary["counts"].items(), key=lambda item: -item[1])
    yield from _table(
        [{"Class": label, "Rows": f"{n:,}", "Share": percent(n / summary["n_rows"])} for label, n in sizes]
    )
    for new in summary["new_classes"][:MOST_LISTED]:
        yield Line(
            f"{new['name']} is nearest to {quote(new['nearest_known'])}. "
            f"Most typical rows: {', '.join(map(str, new['typical_rows']))}."
            + (f" Telling words: {', '.join(new['words'])}." if new["words"] else "")
            + "".join(f" For example: {quote(text, 120)}" for text in new["typical_texts"][:1])
        )
    if summary["new_classes"]:
        yield Line()


def _doubted(rows: pl.DataFrame) -> Iterator[Line]:
    """The clearest strays and rejected claims, each with its reason."""
    is_doubted = passing(rows, has_status("stray")) | passing(rows, ~pl.col("conforms"))
    doubted = rows.filter(is_doubted & passing(rows, pl.col("reason").is_not_null()))
    if doubted.is_empty():
        return
    yield Line("Strays and rejected claims, clearest first", bold=True)
    for row in doubted.sort("p_value", maintain_order=True).head(MOST_LISTED).to_dicts():
        name = f"Row {row['row']}" + (f" ({quote(row['id'])})" if row.get("id") else "")
        claim = f", said to be {quote(row['claimed'])}" if row.get("conforms") is False else ""
        p = "" if row["p_value"] is None else f", p = {row['p_value']:.2g}"
        yield Line(f"{name}{claim}{p}: {row['reason']}", indent=BULLET)
    if len(doubted) > MOST_LISTED:
        yield Line("The results have the rest.", indent="  ")
    yield Line()


def _validation(validation: Summary) -> Iterator[Line]:
    records, confusion, table = validation["per_class"], validation["confusion"], []
    if len(records) > MOST_LISTED:  # the weakest first
        records = sorted(records, key=lambda record: record["sensitivity"] or 0)
    for record in records:
        label = record["label"]
        cells = {"Class": label, "Rows": f"{record['n_rows']:,}", "Specimens": f"{record['n_specimens']:,}"}
        for name in ("sensitivity", "specificity"):
            cells[name.title()] = "" if record[name] is None else percent(record[name])
        if len(records) <= WIDEST_MATRIX:
            cells |= {f"As {other}": f"{confusion[label].get(other, 0):,}" for other in confusion}
        else:
            wrong = [(n, other) for other, n in confusion[label].items() if other != label]
            n, other = max(wrong, default=(0, ""))
            cells["Most often taken for"] = f"{other} ({n:,})" if n else ""
        table.append(cells)
    yield from _table(table)
    yield Line(accuracy_sentence(validation))
    if validation["features"]:
        yield Line(f"The classes differ most in {listing(validation['features'])}.")
