"""What `audit` and `classify` return."""

import html
import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import polars as pl

from .._errors import InputError
from ..io._dataset import Dataset
from ..io._results import write_results
from ..report._data import ReportData
from ..report._html import render_report
from ..report._verdict import sentences, verdict_of
from ._corrections import Corrections
from ._text import Line, result_lines

NOTEBOOK_FRAME = (
    '<iframe title="dubio report" sandbox="allow-scripts allow-downloads allow-modals" '
    'style="width: 100%; height: 80vh; min-height: 480px; border: 0" srcdoc="{}"></iframe>'
)


@dataclass(eq=False, repr=False)
class Result:
    """What a job found. It prints as the command does, and shows as the report in a notebook.

    Attributes
    ----------
    verdict, notes, summary
        As in summary.json.
    rows : polars frame
        As in rows.csv. It is lazy if the table was read in parts.
    groups, to_check : polars frame or None
        As in groups.csv and to-check.csv.
    needs_action : bool
        Whether ``--strict`` would fail.
    """

    summary: dict[str, Any]
    rows: pl.DataFrame | pl.LazyFrame
    groups: pl.DataFrame | None
    to_check: pl.DataFrame | None
    _dataset: Dataset
    _shown: ReportData
    _inputs: list[Path]
    _corrections: Corrections | None = None
    _annotators: pl.DataFrame | None = None
    _unsaved: dict[str, Any] = field(init=False)  # the summary, without what a folder adds to it

    def __post_init__(self) -> None:
        self._unsaved = self.summary

    @property
    def verdict(self) -> str:
        return self.summary["verdict"]

    @property
    def notes(self) -> list[str]:
        return self.summary["notes"]

    @property
    def needs_action(self) -> bool:
        """Proved errors, leakage, or a batch that is not all clear."""
        if self.to_check is None:
            return self.verdict != "nothing_new"
        leaks = (split["n_leaked"] + split["n_same_specimen"] for split in self.summary.get("splits", ()))
        return self.verdict == "errors_found" or any(leaks)

    def to_pandas(self) -> Any:
        """The rows as a pandas frame, under the index of the frame that was given."""
        import pandas as pd

        rows = self.rows.lazy().collect()
        columns = {column.name: _pandas_array(column) for column in rows}
        if self._corrections is not None:
            for name in columns.keys() & {"label", "suggested_label", "probable_label"}:
                columns[name] = _pandas_array(self._dataset.in_own_type(rows[name]))
        return pd.DataFrame(columns, index=self._dataset.index)

    def corrected(self) -> Any:
        """A copy of the audited table with the re-checks applied, and no other change.

        A frame keeps its type, and a file becomes a polars frame. Several tables give a list.
        """
        if self._corrections is None:
            raise InputError("Only an audit has a corrected table. A batch's classes are in its rows.")
        tables = self._corrections.tables()
        return tables if len(tables) > 1 else tables[0]

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write what the command writes. Earlier results are replaced, unless someone has changed them."""
        corrections = self._corrections if "checked" in self.summary["settings"] else None
        tables = {
            "rows": self.rows,
            "groups": self.groups,
            "to-check": self.to_check,
            "changes": corrections and corrections.changes,
            "annotators": self._annotators,
        }
        self.summary = write_results(
            Path(folder),
            tables,
            self._unsaved,
            page=lambda summary: render_report(self._shown, summary),
            verdict=sentences,
            inputs=self._inputs,
            parts=self._dataset.names_files,
            classes=self._shown.classes,
            corrected=corrections.write if corrections else None,
        )

    def __str__(self) -> str:
        return "\n".join(line.fitted(None) for line in lines_of(self))

    def __repr__(self) -> str:
        return f"<dubio.Result: {verdict_of(self.summary).headline()}>"

    def _repr_html_(self) -> str:
        return NOTEBOOK_FRAME.format(html.escape(render_report(self._shown, self.summary)))


def lines_of(result: Result) -> Iterator[Line]:
    return result_lines(result.summary, result._shown.rows, result.groups)


def _pandas_array(column: pl.Series) -> Any:
    """polars' own conversion needs pyarrow."""
    import pandas as pd

    if column.has_nulls() and (column.dtype.is_integer() or column.dtype == pl.Boolean):
        return pd.array(column.to_list(), "Int64" if column.dtype.is_integer() else "boolean")
    return column.to_numpy()
