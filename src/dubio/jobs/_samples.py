"""A user's file, split into features, labels, IDs and groups as the options say."""

from collections.abc import Sequence
from difflib import get_close_matches
from pathlib import Path
from typing import NamedTuple

import polars as pl

from .._errors import InputError
from .._wording import count, listing, quote, quote_path
from ..estimators._base import encode
from ..features._columns import as_text
from ..features._encoder import Encoder
from ..features._inputs import Training
from ..features._roles import ID
from ..io._source import LABEL_NAMES, Table
from ..io._table import read_source
from ._options import Options


class Layout(NamedTuple):
    """The columns that are not features."""

    label: str | None
    id: str | None
    group: str | None
    ignore: tuple[str, ...]

    @property
    def not_features(self) -> frozenset[str]:
        return frozenset(name for name in (self.label, self.id, self.group, *self.ignore) if name is not None)

    def reasons(self) -> dict[str, str]:
        roles = {self.id: "it is the ID", self.group: "it is the group"}
        return dict.fromkeys(self.ignore, "it was named with --ignore") | {
            name: reason for name, reason in roles.items() if name is not None
        }

    def with_id(self, encoder: Encoder, names: Sequence[str]) -> "Layout":
        """Without --id, take a column that training found to be an ID: a named one for choice."""
        ids = {name.casefold() for name, reason in encoder.ignored.items() if reason == ID}
        found = [name for name in names if name.casefold() in ids and name not in encoder.features]
        found.sort(key=lambda name: name.lower().startswith("unnamed"))
        return self._replace(id=found[0]) if found and self.id is None else self


class Samples(NamedTuple):
    table: Table
    layout: Layout

    @property
    def features(self) -> pl.DataFrame:
        frame, aside = self.table.frame, self.layout.not_features
        return frame[[name for name in frame.columns if name not in aside]]

    @property
    def labels(self) -> pl.Series | None:
        return text_column(self.table.frame, self.layout.label)

    @property
    def groups(self) -> pl.Series | None:
        return text_column(self.table.frame, self.layout.group)

    def encode(self, options: Options) -> Training:
        return encode(self.features, self.labels, self.groups, options.preprocess, options.keep)

    def identify(self, rows: pl.DataFrame, encoder: Encoder) -> pl.DataFrame:
        frame = self.table.frame
        return with_origin(
            rows, self.table.source, text_column(frame, self.layout.with_id(encoder, frame.columns).id)
        )


def text_column(frame: pl.DataFrame, name: str | None) -> pl.Series | None:
    if name is None:
        return None
    return frame[name] if frame[name].dtype == pl.String else as_text(frame[name])


def with_origin(rows: pl.DataFrame, source: pl.Series, ids: pl.Series | None) -> pl.DataFrame:
    """An estimator's rows, with the columns that lead back to the user's file."""
    origin = [source.alias("source"), *([] if ids is None else [ids.alias("id")])]
    return rows.select("row", *origin, pl.exclude("row"))


def read_labelled(path: Path, options: Options) -> Samples:
    """Read training data, in which every column that the options name must exist."""
    table = read_source(path, sheet=options.sheet, labels=options.labels, text_columns=_named(options))
    names = table.frame.columns

    def find(option: str, wanted: str | None) -> str | None:
        return None if wanted is None else _require(names, wanted, option, path)

    label = find("--label", options.label) or _usual_label(names)
    if label is None:
        raise InputError(
            f"{quote_path(path)} has no column named label or class. Name the column of labels with --label. "
            f"Likely columns: {listing(_likely_labels(table.frame))}."
        )
    ignore = tuple(_require(names, name, "--ignore", path) for name in options.ignore)
    layout = Layout(label, find("--id", options.id), find("--group", options.group), ignore)
    if label in (layout.id, layout.group, *ignore):
        raise InputError(f"{quote(label)} is the label, so it cannot also go with --id, --group or --ignore.")
    return Samples(table, layout)


def read_batch(path: Path, options: Options, encoder: Encoder, labels: Path | None) -> Samples:
    text = (*_named(options), *encoder.ignored, *filter(None, [encoder.label_name]))
    sheet = options.batch_sheet or options.sheet
    table = read_source(path, sheet=sheet, labels=labels, text_columns=text)
    return Samples(table, batch_layout(table.frame.columns, options, encoder))


def batch_layout(names: Sequence[str], options: Options, encoder: Encoder) -> Layout:
    """In a batch the options apply to the columns that are there, and a label is optional."""
    used = set(encoder.features) if encoder.named else set()
    spare = [name for name in names if name not in used]

    def find(wanted: str | None) -> str | None:
        name = None if wanted is None else _find(names, wanted)
        return name if name in spare else None

    label = find(encoder.label_name) or find(options.label) or _usual_label(spare)
    ignore = tuple(filter(None, map(find, options.ignore)))
    return Layout(label, find(options.id), find(options.group), ignore).with_id(encoder, names)


def _named(options: Options) -> tuple[str, ...]:
    return tuple(filter(None, (options.label, options.id, options.group, *options.ignore)))


def _find(names: Sequence[str], wanted: str) -> str | None:
    """By exact name, then in any case, then by number from 1."""
    if wanted in names:
        return wanted
    alike = [name for name in names if name.casefold() == wanted.strip().casefold()]
    if len(alike) == 1:
        return alike[0]
    return names[int(wanted) - 1] if wanted.isdecimal() and 1 <= int(wanted) <= len(names) else None


def _require(names: Sequence[str], wanted: str, option: str, path: Path) -> str:
    if (name := _find(names, wanted)) is not None:
        return name
    close = get_close_matches(wanted, names, n=1)
    hint = f"Did you mean {quote(close[0])}?" if close else f"Its columns are {listing(names, 12)}."
    raise InputError(
        f"{option} names {quote(wanted)}, which is not among the {count(len(names), 'column')} "
        f"of {quote_path(path)}. {hint}"
    )


def _usual_label(names: Sequence[str]) -> str | None:
    return next((name for usual in LABEL_NAMES for name in names if name.casefold() == usual), None)


def _likely_labels(frame: pl.DataFrame) -> list[str]:
    """Columns whose values repeat: text first, then the fewest values."""
    distinct = {column.name: column.drop_nulls().n_unique() for column in frame}
    repeating = [name for name, n in distinct.items() if 1 < n <= len(frame) / 5]
    return sorted(repeating or distinct, key=lambda name: (frame[name].dtype.is_numeric(), distinct[name]))[
        :5
    ]
