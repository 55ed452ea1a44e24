"""Which of a table's columns are its target, IDs, groups and splits, as the options say."""

from collections.abc import Sequence
from difflib import get_close_matches
from typing import Literal, NamedTuple

from .._errors import InputError
from .._wording import count, listing, quote
from ..features._encoder import Encoder, in_training_case
from ..features._screening import ID, looks_like_id, named_like_id
from ..features._spectra import axis_value
from ._table import LABEL_NAMES, Table

MOST_LIKELY = 5


class ColumnRoles(NamedTuple):
    """As the user names the columns, by name in any case or by number; or as the table spells them."""

    target: str | None = None
    id: str | None = None
    group: str | None = None
    split: str | None = None
    ignore: tuple[str, ...] = ()
    votes: tuple[str, ...] = ()
    text: tuple[str, ...] = ()  # these two are features
    image: tuple[str, ...] = ()
    kind: Literal["label", "value", "tags"] = "label"  # of the target

    @property
    def not_features(self) -> frozenset[str]:
        return frozenset(
            filter(None, (self.target, self.id, self.group, self.split, *self.ignore, *self.votes))
        )

    @property
    def as_text(self) -> tuple[str, ...]:
        """The columns that keep their spelling."""
        spelt = (self.id, self.group, self.split, *self.text, *self.image, *self.ignore, *self.votes)
        return tuple(filter(None, (None if self.kind == "value" else self.target, *spelt)))

    def reasons(self) -> dict[str, str]:
        """Why each of those columns is no feature."""
        single = {self.id: "it is the ID", self.group: "it is the group", self.split: "it is the split"}
        return (
            dict.fromkeys(self.ignore, "it was named with --ignore")
            | {name: reason for name, reason in single.items() if name is not None}
            | dict.fromkeys(self.votes, "it holds votes")
        )

    def with_id(self, encoder: Encoder, names: Sequence[str]) -> "ColumnRoles":
        """Without --id, take a column that training found to be an ID, or a new one named like an ID."""
        trained = dict(zip(names, in_training_case(tuple(names), encoder.columns), strict=True))
        found = [name for name in names if encoder.ignored.get(trained[name]) == ID]
        found += filter(named_like_id, self.unaccounted(encoder, names))
        found.sort(key=lambda name: name.lower().startswith("unnamed"))
        return self._replace(id=found[0]) if found and self.id is None else self

    def unaccounted(self, encoder: Encoder, names: Sequence[str]) -> list[str]:
        """The columns of a batch that neither training nor the options know of."""
        known = {name.casefold() for name in (*encoder.columns, *self.not_features)}
        return [name for name in names if encoder.named and name.casefold() not in known]


def training_roles(
    table: Table, wanted: ColumnRoles, keep: Sequence[str], place: str
) -> tuple[ColumnRoles, list[str]]:
    """Every column that is ``wanted`` must be in the table, which messages call ``place``. Also notes."""

    def each(option: str, names: Sequence[str | None]) -> tuple[str, ...]:
        found = (require_column(table.frame.columns, name, f"--{option}", place) for name in names if name)
        return tuple(dict.fromkeys(found))

    def one(option: str, name: str | None) -> str | None:
        return next(iter(each(option, [name])), None)

    roles = ColumnRoles(
        target=one(wanted.kind, wanted.target) or table.label or _usual_label(table.frame.columns),
        id=one("id", wanted.id),
        group=one("group", wanted.group),
        split=one("split", wanted.split or table.split),
        ignore=each("ignore", wanted.ignore),
        votes=each("votes", wanted.votes),
        text=each("text", wanted.text),
        image=each("image", wanted.image or [table.image]),
        kind=wanted.kind,
    )
    if roles.target in roles._replace(target=None).not_features:
        raise InputError(
            f"{quote(roles.target)} is the {roles.kind}, so it cannot also go with --id, --group, --split, "
            "--ignore or --votes."
        )
    for option, names in (("--text", roles.text), ("--image", roles.image)):
        if taken := [name for name in names if name in roles.not_features]:
            raise InputError(f"{option} names {listing(taken)}, which has another role. Name another column.")
    named = {*roles.not_features, *roles.text, *roles.image, *keep}
    if not (aside := [name for name in table.aside if name not in named]):
        return roles, []
    ids = [name for name in aside if looks_like_id(table.frame[name])]
    id = roles.id or max(ids, key=lambda name: table.frame[name].n_unique(), default=None)
    note = f"Left out, as the file marks them as no features: {listing(aside)}. --keep uses one."
    return roles._replace(id=id, ignore=(*roles.ignore, *aside)), [note]


