"""One decision for each row of a batch, from which its status, claim and reason all follow."""

from typing import NamedTuple

import numpy as np

KNOWN, STRAY = -1, -2
SURE = 0.5 + 1e-6  # the least probability of a novel row


class Decisions(NamedTuple):
    """Arrays of shape (n,), which take 20 bytes a row together."""

    kind: np.ndarray  # the number of a new class, KNOWN or STRAY
    novelty_proba: np.ndarray  # above a half for all but KNOWN
    nearest_known: np.ndarray
    known_proba: np.ndarray
    p_value: np.ndarray  # against the claimed class, or else the nearest; NaN if there is none

    def take(self, rows: slice | np.ndarray) -> "Decisions":
        return Decisions(*(field[rows] for field in self))

    def conforming(self, alpha: float) -> np.ndarray:
        """Whether each row could be of the class that it was tested against. A novel row cannot."""
        return (self.kind == KNOWN) & (self.p_value > alpha)


def decisions(kind: np.ndarray, novelty: np.ndarray, proba: np.ndarray, p_value: np.ndarray) -> Decisions:
    """``proba`` (n, c) is of the known classes."""
    return Decisions(
        kind.astype(np.int16),
        novelty.astype(np.float32),
        proba.argmax(axis=1).astype(np.int16),
        proba.max(axis=1).astype(np.float32),
        p_value,
    )


def with_strays(rows: Decisions, fit: np.ndarray, threshold: float) -> Decisions:
    """A row is a stray if its largest p-value, ``fit``, is NaN or at most the threshold.

    Its odds of that are taken as (threshold / fit)², which average about the threshold over ordinary rows.
    """
    stray = ~(fit > threshold)
    novelty = np.fmax(rows.novelty_proba, 1 / (1 + (fit / np.float32(threshold)) ** 2))
    rows.kind[stray], novelty[stray] = STRAY, np.maximum(novelty[stray], SURE)
    return rows._replace(novelty_proba=novelty)
