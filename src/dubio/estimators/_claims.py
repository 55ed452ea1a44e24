"""What rows are said to be, and why a row is not that."""

from collections import Counter
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from .._errors import InputError
from .._wording import count, listing
from ..discovery._conformity import Conformity, Whitened, blends, deviations, p_values
from ..features._encoder import Encoder
from ..features._labels import match_labels
from ._discovery import largest_columns
from ._specimens import as_column

TOO_SPARSE = "Too few measurements to judge."
MOST_NAMED = 3  # columns, and again classes, in one reason
LEAST_PART = 0.5  # of the largest column's deviation, for another to be named


class Claims(NamedTuple):
    codes: np.ndarray  # (n,) positions in the classes, or -1 for a blank or any other name
    names: pl.Series  # (n,) as text, a known class in training's spelling

    def unknown(self) -> Counter[str]:
        """How many rows claim each class that training lacks."""
        return Counter(dict(self.names.filter(self.codes < 0).drop_nulls().value_counts().iter_rows()))


def read_claims(claimed: Any, classes: np.ndarray, n_rows: int) -> Claims:
    if isinstance(claimed, str) or np.isscalar(claimed):
        claimed = [claimed] * n_rows
    if len(claimed) != n_rows:
        raise InputError(
            f"There are {count(n_rows, 'row')} of data but {count(len(claimed), 'claim')}. "
            "Give one for each row, or one for them all."
        )
    codes, given = match_labels(claimed, classes), as_column("claimed", claimed, n_rows).cast(pl.String)
    known = pl.Series("claimed", [*map(str, classes), None], pl.String).gather(codes)
    return Claims(codes, known.fill_null(given))


def untested_notes(unknown: Counter[str]) -> list[str]:
    note = (
        f"The claim of {count(unknown.total(), 'row')} could not be tested, since training has no such "
        f"class: {listing(sorted(unknown))}."
    )
    return [note] if unknown else []


def reasons(
    conformity: Conformity,
    classes: np.ndarray,
    encoder: Encoder,
    rows: Whitened,
    label: np.ndarray,
    alpha: float,
) -> np.ndarray:
    """(n,) sentences on where each row departs from the class ``label``, and which classes it fits."""
    found = np.full(len(label), TOO_SPARSE, object)
    judged = np.flatnonzero(~rows.sparse)
    if not len(judged):
        return found
    rows, label, n_numeric = rows.take(judged), label[judged], encoder.n_numeric
    parts, p = deviations(conformity, rows, label), p_values(conformity, rows)
    parts, titles = encoder.in_own_columns(parts)
    parts[:, n_numeric:] = np.maximum(parts[:, n_numeric:], 0)  # name a row's own level, not those it lacks
    largest = largest_columns(parts, 0 if encoder.axis is None else len(encoder.axis), MOST_NAMED)
    names = [*titles, *(f"{one.column} (unseen value)" for one in encoder.categories)]
    n_signed = encoder.describe().embedded.start
    findings = zip(judged, label, parts, largest, p, *blends(conformity, rows, label, alpha), strict=True)
    for row, k, part, columns, fit, rival, share in findings:
        named = [
            names[j] + ("" if j >= n_signed else " (high)" if part[j] > 0 else " (low)")
            for j in columns
            if j >= 0 and abs(part[j]) >= LEAST_PART * abs(part[columns[0]])
        ]
        fitting = [str(classes[j]) for j in np.argsort(-fit, kind="stable")[:MOST_NAMED] if fit[j] > alpha]
        where = f", most in {', '.join(named)}" if named else ""
        is_between = rival >= 0 and share < 1 and fit[rival] <= alpha
        leans = (
            f" Lies {share:.0%} of the way towards {classes[rival]} or a class like it." if is_between else ""
        )
        found[row] = f"Unlike {classes[k]}{where}.{leans} Fits {', '.join(fitting) or 'no known class'}."
    return found
