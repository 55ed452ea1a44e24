"""The model: a batch is the known classes in any shares, plus an excess that is novel."""

import numpy as np
from scipy.optimize import isotonic_regression
from scipy.special import betaln, expit

from ._pool import Pooled

IMAGINED_ROWS = 3  # of training, by which each class's ratio is drawn towards that of all classes
TIE_BREAK = 0.01


def novelty_proba(score: np.ndarray, pool: Pooled) -> np.ndarray:
    """(n,) among the batch's rows with such a score, the share that the known classes do not account for.

    A training row stands for as many known rows of the batch as its class's ratio says. The share of the
    batch's rows is then fitted as a rising function of the score, as for a local false discovery rate.
    """
    weight = pool.in_batch + ~pool.in_batch * class_ratios(score, pool)[pool.rows.label]
    order = np.flatnonzero(weight)[np.argsort(score[weight > 0], kind="stable")]
    share = isotonic_regression(1.0 * pool.in_batch[order], weights=weight[order]).x
    excess = np.interp(score, score[order], 2 - 1 / np.maximum(share, 0.5))
    return (1 - TIE_BREAK) * excess + TIE_BREAK * expit(score - np.quantile(score[~pool.in_batch], 0.95))


def class_ratios(score: np.ndarray, pool: Pooled) -> np.ndarray:
    """(c,) the batch's rows for each training row, counted below the latter's median, after Storey."""
    label, n_classes = pool.rows.label, pool.rows.label.max() + 1
    medians = np.full(n_classes, np.median(score[~pool.in_batch]))
    for known in np.unique(label[~pool.in_batch]):
        medians[known] = np.median(score[~pool.in_batch & (label == known)])
    low = score <= medians[label]
    batch, reference = (np.bincount(label, low & side, n_classes) for side in (pool.in_batch, ~pool.in_batch))
    return (batch + IMAGINED_ROWS * (batch.sum() + 0.5) / reference.sum()) / (reference + IMAGINED_ROWS)


def log_bayes_factor(inside: np.ndarray, beside: np.ndarray) -> float:
    """For two regions having their own ratios of batch to training rows, against one, by Jeffreys's prior.

    Each array counts the training rows and the batch's. It describes a class, and decides nothing.
    """
    apart = betaln(*inside + 0.5) + betaln(*beside + 0.5)
    return float(apart - betaln(*inside + beside + 0.5) - betaln(0.5, 0.5))
