"""What the findings on a whole batch say of each of its rows."""

from typing import NamedTuple

import numpy as np

from ..stats._mixture import BLOCK_CELLS, Mixture, log_densities, normalised, squared_distances
from ._drift import Drift
from ._evidence import Evidence
from ._strays import StrayModel
from ._subspace import Subspace, damped, project

KNOWN = -1
STRONGEST_HINT = 0.45  # below a half: a hint ranks the rows, but never makes one novel by itself
NEIGHBOUR_WEIGHT = (
    0.4  # nats per axis for a row whose neighbours are all in new classes, and none from training
)


class Hints(NamedTuple):
    """Sampled rows of the batch, and how far the batch has each one's neighbourhood to itself."""

    landmarks: np.ndarray  # (m, d) damped coordinates
    share: np.ndarray  # (m,) by `batch_share`
    new_share: np.ndarray  # (m,) its neighbours in new classes, over those and the ones from training


class Findings(NamedTuple):
    """Of bounded size, and all that `assign` needs."""

    drift: Drift | None
    stray_model: StrayModel  # of training alone
    space: Subspace  # of the mixture
    mixture: Mixture
    reach: np.ndarray  # (2,) limits past which a row is remote from the new components too
    membership: np.ndarray  # (k, c) 1 where a component is part of a new class
    evidence: tuple[Evidence, ...]  # (c,)
    hints: Hints


class Assigned(NamedTuple):
    kind: np.ndarray  # (n,) the number of a new class, or KNOWN
    novelty_proba: np.ndarray  # (n,) above a half for all but KNOWN
    typicality: np.ndarray  # (n,) log density under the best new component


def corrected(findings: Findings, X: np.ndarray) -> np.ndarray:
    """The rows less the drift."""
    if findings.drift is None:
        return X
    return X - np.pad(findings.drift.offset, (0, X.shape[1] - len(findings.drift.offset)))


def assign(findings: Findings, X: np.ndarray) -> Assigned:
    """Judge `corrected` rows, each by itself."""
    mixture, X = findings.mixture, X[:, : len(findings.space.centre)]
    Z, off = project(findings.space, X)
    share, new_share = _hinted(findings.hints, damped(findings.space, Z))
    hint = STRONGEST_HINT * share**2
    if not findings.evidence:
        return Assigned(np.full(len(X), KNOWN), hint, np.zeros(len(X)))

    distances = squared_distances(mixture.mean, mixture.whitener, Z)
    log_joint = log_densities(mixture, distances) + mixture.log_within + mixture.log_share
    is_new = findings.membership.any(axis=1)
    # Known components learn from the batch too, and so stretch over the edge of a new class beside them.
    tilt = NEIGHBOUR_WEIGHT * Z.shape[1] * np.outer(new_share, is_new)
    in_class = np.exp(normalised(log_joint + tilt)) @ findings.membership
    in_reach = (distances[:, is_new].min(axis=1) <= findings.reach[0] ** 2) & (off <= findings.reach[1])
    member = 1 - (1 - np.minimum(in_class.sum(axis=1), 1) * in_reach) * (1 - hint)
    kind = np.where(member > 0.5, in_class.argmax(axis=1), KNOWN)
    return Assigned(kind, member, log_joint[:, is_new].max(axis=1))


def _hinted(hints: Hints, Z: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Both shares of each row's nearest landmark."""
    if not len(hints.share):
        return np.zeros(len(Z)), np.zeros(len(Z))
    half_norm = np.sum(hints.landmarks**2, axis=1) / 2
    step = max(32, BLOCK_CELLS // len(half_norm))
    landmark = np.empty(len(Z), dtype=np.intp)
    for first in range(0, len(Z), step):
        closeness = Z[first : first + step] @ hints.landmarks.T
        closeness -= half_norm
        landmark[first : first + step] = closeness.argmax(axis=1)
    return hints.share[landmark], hints.new_share[landmark]
