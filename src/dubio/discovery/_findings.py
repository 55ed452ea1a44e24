"""What the search of a sample found, and what that says of any row of the batch."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

from ..stats._batch import Encoded
from ..stats._conformal import Calibration, calibrate, conformal_p
from ..stats._groups import class_means
from ._conformity import Conformity, best_p_values, p_values_for, whitened
from ._decisions import KNOWN, STRAY, Decisions, decisions
from ._known import Predictor
from ._mixture import ClassMixture, fit_mixture
from ._sample import Sample
from ._space import Space, discriminants, principal_space


class Searched(NamedTuple):
    """The rows of the batch that were judged with their neighbours in view."""

    rows: Sample
    position: np.ndarray  # (m,) in the batch
    kind: np.ndarray  # (m,) as in `Decisions`
    novelty_proba: np.ndarray  # (m,)

    def take(self, some: np.ndarray) -> "Searched":
        return Searched(self.rows.take(some), *(field[some] for field in self[1:]))

    def join(self, other: "Searched") -> "Searched":
        """Where both hold a row, the other's word stands."""
        own = self.take(~np.isin(self.position, other.position))
        return Searched(own.rows.join(other.rows), *map(np.append, own[1:], other[1:]))


class NewClasses(NamedTuple):
    space: Space
    mixture: ClassMixture
    means: np.ndarray  # (k, d)
    calibration: Calibration  # of their own rows' distances from those

    def judge(self, X: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """(n,) the likeliest new class, the probability of novelty, and the distance from that class."""
        mixture, Z = self.mixture, self.space.apply(X)
        log_joint = mixture.log_joint(mixture.squares(Z))
        best = mixture.new[mixture.new >= 0][log_joint[mixture.new >= 0].argmax(axis=0)]
        return best, expit(mixture.log_odds(log_joint)), np.linalg.norm(Z - self.means[best], axis=1)


class Findings(NamedTuple):
    """Of bounded size, and all that `decide` needs."""

    position: np.ndarray  # these three as in `Searched`
    kind: np.ndarray
    novelty_proba: np.ndarray
    new: NewClasses | None


def findings_of(training: Sample, searched: Searched, conformity: Conformity) -> Findings:
    if np.all(searched.kind < 0):
        return Findings(*searched[1:], None)
    classed = searched.take(searched.kind != STRAY)
    rows, new = training.join(classed.rows), np.append(np.full(len(training.X), KNOWN), classed.kind)
    space = principal_space(rows.X, conformity)
    classes = np.where(new < 0, rows.label, rows.label.max() + 1 + new)
    space = space.turned(discriminants(space.apply(rows.X), classes))
    Z, in_batch = space.apply(rows.X), np.arange(len(new)) >= len(training.X)
    mixture, own = fit_mixture(Z, rows.label, new, in_batch)[0], new[new >= 0]
    means, size = class_means(Z[new >= 0], own), np.bincount(own)[own]
    held_out = np.linalg.norm(Z[new >= 0] - means[own], axis=1) * size / np.maximum(size - 1, 1)
    return Findings(
        *searched[1:], NewClasses(space, mixture, means, calibrate(held_out, rows.group[new >= 0]))
    )


def decide(
    findings: Findings,
    classifier: Predictor,
    conformity: Conformity,
    alpha: float,
    chunk: Encoded,
    claimed: np.ndarray,
) -> tuple[Decisions, np.ndarray]:
    """The decisions before any row is tested as a stray, and (n,) the p-values for that test.

    Each is for "the row is of some class, known or new", and is NaN if too little was measured.
    """
    n, proba = len(chunk.X), classifier.proba(chunk.X)
    kind, novelty, of_new = np.full(n, KNOWN), np.zeros(n), np.zeros(n)
    if findings.new is not None:
        best, novelty, distance = findings.new.judge(chunk.X)
        kind, of_new = np.where(novelty > 0.5, best, KNOWN), conformal_p(findings.new.calibration, distance)
    here = (findings.position >= chunk.start) & (findings.position < chunk.start + n)
    searched = findings.position[here] - chunk.start
    kind[searched], novelty[searched] = findings.kind[here], findings.novelty_proba[here]

    rows = whitened(conformity, chunk.X, chunk.missing)
    p_value = p_values_for(conformity, rows, np.where(claimed >= 0, claimed, proba.argmax(axis=1)))
    fit = best_p_values(conformity, rows, np.maximum(p_value, of_new * (kind != KNOWN)), alpha)
    return decisions(kind, novelty, proba, p_value), fit.astype(np.float32)
