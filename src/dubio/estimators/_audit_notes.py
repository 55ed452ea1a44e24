"""What the user should know about the data, to read an audit rightly."""

import numpy as np

from .._wording import count, listing, quote
from ..auditing._pipeline import Audit
from ..features._training import Training
from ..stats._groups import count_codes, groups_per_class

SMALL_CLASS = 4  # rows
MOST_NAMED = 10


def small_class_notes(data: Training, rival: np.ndarray, linked: np.ndarray) -> list[str]:
    y, classes = data.y, data.classes
    sizes = count_codes(y, len(classes))
    small = np.flatnonzero((sizes > 0) & (sizes <= SMALL_CLASS) & (len(classes) > 1))
    notes = [
        f"Class {quote(classes[code])} has only {count(sizes[code], 'row')}, too few to check well. It most "
        f"resembles {quote(classes[np.bincount(rival[y == code]).argmax()])}."
        for code in small[:MOST_NAMED]
    ]
    if len(small) > MOST_NAMED:
        rest = classes[small[MOST_NAMED:]]
        notes.append(f"Other classes have {SMALL_CLASS} rows or fewer too: {listing(rest)}.")
    if data.groups is not None:
        alone = (groups_per_class(y, linked, len(classes)) == 1) & (sizes > SMALL_CLASS)
        if alone.any():
            notes.append(
                f"All rows labelled {listing(classes[alone])} come from one group each, so no other group "
                "can vouch for those labels and they were not checked."
            )
    return notes


def audit_notes(found: Audit) -> list[str]:
    """Those that hold for any kind of label."""
    notes, outlook = [], found.result.outlook
    if found.n_unmeasured:
        notes.append(
            f"Could not check the label of {count(found.n_unmeasured, 'row')} with no measurements. "
            "The top of the interval counts any such label as wrong."
        )
    if outlook is not None and outlook.n_checked and not outlook.n_used:
        notes.append(
            "Every re-check changed a label, as in a list of corrections. Those were applied, but they say "
            "nothing of the other rows. Add the re-checks that confirmed a label too."
        )
    return notes
