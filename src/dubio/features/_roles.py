"""Learning an encoder: each training column goes to a block or is left out, and notes say which and why."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import compress
from typing import Any, TypeAlias

import numpy as np
import polars as pl

from .._errors import InputError
from .._wording import listing, quote
from ..stats._batch import Encoded
from ._columns import Columns, names_pictures
from ._encoder import AnyBlock, Encoder
from ._giveaways import (
    AFTERWARDS,
    LABEL_COPY,
    VOTES,
    Giveaway,
    Suspect,
    confounding_notes,
    other_labellings,
    telling_features,
)
from ._labels import Labels, are_classes
from ._screening import DATE, EMPTY, FREE_TEXT, GROUP, ID, doubtful_columns, suspicion, typed, unusable
from ._spectra import axis_value, joined_axis, overlap_note
from .blocks._block import Request
from .blocks._category import Category
from .blocks._image import Images
from .blocks._number import Numbers
from .blocks._spectrum import Spectrum
from .blocks._text import Texts

# For each column in order, the kind of block that reads it or the reason for leaving it out.
Roles: TypeAlias = dict[str, type[AnyBlock] | str]

OVERLAP = "it lies where two detectors overlap"
BESIDE_SPECTRA = "it stands beside spectra, and a later batch may lack it"

AS_TEXT = "To use what a text says, name its column with --text (text= in Python)."
AS_FEATURE = "To use it all the same, name it with --keep (keep= in Python)."
AS_GROUP = "If its rows are replicates, pass it with --group (groups= in Python)."
AS_VOTES = (
    f"If it holds an annotator's labels, pass it to the audit with --votes (votes= in Python). {AS_FEATURE}"
)

# The engines standardise every column, so one number would be lost among hundreds of dimensions. Repeating it
# is a weight that survives that. It then counts about as one of an embedding's leading components does.
DIMENSIONS_PER_NUMBER = 32
MOST_NUMBERS_SHARE = 0.5  # of the embeddings' width, for all the copies together


def learn_encoder(
    columns: Columns, labels: Labels, groups: np.ndarray | None, request: Request, label_name: str | None
) -> tuple[Encoder, Encoded]:
    """Learn an encoder from labelled rows, and apply it. The notes tell of all that was decided."""
    roles, suspects, notes = _assign_roles(columns, labels, request)
    y = labels.codes if are_classes(labels.codes) else None
    learnt = [kind.learn(columns, names, y, request) for kind, names in _blocks(columns, roles, request)]
    blocks, ignored = tuple(block for block, _ in learnt), _ignored(roles)
    encoder = Encoder(columns.names, columns.named, label_name, blocks, ignored)
    encoder = replace(encoder, repeats=_repeats(encoder), giveaways=_giveaways(suspects, roles))
    encoder.check_size(len(columns))
    encoded = encoder.joined([part for _, part in learnt], len(columns), request)
    notes = [*_column_notes(encoder, grouped=groups is not None), *notes]
    if y is not None:
        notes += confounding_notes(_conditions(columns, ignored), y, labels.classes, groups)
    return encoder, encoded._replace(notes=(*notes, *encoded.notes))


def _assign_roles(
    columns: Columns, labels: Labels, request: Request
) -> tuple[Roles, list[Suspect], list[str]]:
    """Also the columns that follow the label, and notes. Those to ``keep`` are used despite any suspicion."""
    keep = set(_named(columns, request.keep, "keep"))
    roles: Roles = dict.fromkeys(columns.names, Numbers)
    roles |= {name: kind for kind, names in _embedded(columns, request).items() for name in names}
    coarse = []  # the columns of text, whole numbers or a few fractions
    for column in (typed(columns[name]) for name in doubtful_columns(columns) if roles[name] is Numbers):
        if reason := unusable(column):
            roles[column.name] = reason
        else:
            coarse.append(column)
            reason = None if column.name in keep else suspicion(column)
            roles[column.name] = reason or (Category if column.dtype == pl.String else Numbers)
    suspects = other_labellings(coarse, labels) if are_classes(labels.codes) else []
    roles |= _unwanted(suspects, keep)

    points, notes = _spectrum(_having(roles, Numbers), request)
    roles |= points
    if points:
        roles |= {name: BESIDE_SPECTRA for name in _having(roles, Numbers, Category) if name not in keep}
    suspects += telling_features(columns, _having(roles, Numbers), _having(roles, Category), labels)
    if len(_ignored(roles | _unwanted(suspects, keep))) < len(roles):  # the last features stay
        roles |= _unwanted(suspects, keep)

    paths = [column.name for column in coarse if column.dtype == pl.String and names_pictures(column)]
    hints = [f"To use the pictures in {listing(paths)}, add --image (image= in Python)."] if paths else []
    if len(_ignored(roles)) < len(roles) or request.optional:
        return roles, suspects, notes + hints
    if not columns.named and set(roles.values()) != {EMPTY} and not keep:
        return _assign_roles(columns, labels, request._replace(keep=columns.names))  # an array has no more
    causes = "; ".join(f"{listing([name])}: {reason}" for name, reason in list(roles.items())[:6])
    hints.append(AS_TEXT if FREE_TEXT in roles.values() else "Add measurements, or keep one (--keep).")
    raise InputError(f"No column can serve as a feature ({causes}). {hints[0]}")


def _having(roles: Roles, *kinds: type[AnyBlock]) -> tuple[str, ...]:
    return tuple(name for name, role in roles.items() if role in kinds)


def _ignored(roles: Roles) -> dict[str, str]:
    return {name: role for name, role in roles.items() if isinstance(role, str)}


def _unwanted(suspects: list[Suspect], keep: set[str]) -> Roles:
    return {one.column: one.reason for one in suspects if one.reason and one.column not in keep}


def _named(columns: Columns, wanted: Any, purpose: str) -> tuple[str, ...]:
    if wanted is None or np.isscalar(wanted):
        wanted = () if wanted is None else [wanted]
    names, known = tuple(dict.fromkeys(map(str, wanted))), set(columns.names)
    if unknown := [name for name in names if name not in known]:
        raise InputError(
            f"There is no feature column {listing(unknown)} to {purpose}. The columns are "
            f"{listing(columns.names, 12)}."
        )
    return names


def _embedded(columns: Columns, request: Request) -> dict[type[AnyBlock], tuple[str, ...]]:
    """The columns of texts, and those of pictures. A plain list of strings is one or the other."""
    if columns.only_texts:
        asked = request.image is not None or request.image_model is not None
        is_text = request.text is not None or not (asked or names_pictures(columns[columns.names[0]]))
        return {Texts if is_text else Images: columns.names}
    text = _named(columns, request.text, "read as text")
    image = _named(columns, request.image, "read as pictures")
    for names, model, kind in ((text, request.text_model, "text"), (image, request.image_model, "image")):
        if model is not None and not names:
            raise InputError(
                f"--{kind}-model is given, but no column of {kind}s. Add --{kind} ({kind}= in Python)."
            )
    if both := [name for name in text if name in image]:
        raise InputError(f"{listing(both)} cannot be both text and pictures. Leave out --text or --image.")
    return {Texts: text, Images: image}


def _spectrum(numeric: tuple[str, ...], request: Request) -> tuple[Roles, list[str]]:
    """The roles of a spectrum's points, whose axis may go back over its own range, and notes."""
    points = [name for name in numeric if axis_value(name) is not None]
    if request.axis is None and (joined := joined_axis(points)) is not None:
        overlap = dict.fromkeys(compress(points, joined[1]), OVERLAP)
        return {**dict.fromkeys(points, Spectrum), **overlap}, [overlap_note(*joined)] if overlap else []
    return dict.fromkeys(numeric if request.wants_spectrum else (), Spectrum), []


