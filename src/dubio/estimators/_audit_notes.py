"""What the user should know about the data, to read an audit rightly."""

import numpy as np

from .._wording import count, listing, quote
from ..auditing._findings import Findings
from ..auditing._metric import N_NEIGHBOURS
from ..auditing._outlook import Outlook
from ..stats._groups import groups_per_class
from ..stats._neighbours import Neighbours

SMALL_CLASS = 4  # rows
MOST_NAMED = 10
# Replicates are suspected when this share of the rows has a neighbour this much nearer than expected.
CROWDING = ((0.6, 0.5), (0.12, 0.05))


def small_class_notes(
    findings: Findings, y: np.ndarray, classes: np.ndarray, groups: np.ndarray | None
) -> list[str]:
    """``y`` and ``groups`` are those of the labelled rows."""
    sizes = np.bincount(y, minlength=len(classes))
    small = np.flatnonzero((sizes > 0) & (sizes <= SMALL_CLASS) & (len(classes) > 1))
    notes = [
        f"Class {quote(classes[code])} has only {count(sizes[code], 'row')}, too few to check well. It most "
        f"resembles {quote(classes[np.bincount(findings.rows.rival[y == code]).argmax()])}."
        for code in small[:MOST_NAMED]
    ]
    if len(small) > MOST_NAMED:
        rest = classes[small[MOST_NAMED:]]
        notes.append(f"Other classes have {SMALL_CLASS} rows or fewer too: {listing(rest)}.")
    if groups is not None:
        alone = (groups_per_class(y, groups, len(classes)) == 1) & (sizes > SMALL_CLASS)
        if alone.any():
            notes.append(
                f"All rows labelled {listing(classes[alone])} come from one group each, so no other group "
                "can vouch for those labels and they were not checked."
            )
    return notes


def check_notes(outlook: Outlook | None) -> list[str]:
    if outlook is None or outlook.n_used or not outlook.n_checked:
        return []
    return [
        "Every re-check changed a label, as in a list of corrections. Those were applied, but they say "
        "nothing of the other rows. Add the re-checks that confirmed a label too."
    ]


def replicate_notes(neighbours: Neighbours | None) -> list[str]:
    """For rows that came without groups: whether they look as if they have some."""
    if neighbours is None or neighbours.distances.shape[1] < N_NEIGHBOURS:
        return []
    # Distance grows as a power of a neighbour's rank. Carry that law in from the far ranks to the first.
    nearest, middle, far = neighbours.distances[:, [0, N_NEIGHBOURS // 2 - 1, -1]].T
    varied = middle > 1e-6 * far.max()  # where dozens of rows are equal, the values are merely coarse
    if not varied.any():
        return []
    shrinkage = np.median(middle[varied] / far[varied]) ** np.log2(N_NEIGHBOURS / 2)
    crowded = [np.mean(varied & (nearest < ratio * shrinkage * middle)) > share for share, ratio in CROWDING]
    if not any(crowded):
        return []
    return [
        "Many rows are near-duplicates of one another. If they are replicates of one specimen or patient, "
        "they vouch for each other's labels and can hide errors: name the column that links them with "
        "--group (groups= in Python)."
    ]
