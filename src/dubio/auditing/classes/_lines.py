"""A row's scores as the pipeline holds them: its leading components, then the members' class scores."""

import numpy as np

from ._blend import Scores
from ._members import N_LOGITS

N_COORDINATES = 16
FARTHEST = 1e3  # standard deviations
LEAST_PROBA = 1e-6  # of a user's model, whose zeros are not to be believed


def pack(points: np.ndarray, scores: Scores) -> np.ndarray:
    """(n, d)"""
    members = (part.reshape(-1, len(points)) for part in scores)
    return np.concatenate([np.clip(points.T, -FARTHEST, FARTHEST), *members], dtype=np.float32).T


def coordinates(lines: np.ndarray) -> np.ndarray:
    return lines[:, :N_COORDINATES].astype(np.float64)


def unpack(lines: np.ndarray, k: int, *, given: bool = False) -> Scores:
    """``given`` says that the last member is the user's probabilities, which count as logits too."""
    members = lines.T[N_COORDINATES:].reshape(-1, k, len(lines))
    logits, shares = members[:N_LOGITS], members[N_LOGITS:]
    if given:
        logits = np.concatenate([logits, np.log(np.maximum(shares[-1:], LEAST_PROBA))])
    return Scores(logits, shares)


def silent_scores(k: int, n: int) -> Scores:
    """Of members that say nothing."""
    return Scores(np.zeros((N_LOGITS, k, n), np.float32), np.zeros((0, k, n), np.float32))
