"""What a table's held-out scores show of each kind of error: slips, pairs and errors on hard rows."""

from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.special import xlogy

from ..._runtime import thread_map
from ...stats._groups import indicator, rank_within, renumber
from ._blend import blend_proba
from ._flips import OVERLAP, PAIRS, SLIPS, FlipFit, confusion, fit_flips, pairs_cost

FULL_EVIDENCE = 1000  # specimens; with more, the model's own faults would outweigh those of sampling
BOUNDARY = 0.35  # a row lies near it if its best class leads by under this share of the median lead
# What classes that overlap show, and the guess where few rows or coarse values can show nothing.
BLURRED_GAP, BLURRED_NEAR = (2 / (np.pi - 2)) ** 0.5, 0.2  # the gap is that of one normal cut in half
THREADED = 300_000  # terms, past which a fit spends its time outside Python


class TableSigns(NamedTuple):
    """Three fits, and the signs that hold for all rows or for each pair of classes."""

    overlap: FlipFit
    slips: FlipFit
    pairs: FlipFit
    skill: float  # nats by which the fit with slips beats the classes' shares
    disagreement: float  # the share of rows that look like another class
    near: float  # the share that lie near a boundary
    gains: np.ndarray  # (2,) nats that slips gain over overlap, and pairs over slips
    pair_signs: np.ndarray  # (3, k, k) sure, asymmetry and gap
    sizes: np.ndarray  # (k,) the log of each label's share, over an even share
    recall: np.ndarray  # (k,) the share of each label's rows that look like it


class Signs(NamedTuple):
    """Of n labels. The noise model needs nothing else, so the rows of many tables can be put end to end."""

    slip_odds: np.ndarray  # log odds of an error, if the table has slips
    pair_odds: np.ndarray  # the same, if the row's rival is mistaken for its label
    doubt: np.ndarray  # log odds against the label, if classes merely overlap
    disagrees: np.ndarray
    size: np.ndarray
    recall: np.ndarray
    sure: np.ndarray  # how many rows are surely the rival, and have this label
    asymmetry: np.ndarray  # the log of their share, over that of the other way round
    gap: np.ndarray  # the two classes' separation
    slip_gain: np.ndarray  # this and the rest are the table's
    pair_gain: np.ndarray
    near: np.ndarray
    disagreement: np.ndarray


def read_table(
    terms: np.ndarray, y: np.ndarray, groups: np.ndarray, variety: float, n_jobs: int | None = 1
) -> TableSigns:
    """``variety`` is the share of rows that differ: coarse values make gaps of their own."""
    _, k, n = terms.shape
    slips, pairs = thread_map(
        partial(fit_flips, terms, y), (SLIPS, PAIRS), n_jobs if terms.size > THREADED else 1
    )
    overlap = fit_flips(terms, y, OVERLAP, slips)
    logits = np.log(blend_proba(slips.blend, terms))
    second, best = np.argpartition(logits, k - 2, axis=0)[-2:]
    lead = logits[best, np.arange(n)] - logits[second, np.arange(n)]
    near = np.mean(np.exp(-((lead / (BOUNDARY * np.median(lead) + 1e-12)) ** 2))) + 0.5 / n
    gaps = BLURRED_GAP + variety * (separations(logits, best) - BLURRED_GAP)
    worth = min(FULL_EVIDENCE / n, 1) / _design_effect(best != y, renumber(groups * k + y))
    gains = worth * np.diff([fit.log_likelihood for fit in (overlap, slips, pairs)])
    gains[1] -= pairs_cost(pairs.pairs)
    counts = np.bincount(y, minlength=k)
    return TableSigns(
        overlap,
        slips,
        pairs,
        slips.log_likelihood - xlogy(counts, counts / n).sum(),
        (np.sum(best != y) + 0.5) / n,
        BLURRED_NEAR + variety * (near - BLURRED_NEAR),
        np.maximum(gains, 0),
        np.stack([*_sure_confusions(blend_proba(pairs.blend, terms), y, worth), gaps]),
        np.clip(np.log((counts + 0.5) / n * k), -2, 2),
        (np.bincount(y, best == y, k) + 0.5) / (counts + 1),
    )


def read_rows(table: TableSigns, terms: np.ndarray, y: np.ndarray) -> tuple[Signs, np.ndarray, np.ndarray]:
    """The signs, each row's likeliest source by a pair, and (k, n) its class if it is otherwise wrong."""
    own, pairs = (y, np.arange(len(y))), table.pairs.pairs
    overlap, slips, paired = (blend_proba(fit.blend, terms) for fit in table[:3])
    disagrees, kept = slips.argmax(axis=0) != y, 1 + pairs.sum(axis=1)
    doubt, slip_doubt, for_label = _log_odds_against(overlap, y), _log_odds_against(slips, y), paired[own]
    paired *= (pairs[:, y] + 1e-9) / kept[:, None]
    paired[own] = slips[own] = 0
    source, slip = paired.argmax(axis=0), table.slips.slip
    signs = Signs(
        slip_doubt + np.log(slip / (1 + slip)),
        np.log(paired.sum(axis=0) * kept[y] / (for_label + 1e-9) + 1e-300),
        doubt,
        disagrees,
        table.sizes[y],
        table.recall[y],
        *table.pair_signs[:, source, y],
        *np.outer([*table.gains, table.near, table.disagreement], np.ones(len(y))),
    )
    return signs, source, slips / slips.sum(axis=0)


def separations(logits: np.ndarray, best: np.ndarray) -> np.ndarray:
    """(k, k) how many standard deviations the rows that two classes win lie from their boundary."""
    k, n = logits.shape
    lead, add = (logits[best, np.arange(n)] - logits).T, indicator(best, k)
    sizes = np.bincount(best, minlength=k)[:, None]
    mean = add @ lead / np.maximum(sizes, 1)
    scatter, gap = add @ (lead - mean[best]) ** 2, (mean + mean.T) / 2
    variance = (scatter + scatter.T + 2 * (gap / BLURRED_GAP) ** 2) / np.maximum(sizes + sizes.T, 1)
    return np.where(sizes * sizes.T > 0, gap / np.sqrt(variance + 1e-12), BLURRED_GAP)


def _sure_confusions(proba: np.ndarray, y: np.ndarray, worth: float) -> tuple[np.ndarray, np.ndarray]:
    """(k, k) how many of a class's surer half have each label, and the log of that over the other way."""
    order = np.argsort(proba.max(axis=0), kind="stable")
    best, k = proba.argmax(axis=0)[order], len(proba)
    rank = (rank_within(best) + 0.5) / np.bincount(best)[best]
    counts = confusion(best, y[order], k, np.clip(2 * rank - 0.5, 0, 1)) * min(worth * max(k / 10, 1), 1)
    shares = np.log((counts + 0.5) / (counts.sum(axis=1, keepdims=True) + 2))
    return counts, shares - shares.T


def _log_odds_against(proba: np.ndarray, y: np.ndarray) -> np.ndarray:
    own = proba[y, np.arange(len(y))]
    return np.log((np.maximum(1 - own, 0) + 1e-9) / (own + 1e-9))


def _design_effect(values: np.ndarray, clusters: np.ndarray) -> float:
    """How many rows are worth one, where those of a cluster are alike."""
    residuals = values - values.mean()
    return max(float(np.sum(np.bincount(clusters, residuals) ** 2) / (residuals @ residuals + 1e-9)), 1)