def _blocks(
    columns: Columns, roles: Roles, request: Request
) -> Iterator[tuple[type[AnyBlock], tuple[str, ...]]]:
    """The kind of each, and its columns. A spectrum that was asked for and has no points explains that."""
    points, numbers = _having(roles, Spectrum), _having(roles, Numbers)
    if points or request.wants_spectrum:
        yield Spectrum, points + numbers
    elif numbers:
        yield Numbers, numbers
    yield from ((kind, names) for kind, names in _embedded(columns, request).items() if names)
    yield from ((Category, (name,)) for name in _having(roles, Category))


def _giveaways(suspects: list[Suspect], roles: Roles) -> tuple[Giveaway, ...]:
    """The suspects that are used, or are left out for following the label, with the first evidence of it."""
    evidence = {one.column: one.evidence for one in reversed(suspects)}
    return tuple(
        Giveaway(name, evidence[name], used=not isinstance(role, str))
        for name, role in roles.items()
        if name in evidence and role in (Numbers, Category, Spectrum, LABEL_COPY, VOTES, AFTERWARDS)
    )


def _repeats(encoder: Encoder) -> int:
    width = encoder.n_embedding_columns
    if not (n_measured := encoder.n_numeric - width):
        return 0
    return max(min(width // DIMENSIONS_PER_NUMBER, int(MOST_NUMBERS_SHARE * width / n_measured)) - 1, 0)


def _conditions(columns: Columns, ignored: dict[str, str]) -> Iterator[pl.Series]:
    """The columns that were left out, and may be conditions of the measurement."""
    for name, reason in ignored.items():
        if reason == DATE or (reason in (LABEL_COPY, BESIDE_SPECTRA) and not columns[name].dtype.is_float()):
            yield columns[name]


def _column_notes(encoder: Encoder, *, grouped: bool) -> Iterator[str]:
    remedies = dict.fromkeys([LABEL_COPY, AFTERWARDS, BESIDE_SPECTRA, ID], AS_FEATURE)
    remedies |= {VOTES: AS_VOTES, GROUP: AS_FEATURE if grouped else AS_GROUP, FREE_TEXT: AS_TEXT}
    evidence = {one.column: one.evidence for one in encoder.giveaways}

    def example(names: list[str]) -> str:
        if names[0] not in evidence:
            return ""
        return (
            f" Take {quote(names[0])}. {evidence[names[0]]}" if len(names) > 1 else f" {evidence[names[0]]}"
        )

    for reason in dict.fromkeys(encoder.ignored.values()):
        names = [name for name, own in encoder.ignored.items() if own == reason]
        which = f"each of {listing(names)}" if len(names) > 1 else listing(names)
        if reason != OVERLAP:  # which has a note of its own
            yield f"Left out {which}, because {reason}.{example(names)} {remedies.get(reason, '')}".rstrip()
    if used := [one.column for one in encoder.giveaways if one.used]:
        yield (
            f"Used as a feature, though it follows the label closely: {listing(used)}.{example(used)} "
            "A column that is derived from the label, or known only afterwards, hides wrong labels, so leave "
            "any such out with --ignore."
        )
    if encoder.categories:
        yield f"Used as categories: {listing(category.column for category in encoder.categories)}."
