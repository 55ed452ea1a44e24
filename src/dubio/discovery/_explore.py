"""From a batch of any size to a decision on each row: search a sample, label every row, test for strays."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from ..auditing.classes._target import Classifier
from ..stats._batch import Batch, Encoded, end_to_end
from ..stats._conformal import Calibration, benjamini_hochberg, calibrate, conformal_p
from ..stats._groups import class_means
from ..stats._projection import Scaling
from ._conformity import Conformity
from ._grouping import FEWEST_ROWS, remote_classes
from ._known import Known, class_proba, most_rows
from ._mixture import ClassMixture, fit_mixture, known_or_new
from ._pool import discriminants, pool_of, principal_space
from ._rows import KNOWN, STRAY, Decisions, Sample, at_most, decisions, sample_of
from ._search import search
from ._shift import Shift

PER_REFERENCE_ROW, LEAST_SAMPLED = 4, 400  # rows of the batch; more add next to no evidence
MOST_SUSPECTS = 600
EM_STEPS = 50
SURE = 0.5 + 1e-6  # the least probability of a novel row


class Searched(NamedTuple):
    """The rows of the batch that were judged with their neighbours in view."""

    rows: Sample
    position: np.ndarray  # (m,) in the batch
    kind: np.ndarray  # (m,) as in `Decisions`
    novelty_proba: np.ndarray  # (m,)

    def take(self, some: np.ndarray) -> "Searched":
        return Searched(self.rows.take(some), self.position[some], self.kind[some], self.novelty_proba[some])

    def join(self, other: "Searched") -> "Searched":
        """Where both hold a row, the other's word stands."""
        own = self.take(~np.isin(self.position, other.position))
        return Searched(own.rows.join(other.rows), *map(np.append, own[1:], other[1:]))


