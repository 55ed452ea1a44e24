"""Learning an encoder from a labelled table, and saying what was decided."""

from collections import defaultdict
from dataclasses import replace

import numpy as np

from .._wording import count, listing, quote
from ._columns import Columns
from ._confounding import confounding_notes
from ._encoder import AnyBlock, Encoded, Encoder
from ._giveaways import AFTERWARDS, LABEL_COPY, VOTES, Recorded
from ._labels import Labels
from ._request import Request
from ._roles import AS_TEXT, BESIDE_SPECTRA, DATE, FREE_TEXT, GROUP, ID, OVERLAP, assign_roles
from .blocks._category import Category
from .blocks._image import Images
from .blocks._number import Numbers
from .blocks._spectrum import Spectrum
from .blocks._text import Texts

# The engines standardise every column, so one number would be lost among hundreds of dimensions. Repeating it
# is a weight that survives that. It then counts about as one of an embedding's leading components does.
DIMENSIONS_PER_NUMBER = 32
MOST_NUMBERS_SHARE = 0.5  # of the embeddings' width, for all the copies together


def learn_encoder(
    columns: Columns, target: Recorded, groups: np.ndarray | None, request: Request, label_name: str | None
) -> tuple[Encoder, Encoded]:
    """Learn an encoder from labelled rows, and apply it. The notes tell of all that was decided."""
    roles, y = assign_roles(columns, target, request), target.codes if isinstance(target, Labels) else None
    blocks: list[AnyBlock] = []
    if roles.spectrum or request.steps is not None or request.axis is not None:
        blocks.append(Spectrum.learn(columns, roles.spectrum, roles.numeric, request))
    elif roles.numeric:
        blocks.append(Numbers.learn(columns, roles.numeric))
    parts = [block.encode(columns, request) for block in blocks]
    n_measured = sum(len(block.names) for block in blocks)
    for learn, names in ((Texts.learn, roles.text), (Images.learn, roles.image)):
        if names:
            block, part = learn(columns, names, request)
            blocks, parts = [*blocks, block], [*parts, part]
    blocks += [Category.learn(columns, name, y) for name in roles.categorical]

    encoder = Encoder(
        columns.names, columns.named, label_name, tuple(blocks), roles.ignored, 0, roles.giveaways
    )
    width = encoder.n_embedding_columns
    copies = min(width // DIMENSIONS_PER_NUMBER, int(MOST_NUMBERS_SHARE * width / max(n_measured, 1)))
    encoder = replace(encoder, repeats=max(copies - 1, 0) if n_measured else 0)
    encoder.check_size(len(columns.data))
    parts += [category.encode(columns, request) for category in encoder.categories]
    encoded = encoder.joined(parts, len(columns.data))
    notes = [*_column_notes(encoder, grouped=groups is not None), *roles.notes]
    if isinstance(target, Labels):
        reasons = roles.ignored.items()
        unused = [
            columns.series(columns.names.index(name))
            for name, why in reasons
            if why in (DATE, LABEL_COPY, BESIDE_SPECTRA)
        ]
        conditions = [one for one in unused if roles.ignored[one.name] == DATE or not one.dtype.is_float()]
        notes += confounding_notes(conditions, target.codes, target.classes, groups)
    return encoder, encoded._replace(notes=(*notes, *encoded.notes))


def _column_notes(encoder: Encoder, *, grouped: bool) -> list[str]:
    keep = " To use it all the same, name it with --keep (keep= in Python)."
    group = " If its rows are replicates, pass it with --group (groups= in Python)."
    votes = " If it holds an annotator's labels, pass it to the audit with --votes (votes= in Python)."
    remedies = dict.fromkeys([LABEL_COPY, AFTERWARDS, BESIDE_SPECTRA, ID], keep)
    remedies |= {VOTES: votes + keep, GROUP: keep if grouped else group, FREE_TEXT: f" {AS_TEXT}"}
    by_reason = defaultdict(list)
    for name, reason in encoder.ignored.items():
        by_reason[reason].append(name)
    evidence = {(one.column,): f" {one.evidence}" for one in encoder.giveaways}
    notes = [
        f"Left out {'each of ' * (len(names) > 1)}{listing(names)}, because {reason}."
        + evidence.get(tuple(names), "")
        + remedies.get(reason, "")
        for reason, names in by_reason.items()
        if reason != OVERLAP
    ]
    if used := [one for one in encoder.giveaways if one.used]:
        which = "" if len(used) == 1 else f" Take {quote(used[0].column)}."
        notes.append(
            f"Used as a feature, though it follows the label closely: {listing(one.column for one in used)}."
            f"{which} {used[0].evidence} A column that is derived from the label, or known only afterwards, "
            "hides wrong labels, so leave any such out with --ignore."
        )
    if encoder.categories:
        notes.append(f"Used as categories: {listing(category.column for category in encoder.categories)}.")
    if encoder.axis is not None:
        notes.append(
            f"The rows were read as spectra of {count(len(encoder.axis), 'point')}, from "
            f"{encoder.axis.min():g} to {encoder.axis.max():g}, and "
            + ("preprocessed as asked." if encoder.steps else "used as they are, with no preprocessing.")
        )
    return notes
