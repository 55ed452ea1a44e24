"""The search for new classes in a pool: score its rows, group the novel ones, and test the groups.

The model is that a batch is the known classes in any shares, plus an excess that is novel.
"""

import numpy as np
from scipy import sparse
from scipy.optimize import isotonic_regression
from scipy.special import betaln, expit

from ..stats._groups import class_radius
from ._grouping import keep_classes, propose_classes
from ._mixture import fit_mixture
from ._permutation import isolation, level_of, passing
from ._pool import Pooled
from ._rows import KNOWN, STRAY

N_FOLDS = 20
SURPRISE_WEIGHT = 0.3  # beside the isolation and the mixture's odds, which have 1
IMAGINED_ROWS = 3  # of training, by which each class's ratio is drawn towards that of all classes
TIE_BREAK = 0.01


def search(pool: Pooled, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """(n,) each row's new class, KNOWN, or STRAY between new classes; and its chance of novelty."""
    isolations = [_held_out_isolation(walk, pool.in_batch, rng) for walk in (pool.walk, pool.blind_walk)]
    score = _standard(np.log(isolations).sum(axis=0))
    score = _standard(score + SURPRISE_WEIGHT * _standard(pool.surprise + pool.walk @ pool.surprise))
    proba = novelty_proba(score, pool)
    proposal, clear = _proposed(pool, proba)
    if proposal.max() >= 0:
        mixture, log_joint = fit_mixture(pool.Z, pool.rows.label, proposal, pool.in_batch)
        odds = mixture.log_odds(log_joint)
        proba = novelty_proba(score + _standard(odds), pool)
        # At a class's edge the counts are few, so the mixture has an equal say in doubting a row.
        proba = np.minimum(proba, (proba + expit(odds)) / 2)
        proposal, clear = _proposed(pool, proba)
    accepted = passing(pool, proposal, rng)
    if not accepted.any():  # a row is only as likely to be novel as its class is to be real
        proba = proba * level_of(pool)
    kind = keep_classes(proposal, accepted)
    kind[(kind != KNOWN) & ~clear] = STRAY
    return kind, np.where(kind == KNOWN, np.minimum(proba, 0.5), proba)


def novelty_proba(score: np.ndarray, pool: Pooled) -> np.ndarray:
    """(n,) among the batch's rows with such a score, the share that the known classes do not account for.

    A training row stands for as many known rows of the batch as its class's ratio says. The share of the
    batch's rows is then fitted as a rising function of the score, as for a local false discovery rate.
    """
    weight = np.where(pool.in_batch, 1, _class_ratios(score, pool)[pool.rows.label])
    order = np.flatnonzero(weight)[np.argsort(score[weight > 0], kind="stable")]
    share = isotonic_regression(1.0 * pool.in_batch[order], weights=weight[order]).x
    excess = np.interp(score, score[order], 2 - 1 / np.maximum(share, 0.5))
    return (1 - TIE_BREAK) * excess + TIE_BREAK * expit(score - np.quantile(score[~pool.in_batch], 0.95))


def log_bayes_factor(inside: np.ndarray, beside: np.ndarray) -> float:
    """For two regions having their own ratios of batch to training rows, against one, by Jeffreys's prior.

    Each array counts the training rows and the batch's. It describes a class, and decides nothing.
    """
    apart = betaln(*inside + 0.5) + betaln(*beside + 0.5)
    return float(apart - betaln(*inside + beside + 0.5) - betaln(0.5, 0.5))


def _class_ratios(score: np.ndarray, pool: Pooled) -> np.ndarray:
    """(c,) the batch's rows for each training row, counted below the latter's median, after Storey."""
    label, n_classes = pool.rows.label, pool.rows.label.max() + 1
    medians = np.full(n_classes, np.median(score[~pool.in_batch]))
    for known in np.unique(label[~pool.in_batch]):
        medians[known] = np.median(score[~pool.in_batch & (label == known)])
    low = score <= medians[label]
    batch, reference = (np.bincount(label, low & side, n_classes) for side in (pool.in_batch, ~pool.in_batch))
    return (batch + IMAGINED_ROWS * (batch.sum() + 0.5) / reference.sum()) / (reference + IMAGINED_ROWS)


def _held_out_isolation(P: sparse.csr_array, in_batch: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """(n,) with each training row taken for one of the batch, since a walk often returns to its start."""
    fold = rng.permutation(len(in_batch)) % N_FOLDS
    survival = isolation(P, in_batch[:, None] | (fold[:, None] == np.arange(N_FOLDS)))
    return survival[np.arange(len(fold)), fold].astype(float)


def _standard(score: np.ndarray) -> np.ndarray:
    return (score - score.mean()) / (score.std() + 1e-5)


def _proposed(pool: Pooled, proba: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(n,) as `propose_classes` gives them for the probably novel rows."""
    proposal, clear = np.full(len(proba), -1), np.zeros(len(proba), bool)
    novel = pool.in_batch & (proba > 0.5)
    training, label = ~pool.in_batch, pool.rows.label
    usual_size = max(np.sum(pool.in_batch & ~novel) / (label.max() + 1), novel.sum() / (label.max() + 2), 1)
    radius = class_radius(pool.Z[training], label[training])
    proposal[novel], clear[novel] = propose_classes(pool.Z[novel], pool.rows.group[novel], usual_size, radius)
    return proposal, clear