class NewClasses(NamedTuple):
    """What the search of a sample says of any row."""

    scaling: Scaling
    axes: np.ndarray  # (p, d)
    mixture: ClassMixture
    means: np.ndarray  # (k, d)
    calibration: Calibration  # of their own rows' distances from those

    def judge(self, X: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """(n,) the likeliest new class, the probability of novelty, and the distance from that class."""
        Z = self.scaling.apply(X) @ self.axes
        log_joint = self.mixture.log_joint(Z)
        is_new = self.mixture.new >= 0
        best = self.mixture.new[is_new][log_joint[is_new].argmax(axis=0)]
        return best, expit(self.mixture.log_odds(log_joint)), np.linalg.norm(Z - self.means[best], axis=1)


class Explored(NamedTuple):
    rows: Decisions
    threshold: float  # the p-value up to which a row is a stray
    searched: Searched
    new: NewClasses | None


@dataclass(frozen=True)
class Explorer:
    known: Known
    classifier: Classifier | None
    batch: Batch
    specimens: np.ndarray  # (n,) equal for rows that count once
    repeats: np.ndarray  # (n,) whether the row repeats a training row, and so is no evidence
    claimed: np.ndarray  # (n,) the class against which to test each row, or -1 for the likeliest
    alpha: float
    rng: np.random.Generator

    def explore(self) -> Explored:
        searched = self._search_sample()
        rows, fit, new = self._label(searched)
        if (remote := self._search_misfits(searched, fit)) is not None:
            del rows, fit  # a long batch's would otherwise be held twice
            searched = searched.join(remote)
            rows, fit, new = self._label(searched)
        threshold = benjamini_hochberg(fit, self.alpha)
        return Explored(_with_strays(rows, fit, threshold), threshold, searched, new)

    def _search_sample(self) -> Searched:
        peers = self.known.peers
        size = most_rows(peers.X.shape[1], len(self.known.sizes))
        sample = self._distinct(at_most(size, self.batch.n_rows, self.rng))
        size = max(PER_REFERENCE_ROW * len(peers.X), LEAST_SAMPLED)
        sample = sample.take(at_most(size, len(sample.kind), self.rng))
        sample = sample.take(np.isin(sample.rows.label, peers.label))  # controls may lack a class
        if len(sample.kind) < FEWEST_ROWS:
            return sample
        pool = pool_of(self.known, sample.rows, self.rng)
        kind, proba = search(pool, self.rng)
        return sample._replace(kind=kind[pool.in_batch], novelty_proba=proba[pool.in_batch])

    def _search_misfits(self, searched: Searched, fit: np.ndarray) -> Searched | None:
        """Those of the rows that fit worst which form further classes, if any do."""
        unfit = np.flatnonzero(fit <= self.alpha)
        if len(unfit) < FEWEST_ROWS:
            return None
        suspects = self._distinct(np.sort(unfit[np.argsort(fit[unfit], kind="stable")[:MOST_SUSPECTS]]))
        stray = fit[suspects.position] <= benjamini_hochberg(fit, self.alpha)
        others = searched.rows.X[fit[searched.position] > self.alpha]
        kind = remote_classes(suspects.rows, stray, self.known.rows, others, self.known.conformity)
        if np.all(kind < 0):
            return None
        first = searched.kind.max(initial=KNOWN) + 1
        return suspects._replace(kind=first + kind, novelty_proba=np.ones(len(kind))).take(kind >= 0)

    def _distinct(self, position: np.ndarray) -> Searched:
        """One row of each specimen that can be judged, labelled with its stratum."""
        rows = sample_of(self.batch, position, self.specimens)
        group = np.where(self.repeats[position], -1, rows.group)
        rows = rows._replace(X=self.known.adjust(rows.X), group=group)
        proba = class_proba(self.classifier, rows.X)
        usable = (group >= 0) & ~self.known.conformity.whiten(rows.X, rows.missing).sparse
        kept = rows._replace(label=proba.argmax(axis=1)).one_per_specimen(self.rng)
        kept = kept[usable[kept]]
        rows = rows.take(kept)._replace(label=_strata(proba[kept], self.known.sizes))
        return Searched(rows, position[kept], np.full(len(kept), KNOWN), np.zeros(len(kept)))

    def _label(self, searched: Searched) -> tuple[Decisions, np.ndarray, NewClasses | None]:
        """The decisions before any row is tested as a stray, and (n,) the p-values for that test.

        Each is for "the row is of some class, known or new", and is NaN if too little was measured.
        """
        known = self.known
        new = _fit_new_classes(known, searched) if np.any(searched.kind >= 0) else None
        bare = searched._replace(rows=searched.rows.take(slice(0)))
        labeller = Labeller(self.classifier, known.conformity, known.shift, self.alpha, bare, new)
        *columns, fit = end_to_end(self.batch.map(labeller.decide, self.claimed), self.batch.n_rows)
        return Decisions(*columns), fit, new


class Labeller(NamedTuple):
    """What it takes to decide on any chunk. It may be sent to other processes, so it holds no samples."""

    classifier: Classifier | None
    conformity: Conformity
    shift: Shift | None
    alpha: float
    searched: Searched
    new: NewClasses | None

    def decide(self, chunk: Encoded, claimed: np.ndarray) -> tuple[np.ndarray, ...]:
        """The fields of `Decisions`, and then the p-values for the test of strays."""
        X = chunk.X if self.shift is None else self.shift.undo(chunk.X)
        n = chunk.n_rows
        kind, novelty, of_new = np.full(n, KNOWN), np.zeros(n), np.zeros(n)
        if self.new is not None:
            best, novelty, distance = self.new.judge(X)
            kind = np.where(novelty > 0.5, best, KNOWN)
            of_new = conformal_p(self.new.calibration, distance)
        at = self.searched.position - chunk.start
        here = (at >= 0) & (at < n)
        kind[at[here]], novelty[at[here]] = self.searched.kind[here], self.searched.novelty_proba[here]

        proba = class_proba(self.classifier, X)
        rows = self.conformity.whiten(X, chunk.missing)
        p_value = rows.p_values_for(np.where(claimed >= 0, claimed, proba.argmax(axis=1)))
        fit = rows.best_p_values(np.where(kind == KNOWN, p_value, np.maximum(p_value, of_new)), self.alpha)
        return *decisions(kind, novelty, proba, p_value), fit.astype(np.float32)


def _strata(proba: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """(n,) the likeliest class of each row of a batch, if nothing is new.

    ``proba`` (n, c) holds for classes of these ``sizes``. The batch's own shares are estimated by EM
    (Saerens, Latinne and Decaestecker).
    """
    likelihood, shares = proba / np.maximum(sizes, 1) + 1e-300, sizes.astype(float)
    for _ in range(EM_STEPS):
        shares = shares * (likelihood.T @ (1 / (likelihood @ shares))) + 1e-3
    return np.argmax(likelihood * shares, axis=1)


def _fit_new_classes(known: Known, searched: Searched) -> NewClasses:
    classed = searched.take(searched.kind != STRAY)
    rows = known.rows.join(classed.rows)
    new = np.append(np.full(len(known.rows.X), KNOWN), classed.kind)
    scaling, axes = principal_space(rows.X, known.conformity)
    scaled = scaling.apply(rows.X)
    axes = axes @ discriminants(scaled @ axes, known_or_new(rows.label, new))
    Z = scaled @ axes
    mixture = fit_mixture(Z, rows.label, new, np.arange(len(new)) >= len(known.rows.X))[0]

    members, own = Z[new >= 0], new[new >= 0]
    means, size = class_means(members, own), np.bincount(own)[own]
    held_out = np.linalg.norm(members - means[own], axis=1) * size / np.maximum(size - 1, 1)
    return NewClasses(scaling, axes, mixture, means, calibrate(held_out, rows.group[new >= 0]))


def _with_strays(rows: Decisions, fit: np.ndarray, threshold: float) -> Decisions:
    """A row is a stray if its largest p-value, ``fit``, is NaN or at most the threshold.

    Its odds of that are taken as (threshold / fit)², which average about the threshold over ordinary rows.
    """
    stray = ~(fit > threshold)
    novelty = np.fmax(rows.novelty_proba, 1 / (1 + (fit / np.float32(threshold)) ** 2))
    rows.kind[stray] = STRAY
    novelty[stray] = np.maximum(novelty[stray], SURE)
    return rows._replace(novelty_proba=novelty)
