"""The user's table with the re-checked labels, and nothing else, changed."""

from pathlib import Path

import numpy as np
import polars as pl

from .._wording import count
from ..estimators._evidence import with_checks
from ..features._training import UNCHECKED, Training
from ..io._review_files import write_verbatim
from ..io.tables._verbatim import verbatim
from ._options import Options
from ._rechecks import Audited, read_checks
from ._samples import Samples, text_column


def changes_of(rows: pl.DataFrame) -> pl.DataFrame:
    """From the columns of rows.csv."""
    origin = [name for name in ("row", "source", "id", "group") if name in rows]
    return rows.filter(status="corrected").select(*origin, "label", checked_label="suggested_label")


def write_corrected(path: Path, data: Path, samples: Samples, rows: pl.DataFrame, options: Options) -> None:
    """A text file or a workbook is copied cell by cell. Where the labels came in a file of their own, or
    from folders' names, the copy is of those alone."""
    label, frame, changes = samples.layout.label, samples.table.frame, changes_of(rows)
    sheet = verbatim(data, options.reading()) if label and data.is_file() else None
    if sheet and label in sheet.positions:
        for line, new in changes.select("source", "checked_label").rows():
            cells, position = sheet.rows[line - 1], sheet.positions[label]
            cells += [""] * (position + 1 - len(cells))
            cells[position] = new
        write_verbatim(path, sheet)
        return
    labels = text_column(frame, label) if label else rows["label"]
    assert labels is not None
    labels = labels.clone().scatter(changes["row"] - 1, changes["checked_label"])
    if options.labels or samples.table.source.dtype == pl.String:
        frame = frame[[name for name in frame.columns if not frame[name].dtype.is_float() or name == label]]
    with path.open("wb") as file:
        frame.select(~pl.selectors.nested()).with_columns(labels).write_csv(file)


def rechecked_training(samples: Samples, options: Options) -> Training:
    """Training data in which the re-checks of --checked stand for the recorded labels."""
    data = samples.encode(options)
    checks = read_checks(Audited(samples, data), options)
    if checks.labels is None:
        return data._replace(notes=(*data.notes, *checks.notes))
    data, codes, _ = with_checks(data, checks.labels)
    done = codes >= 0
    present = np.setdiff1d(np.where(done, codes, data.y), -1)  # a class may have lost all its rows
    position = np.full(len(data.classes) + 1, -1)
    position[present] = np.arange(len(present))
    n_changed = np.sum(done & (codes != data.y))
    note = f"Re-checks confirmed {count(done.sum() - n_changed, 'label')}, and corrected {n_changed:,}."
    return data._replace(
        y=position[np.where(done, codes, data.y)],
        classes=data.classes[present],
        notes=(*data.notes, *checks.notes, note),
        recorded=np.where(done, position[data.y], UNCHECKED),
    )
