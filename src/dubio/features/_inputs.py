"""Learning an encoder from a labelled table, and saying what was decided."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import polars as pl

from .._wording import listing, quote
from ..stats._batch import Encoded
from ._columns import Columns
from ._confounding import confounding_notes
from ._encoder import Encoder
from ._giveaways import AFTERWARDS, LABEL_COPY, VOTES, Recorded
from ._labels import Labels
from ._request import Request
from ._roles import AS_TEXT, BESIDE_SPECTRA, DATE, FREE_TEXT, GROUP, ID, OVERLAP, assign_roles

# The engines standardise every column, so one number would be lost among hundreds of dimensions. Repeating it
# is a weight that survives that. It then counts about as one of an embedding's leading components does.
DIMENSIONS_PER_NUMBER = 32
MOST_NUMBERS_SHARE = 0.5  # of the embeddings' width, for all the copies together


def learn_encoder(
    columns: Columns, target: Recorded, groups: np.ndarray | None, request: Request, label_name: str | None
) -> tuple[Encoder, Encoded]:
    """Learn an encoder from labelled rows, and apply it. The notes tell of all that was decided."""
    roles, y = assign_roles(columns, target, request), target.codes if isinstance(target, Labels) else None
    learnt = [kind.learn(columns, names, y, request) for kind, names in roles.blocks]
    blocks = tuple(block for block, _ in learnt)
    encoder = Encoder(columns.names, columns.named, label_name, blocks, roles.ignored, 0, roles.giveaways)
    encoder = replace(encoder, repeats=_repeats(encoder))
    encoder.check_size(len(columns.data))
    encoded = encoder.joined([part for _, part in learnt], len(columns.data))
    notes = [*_column_notes(encoder, grouped=groups is not None), *roles.notes]
    if isinstance(target, Labels):
        notes += confounding_notes(_conditions(columns, roles.ignored), target.codes, target.classes, groups)
    return encoder, encoded._replace(notes=(*notes, *encoded.notes))


def _repeats(encoder: Encoder) -> int:
    width = encoder.n_embedding_columns
    if not (n_measured := encoder.n_numeric - width):
        return 0
    return max(min(width // DIMENSIONS_PER_NUMBER, int(MOST_NUMBERS_SHARE * width / n_measured)) - 1, 0)


def _conditions(columns: Columns, ignored: dict[str, str]) -> Iterator[pl.Series]:
    """The columns that were left out, and may be conditions of the measurement."""
    for name, reason in ignored.items():
        if reason in (DATE, LABEL_COPY, BESIDE_SPECTRA):
            column = columns.series(columns.names.index(name))
            if reason == DATE or not column.dtype.is_float():
                yield column


def _column_notes(encoder: Encoder, *, grouped: bool) -> list[str]:
    keep = " To use it all the same, name it with --keep (keep= in Python)."
    group = " If its rows are replicates, pass it with --group (groups= in Python)."
    votes = " If it holds an annotator's labels, pass it to the audit with --votes (votes= in Python)."
    remedies = dict.fromkeys([LABEL_COPY, AFTERWARDS, BESIDE_SPECTRA, ID], keep)
    remedies |= {VOTES: votes + keep, GROUP: keep if grouped else group, FREE_TEXT: f" {AS_TEXT}"}
    by_reason = defaultdict(list)
    for name, reason in encoder.ignored.items():
        by_reason[reason].append(name)
    evidence = {one.column: one.evidence for one in encoder.giveaways}

    def example(names: list[str]) -> str:
        if names[0] not in evidence:
            return ""
        return f" Take {quote(names[0])}." * (len(names) > 1) + f" {evidence[names[0]]}"

    notes = [
        f"Left out {'each of ' * (len(names) > 1)}{listing(names)}, because {reason}.{example(names)}"
        + remedies.get(reason, "")
        for reason, names in by_reason.items()
        if reason != OVERLAP
    ]
    if used := [one.column for one in encoder.giveaways if one.used]:
        notes.append(
            f"Used as a feature, though it follows the label closely: {listing(used)}.{example(used)} "
            "A column that is derived from the label, or known only afterwards, hides wrong labels, so leave "
            "any such out with --ignore."
        )
    if encoder.categories:
        notes.append(f"Used as categories: {listing(category.column for category in encoder.categories)}.")
    return notes
