"""The search for new classes in a pool: propose them, refine their rows, and test them."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

from ..stats._groups import class_means, groups_per_class
from ..stats._neighbours import nearest
from ._class_mixture import Judged, held_out
from ._evidence import log_bayes_factor
from ._graph import held_out_isolation
from ._grouping import group
from ._novelty import novelty_log_odds
from ._permutation import FEWEST_ROWS, LEVEL, class_p_values
from ._pool import Pool, class_radius

MIXTURE_WEIGHT = 0.5  # of its log odds, beside the graph's
LONELY = 3.0  # times the radius of the known classes: rows that lie so far apart are no neighbours
REACH = 2.0  # times the distance within which 19 in 20 of the new classes' rows lie
SURROUNDED = 0.5  # of the neighbours of a known class's training rows


class Evidence(NamedTuple):
    nats: float
    nearest: int  # the known class that would otherwise hold most of the rows


class Outcome(NamedTuple):
    new: np.ndarray  # (n,) the number of the row's new class, or -1
    novelty_proba: np.ndarray  # (n,)
    evidence: tuple[Evidence, ...]
    reach: float  # the `Judged.distance` past which a row is in no new class


def search(pool: Pool, stray: np.ndarray, rng: np.random.Generator) -> Outcome:
    """``stray`` marks the rows that fit no known class even when judged alone."""
    in_batch, n_known = pool.in_batch, pool.label.max() + 1
    log_odds = novelty_log_odds(held_out_isolation(pool.P, in_batch, rng), in_batch, pool.stratum)
    proposal = _proposed(pool, np.where(stray, np.inf, log_odds))
    if proposal.max() >= 0:
        judged = held_out(pool.Z, pool.label, np.where(proposal < 0, pool.stratum, n_known + proposal), rng)
        reach = REACH * float(np.quantile(judged.distance[proposal >= 0], 0.95))
        log_odds += MIXTURE_WEIGHT * (judged.log_odds - log_odds)
        proposal = _proposed(pool, log_odds)
    if proposal.max() < 0:
        return Outcome(proposal, LEVEL * expit(log_odds), (), 0.0)

    members = [np.flatnonzero(proposal == one) for one in range(proposal.max() + 1)]
    p = class_p_values(pool._replace(stratum=_strata(pool, proposal)), members, rng)
    accepted = np.append((p <= LEVEL) | [_is_remote(pool, stray, rows) for rows in members], False)
    new = np.where(accepted[proposal], np.cumsum(accepted)[proposal] - 1, -1)
    # A row is only as likely to be of a new class as that class is to be real.
    real = np.where(accepted, 1, np.append(LEVEL / (LEVEL + p), 0))
    real = np.where(proposal < 0, np.where(log_odds > 0, LEVEL, max(real.max(), LEVEL)), real[proposal])
    evidence = tuple(_evidence(pool, judged, log_odds, new, one) for one in range(accepted.sum()))
    return Outcome(new, real * expit(log_odds), evidence, reach)


def _is_remote(pool: Pool, stray: np.ndarray, rows: np.ndarray) -> bool:
    """Whether the rows are mostly strays, and nearer to their centre than any training row is.

    Permutations count rows and cannot see distance, so they miss a small class however far it lies.
    """
    squares = np.sum((pool.Z - pool.Z[rows].mean(axis=0)) ** 2, axis=1)
    return bool(stray[rows].mean() > 0.5 and squares[rows].mean() < squares[~pool.in_batch].min())


def _proposed(pool: Pool, log_odds: np.ndarray) -> np.ndarray:
    """(n,) the proposed class of each batch row that is probably novel and has company, or -1."""
    proposal, rows = np.full(len(log_odds), -1), np.flatnonzero(pool.in_batch & (log_odds > 0))
    longest = LONELY * max(class_radius(pool.Z, pool.label), 1)
    if len(rows) >= FEWEST_ROWS:
        rows = rows[nearest(pool.Z[rows], FEWEST_ROWS // 2).distances[:, -1] <= longest]
    if len(rows) >= FEWEST_ROWS:
        sizes = np.bincount(pool.stratum[pool.in_batch & (log_odds <= 0)], minlength=pool.label.max() + 1)
        code = group(pool.Z[rows], max(float(np.median(sizes)), 1), longest)
        large = groups_per_class(code, pool.group[rows], code.max() + 1) >= FEWEST_ROWS
        proposal[rows] = np.where(large, np.cumsum(large) - 1, -1)[code]
    return proposal


def _strata(pool: Pool, proposal: np.ndarray) -> np.ndarray:
    """(n,) where proposed rows surround most of a known class, they are tested as rows of that class.

    A class with few training rows loses its edges to its neighbours, in which they would look like an excess.
    """
    training = ~pool.in_batch
    around = pool.P[training] @ (proposal[:, None] == np.arange(proposal.max() + 1))
    share = class_means(around, pool.label[training])
    surrounded, host = share.sum(axis=1) > SURROUNDED, share.argmax(axis=0)[proposal]
    return np.where((proposal >= 0) & surrounded[host] & ~surrounded[pool.stratum], host, pool.stratum)


def _evidence(pool: Pool, judged: Judged, log_odds: np.ndarray, new: np.ndarray, one: int) -> Evidence:
    members, training = new == one, ~pool.in_batch
    host = int(np.bincount(judged.known[members]).argmax())
    intruders = training & (log_odds > 0) & (pool.P @ members > pool.P @ ((new >= 0) & ~members))
    beside = (pool.stratum == host) & (log_odds <= 0)
    counts = (intruders.sum(), members.sum()), (np.sum(beside & training), np.sum(beside & ~training))
    return Evidence(log_bayes_factor(*counts), host)
