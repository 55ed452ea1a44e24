"""What a shifted batch is told."""

import numpy as np

from .._wording import listing
from ..discovery._drift import Drift
from ..features._encoder import Encoder
from ._discovery import telling_features

ADVICE = "Check the calibration, or train on rows measured in the same way."


def drift_note(drift: Drift, encoder: Encoder, scale: np.ndarray) -> str:
    """``scale`` holds each column's spread."""
    if drift.instrument is None:
        n_spectral = 0 if encoder.axis is None else len(encoder.axis)
        parts, names = encoder.in_own_columns((drift.offset / scale)[None])
        moved = telling_features(names, parts[0], n_spectral, 3)
        return (
            f"The known classes have all moved the same way, by {drift.distance:.1f} of their standard "
            f"deviations and most in {listing(moved)}, as after a change of instrument. The rows were moved "
            f"back before they were classified and searched for new classes. {ADVICE}"
        )
    _, shift, gain, offset = drift.instrument
    return (
        f"The spectra look measured on another instrument: their bands lie {abs(shift):.2f} "
        f"{'lower' if shift > 0 else 'higher'} on the axis, with a gain of {gain:.3f} and an offset of "
        f"{offset:.2g}{'' if encoder.steps is None else ' after preprocessing'}. They were corrected before "
        f"they were classified and searched for new classes. {ADVICE}"
    )
