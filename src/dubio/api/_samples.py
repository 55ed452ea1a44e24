"""A user's file, split into features, labels, IDs and groups as the options say."""

from collections.abc import Sequence
from difflib import get_close_matches
from pathlib import Path
from typing import NamedTuple

import polars as pl

from .._errors import InputError
from .._wording import count, listing, quote, quote_path
from ..estimators._preprocessor import steps_for
from ..features._columns import as_text
from ..features._confounding import confounding_notes
from ..features._encoder import Encoder, in_training_case
from ..features._request import Request
from ..features._roles import ID, looks_like_id, named_like_id
from ..features._training import Training, encode_training
from ..io._source import LABEL_NAMES, Table
from ..io._table import read_source
from ..io.tables._missing_codes import split_code
from ._options import Options
from ._preprocessing import chosen_preprocessing

ID_OPTION = "it is the ID"


class Layout(NamedTuple):
    """The columns that the options name."""

    label: str | None
    id: str | None
    group: str | None
    ignore: tuple[str, ...]
    votes: tuple[str, ...] = ()
    text: tuple[str, ...] = ()  # these alone are features

    @property
    def not_features(self) -> frozenset[str]:
        return frozenset(
            name for name in (self.label, self.id, self.group, *self.ignore, *self.votes) if name is not None
        )

    def reasons(self) -> dict[str, str]:
        roles = {self.id: ID_OPTION, self.group: "it is the group"} | dict.fromkeys(
            self.votes, "it holds votes"
        )
        return dict.fromkeys(self.ignore, "it was named with --ignore") | {
            name: reason for name, reason in roles.items() if name is not None
        }

    def with_id(self, encoder: Encoder, names: Sequence[str]) -> "Layout":
        """Without --id, take a column that training found to be an ID, or a new one named like an ID."""
        trained = dict(zip(names, in_training_case(tuple(names), encoder.columns), strict=True))
        found = [name for name in names if encoder.ignored.get(trained[name]) == ID]
        found += filter(named_like_id, self.new_columns(encoder, names))
        found.sort(key=lambda name: name.lower().startswith("unnamed"))
        return self._replace(id=found[0]) if found and self.id is None else self

    def new_columns(self, encoder: Encoder, names: Sequence[str]) -> list[str]:
        """Those of a batch that neither training nor the options account for."""
        known = {name.casefold() for name in (*encoder.columns, *self.not_features)}
        return [name for name in names if encoder.named and name.casefold() not in known]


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

    def encode(self, options: Options, majority: pl.Series | None = None) -> Training:
        """The ``majority`` of the votes stands in where there are no labels."""
        labels, features = self.labels if majority is None else majority, self.features
        if options.exact_labels and labels is not None:
            labels = labels.cast(pl.Enum(labels.drop_nulls().unique().sort()))
        optional = bool(options.votes or options.pred_probs)
        X = None if optional and not len(features) else features
        preprocess = chosen_preprocessing(options)
        steps = None if preprocess is None else steps_for(preprocess)
        request = Request(
            steps,
            None,
            options.keep,
            self.layout.text,
            options.text_model,
            n_jobs=options.jobs,
            verbose=options.progress,
            optional=optional,
        )
        data = encode_training(X, labels, self.groups, request)
        ignored = (self.table.frame[name] for name in self.layout.ignore)
        conditions = [column for column in ignored if not looks_like_id(column)]
        return data._replace(
            notes=(*data.notes, *confounding_notes(conditions, data.y, data.classes, data.groups))
        )

    def ids(self, encoder: Encoder) -> pl.Series | None:
        return text_column(self.table.frame, self.layout.with_id(encoder, self.table.frame.columns).id)

    def identify(self, rows: pl.DataFrame, encoder: Encoder) -> pl.DataFrame:
        return with_origin(rows, self.table.source, self.ids(encoder))


def text_column(frame: pl.DataFrame, name: str | None) -> pl.Series | None:
    if name is None:
        return None
    return frame[name] if frame[name].dtype == pl.String else as_text(frame[name])


def with_origin(rows: pl.DataFrame, source: pl.Series, ids: pl.Series | None) -> pl.DataFrame:
    """An estimator's rows, with the columns that lead back to the user's file."""
    origin = [source.alias("source"), *([] if ids is None else [ids.alias("id")])]
    return rows.select("row", *origin, pl.exclude("row"))


