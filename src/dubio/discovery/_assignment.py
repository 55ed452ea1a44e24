"""What the findings on a whole batch say of each of its rows."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

from ._class_mixture import ClassMixture
from ._drift import Drift
from ._search import Evidence
from ._space import Space

KNOWN = -1


class NewClasses(NamedTuple):
    space: Space
    mixture: ClassMixture
    reach: float  # the distance from their components past which a row is in none of them


class Searched(NamedTuple):
    """The rows that the search saw, and judged with their neighbours in view."""

    position: np.ndarray  # (m,) ascending
    kind: np.ndarray  # (m,)
    novelty_proba: np.ndarray  # (m,)


class Findings(NamedTuple):
    """Of bounded size, and all that `assign` needs."""

    drift: Drift | None
    searched: Searched = Searched(np.zeros(0, int), np.zeros(0, int), np.zeros(0))
    new: NewClasses | None = None
    evidence: tuple[Evidence, ...] = ()  # of each new class


class Assigned(NamedTuple):
    kind: np.ndarray  # (n,) the number of a new class, or KNOWN
    novelty_proba: np.ndarray  # (n,) above a half for all but KNOWN
    typicality: np.ndarray  # (n,) log density under the best new component


def corrected(findings: Findings, X: np.ndarray) -> np.ndarray:
    """The rows less the drift."""
    return X if findings.drift is None else findings.drift.undo(X)


def assign(findings: Findings, X: np.ndarray, start: int) -> Assigned:
    """Judge a run of `corrected` rows, the first of which is at ``start`` in the batch."""
    kind, proba, typicality = np.full(len(X), KNOWN), np.zeros(len(X)), np.zeros(len(X))
    if findings.new is not None:
        space, mixture, reach = findings.new
        judged = mixture.judge(space.apply(X))
        proba, typicality = expit(judged.log_odds) * (judged.distance <= reach), judged.typicality
        kind = np.where(proba > 0.5, judged.new, KNOWN)
    searched = findings.searched
    here = slice(*np.searchsorted(searched.position, [start, start + len(X)]))
    rows = searched.position[here] - start
    kind[rows], proba[rows] = searched.kind[here], searched.novelty_proba[here]
    return Assigned(kind, proba, typicality)
