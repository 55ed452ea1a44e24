"""Conformal p-values from held-out scores, and the Benjamini-Hochberg procedure."""

from typing import NamedTuple

import numpy as np

TIE = 1e-6  # scores that differ by less than this share are equal but for rounding
TAIL_INDEX = 3  # past the held-out scores p falls as this power: the heaviest tail with a finite variance


class Calibration(NamedTuple):
    """Held-out scores of one population, high for an unusual row. Each specimen has a weight of 1 in all."""

    scores: np.ndarray  # (n,) ascending, from 0
    weights: np.ndarray  # (n,)

    @property
    def median(self) -> float:
        return float(self.scores[np.searchsorted(np.cumsum(self.weights), self.weights.sum() / 2 - TIE)])


def calibrate(scores: np.ndarray, specimens: np.ndarray) -> Calibration:
    _, specimen, size = np.unique(specimens, return_inverse=True, return_counts=True)
    order = np.argsort(scores, kind="stable")
    return Calibration(scores[order], 1 / size[specimen[order]])


def conformal_p(calibration: Calibration, scores: np.ndarray) -> np.ndarray:
    """The chance that a row of a new specimen scores at least so high.

    With g specimens, it is (1 + the weight of the held-out scores that are as high) / (g + 1), after Lee,
    Barber and Willett. Past the highest score that 1 falls as a Pareto tail does, whose scale is the distance
    from the median to that score. The median is lowered by its own uncertainty, a share of 1 / √g.
    """
    held_out = calibration.scores
    above = np.append(np.cumsum(calibration.weights[::-1])[::-1], 0)
    scale = held_out[-1] - calibration.median * (1 - 1 / np.sqrt(max(above[0], 1)))
    lowered = scores * (1 - TIE) - TIE
    beyond = np.maximum(lowered - held_out[-1], 0) / (scale + TIE)
    rank = np.searchsorted(held_out, lowered)
    return ((1 + beyond) ** -TAIL_INDEX + above[rank]) / (1 + above[0])


def benjamini_hochberg(p: np.ndarray, alpha: float) -> float:
    """The p-value up to which to reject. If none is that low, it is what the lowest would have needed."""
    low = np.sort(p[p <= alpha])
    passed = np.flatnonzero(low <= alpha * np.arange(1, len(low) + 1) / max(len(p), 1))
    return alpha * (passed.max(initial=0) + 1) / max(len(p), 1)