def read_labelled(path: Path, options: Options, *, id_optional: bool = False) -> Samples:
    """Read training data, in which every column that the options name must exist.

    With ``id_optional`` the ID may be absent, as when only the batch has one.
    """
    sheet, named, overrides = options.reading()
    table = read_source(path, sheet=sheet, labels=options.labels, text_columns=named, overrides=overrides)
    return with_layout(table, path, options, id_optional=id_optional)


def with_layout(table: Table, path: Path, options: Options, *, id_optional: bool = False) -> Samples:
    names = table.frame.columns

    def find(option: str, wanted: str | None) -> str | None:
        return None if wanted is None else require_column(names, wanted, option, path)

    label = find("--label", options.label) or table.label or _usual_label(names)
    if label is None and not options.votes:
        raise InputError(
            f"{quote_path(path)} has no column named label or class. Name the column of labels with --label. "
            f"Likely columns: {listing(_likely_labels(table.frame))}."
        )
    ignore = tuple(require_column(names, name, "--ignore", path) for name in options.ignore)
    votes = dict.fromkeys(require_column(names, name, "--votes", path) for name in options.vote_columns)
    for code in options.missing:
        find("--missing", split_code(code)[0])
    id = _find(names, options.id) if options.id and id_optional else find("--id", options.id)
    layout = Layout(label, id, find("--group", options.group), ignore, tuple(votes))
    if label and label in (layout.id, layout.group, *ignore, *votes):
        raise InputError(
            f"{quote(label)} is the label, so it cannot also go with --id, --group, --ignore or --votes."
        )
    layout = layout._replace(text=tuple(require_column(names, name, "--text", path) for name in options.text))
    if taken := [name for name in layout.text if name in layout.not_features]:
        raise InputError(f"--text names {listing(taken)}, which has another role. Name the column of texts.")
    if aside := [
        name for name in table.aside if name not in {*layout.not_features, *layout.text, *options.keep}
    ]:
        note = f"Left out, as the file marks them as no features: {listing(aside)}. --keep uses one."
        table = table._replace(notes=(*table.notes, note))
        id = id or next((name for name in aside if looks_like_id(table.frame[name])), None)
        layout = layout._replace(id=id, ignore=(*ignore, *aside))
    return Samples(table, layout)


def read_batch(path: Path, options: Options, encoder: Encoder, labels: Path | None) -> Samples:
    sheet, named, overrides = options.reading()
    table = read_source(
        path,
        sheet=options.batch_sheet or sheet,
        labels=labels,
        text_columns=(*named, *encoder.ignored, *encoder.text_columns, *filter(None, [encoder.label_name])),
        overrides=overrides,
        features=encoder.features if encoder.named else (),
    )
    frame = table.frame
    layout = batch_layout(frame.columns, options, encoder)
    if layout.id is None:
        new = layout.new_columns(encoder, frame.columns)
        layout = layout._replace(id=next((name for name in new if looks_like_id(frame[name])), None))
    return Samples(table, layout)


def batch_layout(names: Sequence[str], options: Options, encoder: Encoder) -> Layout:
    """In a batch the options apply to the columns that are there, and a label is optional.

    A name that is spelt exactly as in training has the role that it had there.
    """
    used = set(encoder.features) if encoder.named else set()
    exact = {encoder.label_name, *options.reading().text_columns} - used
    others = tuple(name for name in names if name not in exact)
    trained = dict(zip(others, in_training_case(others, encoder.columns), strict=True))
    spare = [name for name in names if trained.get(name) not in used]
    new = [name for name in spare if name not in encoder.columns]

    def find(wanted: str | None, among: Sequence[str] = spare) -> str | None:
        name = None if wanted is None else _find(names, wanted)
        return name if name in among else None

    label = find(encoder.label_name, new) or find(options.label) or _usual_label(new)
    ignore = tuple(filter(None, map(find, options.ignore)))
    return Layout(label, find(options.id), find(options.group), ignore).with_id(encoder, names)


def _find(names: Sequence[str], wanted: str) -> str | None:
    """By exact name, then in any case, then by number from 1."""
    if wanted in names:
        return wanted
    alike = [name for name in names if name.casefold() == wanted.strip().casefold()]
    if len(alike) == 1:
        return alike[0]
    return names[int(wanted) - 1] if wanted.isdecimal() and 1 <= int(wanted) <= len(names) else None


def require_column(names: Sequence[str], wanted: str, option: str, path: Path) -> str:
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