def batch_roles(table: Table, wanted: ColumnRoles, encoder: Encoder) -> ColumnRoles:
    """In a batch the options apply to the columns that are there, and a label is optional.

    A name that is spelt exactly as in training has the role that it had there.
    """
    names, used = table.frame.columns, set(encoder.features) if encoder.named else set()
    others = tuple(name for name in names if name not in {encoder.label_name, *wanted.as_text} - used)
    trained = dict(zip(others, in_training_case(others, encoder.columns), strict=True))
    spare = [name for name in names if trained.get(name) not in used]
    new = [name for name in spare if name not in encoder.columns]

    def find(name: str | None, among: Sequence[str] = spare) -> str | None:
        found = None if name is None else find_column(names, name)
        return found if found in among else None

    roles = ColumnRoles(
        target=find(wanted.target) or find(encoder.label_name, new) or _usual_label(new),
        id=find(wanted.id),
        group=find(wanted.group),
        ignore=tuple(filter(None, map(find, wanted.ignore))),
        image=tuple(filter(None, (find(name, names) for name in encoder.image_columns))),
    ).with_id(encoder, names)
    ids = (name for name in roles.unaccounted(encoder, names) if looks_like_id(table.frame[name]))
    return roles._replace(id=roles.id or next(ids, None))


def find_column(names: Sequence[str], wanted: str) -> str | None:
    """By exact name, then in any case, then by number from 1."""
    if wanted in names:
        return wanted
    alike = [name for name in names if name.casefold() == wanted.strip().casefold()]
    if len(alike) == 1:
        return alike[0]
    return names[int(wanted) - 1] if wanted.isdecimal() and 1 <= int(wanted) <= len(names) else None


def require_column(names: Sequence[str], wanted: str, option: str, place: str) -> str:
    if (name := find_column(names, wanted)) is not None:
        return name
    close = get_close_matches(wanted, names, n=1)
    hint = f"Did you mean {quote(close[0])}?" if close else f"Its columns are {listing(names, 12)}."
    raise InputError(
        f"{option} names {quote(wanted)}, which is not among the {count(len(names), 'column')} "
        f"of {place}. {hint}"
    )


def no_labels(table: Table, place: str) -> InputError:
    """Suggests the columns whose values repeat: text first, then the fewest values."""
    frame = table.frame
    others = [name for name in frame.columns if name not in (table.image, table.split)]
    if not table.source.dtype.is_integer() and all(axis_value(name) is not None for name in others):
        return InputError(
            f"The {'pictures' if table.image else 'spectra'} in {place} have no labels. Put each class in a "
            "subfolder, or give a table of the files' names and labels with --labels."
        )
    distinct = {column.name: column.drop_nulls().n_unique() for column in frame}
    repeating = [name for name, n in distinct.items() if 1 < n <= len(frame) / 5]
    likely = sorted(repeating or distinct, key=lambda name: (frame[name].dtype.is_numeric(), distinct[name]))
    return InputError(
        f"{place} has no column named label or class. Name the column of labels with --label. "
        f"Likely columns: {listing(likely[:MOST_LIKELY])}."
    )


def _usual_label(names: Sequence[str]) -> str | None:
    return next((name for usual in LABEL_NAMES for name in names if name.casefold() == usual), None)
