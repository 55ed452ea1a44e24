"""The search for new classes in a pool: score its rows, group the novel ones, and test the groups."""

import numpy as np
from scipy.special import expit

from ..stats._groups import class_radius
from ._decisions import KNOWN, STRAY
from ._excess import novelty_proba
from ._graph import held_out_isolation
from ._grouping import propose_classes
from ._mixture import fit_mixture
from ._permutation import level_of, passing
from ._pool import Pooled

SURPRISE_WEIGHT = 0.3  # beside the isolation and the mixture's odds, which have 1


def search(pool: Pooled, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """(n,) each row's new class, KNOWN, or STRAY between new classes; and its chance of novelty."""
    walks = pool.walk, pool.blind_walk
    score = _standard(np.log([held_out_isolation(walk, pool.in_batch, rng) for walk in walks]).sum(axis=0))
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
    accepted = np.append(passing(pool, proposal, rng), False)
    kind = np.where(accepted[proposal], np.where(clear, np.cumsum(accepted)[proposal] - 1, STRAY), KNOWN)
    # A row is only as likely to be novel as its class is to be real.
    return kind, np.where(
        kind == KNOWN, np.minimum(proba * (1 if accepted.any() else level_of(pool)), 0.5), proba
    )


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
