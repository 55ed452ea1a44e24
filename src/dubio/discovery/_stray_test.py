"""Which rows fit no known class, at a false discovery rate.

A row's largest p-value is valid for "it is of some known class", whatever the batch's class shares.
Benjamini and Hochberg's procedure runs on those, over the rows that are in no new class.
"""

from typing import NamedTuple

import numpy as np

from ..stats._conformal import benjamini_hochberg
from ._conformity import Conformity, Whitened, nearest_mean, p_values, p_values_for

SURE = 0.5 + 1e-6  # the least probability of a stray, which sets it apart from every other row


class Suspects(NamedTuple):
    """Of any part of a batch. The parts add up."""

    levels: np.ndarray  # as `count_levels` gives them
    n_sparse: int  # rows with too few measurements to judge

    def plus(self, other: "Suspects") -> "Suspects":
        return Suspects(self.levels + other.levels, self.n_sparse + other.n_sparse)


def best_fit(
    conformity: Conformity, rows: Whitened, guessed: np.ndarray, wanted: np.ndarray | bool, alpha: float
) -> np.ndarray:
    """(n,) each ``wanted`` row's largest p-value, from those against a guess at its class.

    A guess above alpha already clears its row, and is kept, so that most rows take one test.
    """
    best, doubtful = guessed.copy(), np.flatnonzero((guessed <= alpha) & wanted)
    if len(doubtful) and len(conformity.shapes) > 1:
        best[doubtful] = p_values(conformity, rows.take(doubtful)).max(axis=1)
    return best


def largest_p_values(conformity: Conformity, rows: Whitened, alpha: float) -> np.ndarray:
    """(n,) as `best_fit` gives them, with the nearest mean as the guess."""
    guessed = p_values_for(conformity, rows, nearest_mean(conformity, rows))
    return best_fit(conformity, rows, guessed, True, alpha)


def stray_threshold(suspects: Suspects, alpha: float) -> tuple[float, int]:
    """The p-value up to which a row is a stray, and how many strays there are, the sparse rows included."""
    threshold, n_rejected = benjamini_hochberg(suspects.levels, alpha)
    return threshold, n_rejected + suspects.n_sparse


def stray_proba(best: np.ndarray, threshold: float) -> np.ndarray:
    """(n,) odds of (threshold / p)², which average about the threshold itself over ordinary rows."""
    proba = 1 / (1 + (best / threshold) ** 2)
    return np.where(np.isnan(best), SURE, np.where(best <= threshold, np.maximum(proba, SURE), proba))
