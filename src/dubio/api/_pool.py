"""One or several files as one batch. Each is read and encoded by itself, so their layouts may differ."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from .._errors import InputError
from .._wording import listing, quote_path
from ..features._encoder import Encoded, Encoder
from ..features._request import Request
from ..io._results import unguarded
from ..io._source import reading
from ._options import Options
from ._samples import Samples, read_batch, text_column, with_origin


class Pool(NamedTuple):
    parts: dict[str, Samples]  # by the name that `source` gives each file
    encoded: Encoded  # with the notes on reading too

    @property
    def files(self) -> tuple[Path, ...]:
        return tuple(file for part in self.parts.values() for file in part.table.files)

    @property
    def labels(self) -> pl.Series | None:
        return self._joined([part.labels for part in self.parts.values()])

    @property
    def groups(self) -> pl.Series | None:
        return self._joined([part.groups for part in self.parts.values()])

    def identify(self, rows: pl.DataFrame, encoder: Encoder) -> pl.DataFrame:
        """With several files, ``source`` names the file, and a last column gives the line within it."""
        if len(self.parts) == 1:
            return next(iter(self.parts.values())).identify(rows, encoder)
        ids, sources, lines = [], [], []
        for name, (table, layout) in self.parts.items():
            ids.append(text_column(table.frame, layout.id))
            is_table = table.source.dtype.is_integer()
            lines.append(table.source.cast(pl.Int64) if is_table else None)
            if is_table:
                sources.append(pl.repeat(name, len(table.frame), eager=True))
            else:  # a folder's files, or the spectra of one file
                is_folder = Path(name).name not in [file.name for file in table.files]
                sources.append(
                    name.removesuffix("" if is_folder else Path(name).name) + "/" * is_folder + table.source
                )
        rows, line = with_origin(rows, pl.concat(sources), self._joined(ids)), self._joined(lines)
        return rows if line is None else rows.with_columns(line=line)

    def with_texts(self, rows: pl.DataFrame, encoder: Encoder) -> pl.DataFrame:
        texts = self._joined([encoder.texts(part.features) for part in self.parts.values()])
        return rows if texts is None else rows.with_columns(texts)

    def _joined(self, columns: list[pl.Series | None]) -> pl.Series | None:
        """Blank for the rows of a file that lacks the column."""
        kind = next((column.dtype for column in columns if column is not None), None)
        if kind is None:
            return None
        return pl.concat(
            pl.repeat(None, len(part.table.frame), dtype=kind, eager=True) if column is None else column
            for part, column in zip(self.parts.values(), columns, strict=True)
        )


def source_names(paths: Sequence[Path]) -> dict[str, Path]:
    """Each file by its name or, where two share one, by its path."""
    seen = set()
    for path in paths:
        if path.resolve() in seen:
            raise InputError(f"{quote_path(path)} is given twice. Give each file once.")
        seen.add(path.resolve())
    names = {path.absolute().name: path for path in paths}
    return names if len(names) == len(paths) else {path.as_posix(): path for path in paths}


def read_pool(
    paths: Sequence[Path], options: Options, encoder: Encoder, labels: Path | None, *, guarded: bool = False
) -> Pool:
    """``guarded`` files may come from the report, which puts an apostrophe before a formula."""

    def read(path: Path) -> Samples:
        table, layout = read_batch(path, options, encoder, labels)
        if guarded:
            texts = [unguarded(column) for column in table.frame if column.dtype == pl.String]
            table = table._replace(frame=table.frame.with_columns(texts))
        return Samples(table, layout)

    run = Request(n_jobs=options.jobs, verbose=options.progress)
    if len(paths) == 1:
        samples = read(paths[0])
        whole = encoder.transform(samples.features, run=run)
        return Pool({paths[0].name: samples}, whole._replace(notes=(*samples.table.notes, *whole.notes)))
    if labels is not None:
        raise InputError("--labels goes with one file or folder. Give each file a label column instead.")
    parts, blocks, notes = {}, [], dict[str, list[str]]()
    for name, path in source_names(paths).items():
        parts[name] = read(path)
        with reading(path):
            blocks.append(encoder.transform(parts[name].features, run=run))
        for note in dict.fromkeys([*parts[name].table.notes, *blocks[-1].notes]):
            notes.setdefault(note, []).append(name)
    missing = np.vstack([np.zeros(X.shape, bool) if mask is None else mask for X, _, mask in blocks])
    placed = [
        f"In {'each file' if len(names) == len(paths) else listing(names, 3)}: {note}"
        for note, names in notes.items()
    ]
    X = np.vstack([block.X for block in blocks])
    return Pool(parts, Encoded(X, tuple(placed), missing if missing.any() else None))
