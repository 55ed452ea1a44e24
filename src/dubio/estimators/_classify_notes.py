"""What a user is told of the training rows, the p-values' limits, a shift, and what could be missed."""

import math

import numpy as np

from .._wording import count, listing
from ..discovery._conformity import FEWEST_SPECIMENS, Conformity
from ..discovery._explore import Explored
from ..discovery._rows import KNOWN
from ..discovery._shift import Shift

MUCH_OVERLAP = 0.2  # share of the trusted training rows that the features give to another class
CORRECTED = "corrected before they were classified and searched for new classes."
NEEDS_CONTROLS = (
    "Most of the batch is unfamiliar, and without controls drift and novelty cannot be told apart. Measure "
    "some samples of known classes as the batch was, and give them as controls=(X, y)."
)
NOT_CONVERGED = (
    "BRAND's sampler has not converged, so another seed may give another answer. The classes are probably "
    "far from Gaussian: leave out --method brand."
)


def training_notes(wrong: np.ndarray, mistaken: np.ndarray, n_faulty: int) -> list[str]:
    """The masks are of the labelled rows: those set aside, and those that held-out scores misclassify."""
    notes = []
    if wrong.any():
        notes.append(
            f"Set aside {count(wrong.sum(), 'training label')} of {len(wrong):,} as probably wrong. An audit "
            "of the training data lists them. To keep them, use --trust-labels (audit=False in Python)."
        )
    if n_faulty:
        notes.append(f"Set aside {count(n_faulty, 'training row')} far from all the others.")
    if (overlap := mistaken[~wrong].mean()) > MUCH_OVERLAP:
        notes.append(
            f"The known classes overlap: the measurements favour another class for {overlap:.0%} of the "
            "training rows. Expect about that share of a batch to be given the wrong known class."
        )
    return notes


def few_specimen_notes(conformity: Conformity, classes: np.ndarray, alpha: float) -> list[str]:
    needed, sizes = _needed(alpha), conformity.n_specimens
    if not (few := sizes < needed).any():
        return []
    if not any(one.weights.any() for one in conformity.calibrations):
        basis = "The p-values are all 1, so no row can be rejected"
    elif sizes.max() < FEWEST_SPECIMENS:
        basis = "The p-values rest on replicates, so a new specimen may be rejected too readily"
    else:
        basis = f"That supports a level of {1 / (sizes.min() + 1):.2g}, and lower p-values are extrapolated"
    fewest = ("down to " if sizes[few].max() > sizes.min() else "") + count(int(sizes.min()), "specimen")
    return [
        f"Too few specimens for a test at alpha {alpha:g}, which needs {needed:,} of a class: "
        f"{listing(classes[few])} ({fewest}). {basis}. Add specimens."
    ]


def few_control_notes(n_controls: int, alpha: float) -> list[str]:
    note = (
        f"Too few controls for a test at alpha {alpha:g}, which needs {_needed(alpha):,}. These {n_controls} "
        f"support a level of {1 / (n_controls + 1):.2g}, and lower p-values are extrapolated."
    )
    return [note] if n_controls < _needed(alpha) else []


def shift_note(shift: Shift, moved: dict[str, float], preprocessed: bool) -> str:
    """``moved`` holds the largest offsets, in standard deviations."""
    if shift.instrument is None:
        largest = max(map(abs, moved.values()))
        names = [name for name, offset in moved.items() if abs(offset) >= largest / 3]
        return (
            f"The known classes have all moved the same way, by up to {largest:.1f} of their standard "
            f"deviations and most in {listing(names, 3)}. The rows were {CORRECTED}"
        )
    along, gain, offset = shift.instrument.shift, shift.instrument.gain, shift.instrument.offset
    return (
        f"The spectra look measured on another instrument: their bands lie {abs(along):.2f} "
        f"{'lower' if along > 0 else 'higher'} on the axis, with a gain of {gain:.3f} and an offset of "
        f"{offset:.2g}{' after preprocessing' if preprocessed else ''}. They were {CORRECTED}"
    )


def stray_notes(conformity: Conformity, found: Explored) -> list[str]:
    notes = []
    if n_sparse := int(np.isnan(found.rows.p_value).sum()):
        notes.append(f"Too few measurements to judge {count(n_sparse, 'row')}, counted among the strays.")
    if np.all(found.rows.kind == KNOWN) and np.isfinite(factor := conformity.reach(found.threshold)):
        notes.append(
            "What could have been missed: in a batch of this size a lone row is a stray only at "
            f"p ≤ {found.threshold:.2g}, about {factor:.1f} times as far from its class as a typical member. "
            "Anything closer is found only as a group of several specimens."
        )
    return notes


def _needed(alpha: float) -> int:
    return math.ceil(1 / alpha - 1 - 1e-9)
