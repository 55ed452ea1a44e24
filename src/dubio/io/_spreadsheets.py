"""Tables written for spreadsheets, in which a user's text stays text."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any

import polars as pl

TO_CHECK, CLASSES = "to-check", "classes"  # the names of two sheets
MOST_WORKBOOK_ROWS, MOST_CELL_LENGTH, WIDEST_COLUMN = 50_000, 32_767, 60

# What a spreadsheet would run. A plain number such as -1 and a lone sign are safe as they are.
FORMULA = r"^\s*[=+\-@＝＋－＠]|^[\t\r]"
HARMLESS = r"^[+-](\d+(\.\d+)?)?$"

LEGEND = {
    "row": "The row's number in your table, from 1, without the header",
    "source": "Its line in your sheet, or its file",
    "group": "The specimen that it is a replicate of",
    "suggested_label": "The likeliest class",
    "suggested_value": "The likeliest value",
    "suggested_tags": "The likeliest tags",
    "mislabel_proba": "The probability that what was recorded is wrong",
    "outlier": "Whether the row resembles no other kind of row",
    "outlier_cluster": "Outliers that resemble each other share a number",
    "duplicate_set": "Rows that repeat each other share a number",
    "leaked": "Whether the row repeats a row of another split",
    "nearest_known": "The known class that the row is most like",
    "known_proba": "The probability of that class, if the row is of a known one",
    "novelty_proba": "The probability that the row is of no known class",
    "p_value": "The share of the class's genuine rows that fit it this badly",
    "conforms": "Whether the claimed class stands",
    "checked_label": "For you to fill in with what you find, also where the label proves right",
    "checked_value": "For you to fill in with what you find, also where the value proves right",
    "checked_tags": "For you to fill in with all the tags that apply, joined by ;",
    "fingerprint": "Lets dubio know the row again. Leave it as it is.",
}
STATUSES = {
    "flagged": "More likely wrong than right",
    "disputed": "The evidence favours another answer, but overlap could explain that",
    "ok": "Neither flagged nor disputed",
    "unlabelled": "Nothing was recorded",
    "confirmed": "A re-check agreed",
    "corrected": "A re-check found otherwise",
    "known": "Of a class that training had",
    "new": "Of a class that training lacked",
    "stray": "Far from every class, and in no group",
}


def _guarded(rows: pl.LazyFrame) -> pl.LazyFrame:
    """With an apostrophe before any text that a spreadsheet would run as a formula."""
    text = (pl.selectors.string(include_categorical=True) | pl.selectors.enum()).cast(pl.String)
    risky = text.str.contains(FORMULA) & ~text.str.contains(HARMLESS)
    return rows.with_columns(pl.when(risky).then(text.str.replace("^", "'")).otherwise(text))


def unguarded(text: pl.Series) -> pl.Series:
    """Text of a file that dubio wrote, without those apostrophes."""
    marked = text.str.starts_with("'") & text.str.slice(1).str.contains(FORMULA)
    return text.str.slice(1).zip_with(marked.fill_null(False), text)


def write_csv(path: Path, rows: pl.DataFrame | pl.LazyFrame, decimals: int | None = 6) -> None:
    """Values keep all their ``decimals``, since their unit may be small."""
    values = pl.selectors.float() & pl.selectors.matches(
        r"^((suggested|probable|checked)_)?value$|^predicted"
    )
    with path.open("wb") as file:
        _guarded(rows.lazy()).with_columns(values.cast(pl.String)).sink_csv(file, float_precision=decimals)


def write_for_excel(path: Path, table: pl.DataFrame) -> None:
    """A CSV file with a byte order mark where Excel needs one."""
    text = _guarded(table.lazy()).collect().write_csv()
    path.write_bytes(text.encode("ascii" if text.isascii() else "utf-8-sig"))


def write_workbook(
    path: Path, sheets: Mapping[str, pl.DataFrame], classes: Sequence[str], verdict: Sequence[str] = ()
) -> None:
    """A sheet for each table, after one with any ``verdict``. The sheet to check offers the ``classes``."""
    from xlsxwriter import Workbook

    with path.open("wb") as file, Workbook(file, {"in_memory": True, "nan_inf_to_errors": True}) as book:
        book.set_properties({"created": datetime(2000, 1, 1)})  # so that equal results give equal bytes
        if verdict:
            _add_verdict(book, verdict, list(sheets.values()))
        written = {name: _add_table(book, name, table) for name, table in sheets.items()}
        if len(classes) and TO_CHECK in sheets:
            _add_table(book, CLASSES, pl.DataFrame({"class": [*map(str, classes)]}))
            if "checked_label" in (table := sheets[TO_CHECK]) and len(table):
                j = table.get_column_index("checked_label")
                choice = {"validate": "list", "source": f"={CLASSES}!$A$2:$A${len(classes) + 1}"}
                choice |= {"error_type": "warning", "error_message": "The table has no such class. Keep it?"}
                written[TO_CHECK].data_validation(1, j, len(table), j, choice)


def _add_table(book: Any, name: str, table: pl.DataFrame) -> Any:
    sheet, bold = book.add_worksheet(name), book.add_format({"bold": True})
    as_text, as_share = (book.add_format({"num_format": form}) for form in ("@", "0.000"))
    sheet.freeze_panes(1, 0)
    sheet.autofilter(0, 0, len(table), table.width - 1)
    for j, column in enumerate(table):
        is_text = not (column.dtype.is_numeric() or column.dtype == pl.Boolean)
        cells = (column.cast(pl.String).str.head(MOST_CELL_LENGTH) if is_text else column).to_list()
        longest = max(len(column.name) + 3, 8, *(len(cell or "") for cell in cells[:1000] if is_text))
        as_number = as_share if column.name.endswith("_proba") else None
        sheet.set_column(j, j, min(longest + 2, WIDEST_COLUMN), as_text if is_text else as_number)
        sheet.write_string(0, j, column.name, bold)
        write = sheet.write_string if is_text else sheet.write
        for i, cell in enumerate(cells, 1):
            if cell is not None:
                write(i, j, cell)
    return sheet


def _add_verdict(book: Any, verdict: Sequence[str], tables: Sequence[pl.DataFrame]) -> None:
    """The headline and the sentences after it, then what the statuses and the columns mean."""
    sheet, bold = book.add_worksheet("verdict"), book.add_format({"bold": True})
    plain = book.add_format({"text_wrap": True, "valign": "top"})
    large = book.add_format({"text_wrap": True, "valign": "top", "bold": True, "font_size": 14})
    sheet.hide_gridlines(2)
    sheet.set_column(0, 0, 18)
    sheet.set_column(1, 1, 100)
    sheet.write_string(0, 0, "Verdict", large)
    for i, sentence in enumerate(verdict):
        sheet.write_string(i, 1, sentence[:MOST_CELL_LENGTH], plain if i else large)
    used = {*tables[0]["status"].unique(), *(name for table in tables for name in table.columns)}
    legend: list[tuple[str, ...]] = []
    for title, meanings in (("Status", STATUSES), ("Column", LEGEND)):
        legend += [(), (title, "Meaning"), *(line for line in meanings.items() if line[0] in used)]
    for i, line in enumerate(legend, len(verdict)):
        sheet.write_row(i, 0, line, bold if "Meaning" in line else plain)
