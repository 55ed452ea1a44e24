"""What limits the p-values, and what the strays' test could have missed."""

import math

import numpy as np

from .._wording import count, listing
from ..discovery._conformity import FEWEST_SPECIMENS, Conformity, reach
from ..discovery._stray_test import Suspects, stray_threshold

TOO_FEW = "Too few specimens for a test"


def few_specimen_notes(conformity: Conformity, classes: np.ndarray, alpha: float) -> list[str]:
    needed, sizes = math.ceil(1 / alpha - 1 - 1e-9), conformity.n_specimens
    if not (few := sizes < needed).any():
        return []
    if not any(one.n_specimens for one in conformity.calibrations):
        basis = "are all 1, so no row can be rejected"
    elif sizes.max() < FEWEST_SPECIMENS:
        basis = "rest on replicates, so a new specimen may be rejected too readily"
    elif len(classes) > 1:
        basis = "assume a spread like the other classes', or are extrapolated"
    else:
        basis = "are extrapolated at that level"
    fewest = ("down to " if sizes[few].max() > sizes.min() else "") + count(int(sizes.min()), "specimen")
    return [
        f"{TOO_FEW} at alpha {alpha:g}, which needs {needed:,} of a class: "
        f"{listing(classes[few])} ({fewest}). The p-values {basis}. Add specimens."
    ]


def stray_notes(conformity: Conformity, suspects: Suspects, alpha: float, *, nothing_new: bool) -> list[str]:
    threshold, n_strays = stray_threshold(suspects, alpha)
    notes, n_judged, n_low = [], int(suspects.levels.sum()), int(suspects.levels[:-1].sum())
    if suspects.n_sparse:
        notes.append(
            f"Too few measurements to judge {count(suspects.n_sparse, 'row')}, counted among the strays."
        )
    observed = 1 / (1 + min(one.n_specimens for one in conformity.calibrations))
    if n_strays > suspects.n_sparse and threshold < observed:
        notes.append(
            f"A stray has p ≤ {threshold:.2g} for every class, which allows a false discovery rate of "
            f"{alpha:g}. P-values under {observed:.2g} are extrapolated past the training specimens."
        )
    if nothing_new and np.isfinite(factor := reach(conformity, threshold)):
        low = (
            f" {count(n_low, 'row')} of {n_judged:,} had p ≤ {alpha:g} for every class, where chance "
            f"allows about {math.ceil(alpha * n_judged):,}."
        )
        notes.append(
            "What could have been missed: in a batch of this size a lone row is a stray only at "
            f"p ≤ {threshold:.2g}, about {factor:.1f} times as far from its class as a typical member. "
            "Anything closer is found only as a group of several specimens." + (low if n_low else "")
        )
    return notes
