"""How well held-out predictions agree with the recorded labels."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy.special import betaincinv, fdtrc

from ..auditing._result import AuditResult
from ..features._training import Training
from ..stats._groups import (
    class_means,
    count_codes,
    first_rows,
    group_numbers,
    groups_per_class,
    random_rows,
    renumber,
    spans,
    specimens,
)
from ._new_classes import telling_features

MOST_CELLS = 2**21  # from which the telling columns are found
FALSE_COLUMN_RATE = 0.05  # the chance of naming any column, where none differs by class


@dataclass(frozen=True, eq=False)
class Validation:
    """Every labelled row, predicted by models that never saw its specimen, against its recorded label.

    Attributes
    ----------
    accuracy, interval : float, and a pair of them
        The share of rows predicted as recorded, and its 95% interval, which allows for replicates.
    true_accuracy, true_interval : the same, or None but after an audit
        Against the probable true labels. The interval allows for doubt about the share of wrong labels.
    confusion : (c, c)
        Entry i, j counts the rows recorded as class i and predicted as j.
    per_class : polars frame
        ``label, n_rows, n_specimens, sensitivity, specificity``
    features : dict
        The columns or bands that differ most by class, with the share of their variance that it explains.
    """

    accuracy: float
    interval: tuple[float, float]
    confusion: np.ndarray = field(repr=False)
    per_class: pl.DataFrame = field(repr=False)
    features: dict[str, float] = field(repr=False)
    true_accuracy: float | None = None
    true_interval: tuple[float, float] | None = None


class Scored(NamedTuple):
    """A `Validation` as a model file can hold it."""

    confusion: np.ndarray
    interval: tuple[float, float]
    n_specimens: np.ndarray  # (c,)
    features: dict[str, float]
    true_accuracy: float | None = None
    true_interval: tuple[float, float] | None = None


def score_predictions(data: Training, predicted: np.ndarray) -> Scored:
    """``predicted`` holds the held-out class of each labelled row."""
    k = len(data.classes)
    labelled = slice(None) if data.y.min() >= 0 else data.y >= 0  # a slice spares copies
    y = data.y[labelled]
    groups = np.arange(len(y), dtype=np.int32) if data.groups is None else data.groups[labelled]
    confusion = np.zeros((k, k), int)
    for span in spans(len(y)):
        np.add.at(confusion, (y[span], predicted[span]), 1)
    interval = share_interval(predicted == y, groups)
    return Scored(confusion, interval, groups_per_class(y, groups, k), _telling_columns(data))


def with_true_accuracy(scored: Scored, expected: float, audit: AuditResult) -> Scored:
    """The gain over the recorded labels' accuracy is taken to grow with the share of them that are wrong."""
    accuracy = np.trace(scored.confusion) / scored.confusion.sum()
    slope = np.clip((expected - accuracy) / (audit.noise_rate + 1e-9), -1, 1)
    by_rate = np.sort(slope * (np.array(audit.noise_rate_interval) - audit.noise_rate))
    low, high = np.clip(expected + np.hypot(np.array(scored.interval) - accuracy, by_rate) * [-1, 1], 0, 1)
    return scored._replace(true_accuracy=float(expected), true_interval=(float(low), float(high)))


def validation_of(scored: Scored | None, classes: np.ndarray) -> Validation | None:
    if scored is None:
        return None
    confusion = scored.confusion
    hits, sizes, total = np.diag(confusion), confusion.sum(axis=1), confusion.sum()
    with np.errstate(invalid="ignore"):
        sensitivity, specificity = hits / sizes, 1 - (confusion.sum(axis=0) - hits) / (total - sizes)
    per_class = pl.DataFrame(
        {
            "label": classes.tolist(),
            "n_rows": sizes,
            "n_specimens": scored.n_specimens,
            "sensitivity": sensitivity,
            "specificity": specificity,
        },
        nan_to_null=True,
    )
    accuracy, true = float(hits.sum() / total), (scored.true_accuracy, scored.true_interval)
    return Validation(accuracy, scored.interval, confusion.copy(), per_class, dict(scored.features), *true)


def share_interval(hit: np.ndarray, groups: np.ndarray) -> tuple[float, float]:
    """A 95% Clopper-Pearson interval, on the number of rows that the groups are worth (Korn-Graubard)."""
    share, n_codes = np.count_nonzero(hit) / len(hit), int(groups.max()) + 1
    sizes, hits = count_codes(groups, n_codes), count_codes(groups[hit], n_codes)
    m, parts = np.count_nonzero(sizes), spans(n_codes)
    n = len(hit) ** 2 / sum(np.sum(sizes[part] ** 2.0) for part in parts)  # were each all right or all wrong
    if 0 < share < 1 and 1 < m < len(hit):
        squares = sum(np.sum((hits[part] - share * sizes[part]) ** 2) for part in parts)
        variance = squares / len(hit) ** 2 * m / (m - 1)
        n = share * (1 - share) / max(variance, share * (1 - share) / len(hit))
    low = betaincinv(n * share, n * (1 - share) + 1, 0.025) if share > 0 else 0
    high = betaincinv(n * share + 1, n * (1 - share), 0.975) if share < 1 else 1
    return float(low), float(high)


def _telling_columns(data: Training) -> dict[str, float]:
    most = max(MOST_CELLS // max(len(data.encoder.names), 1), 200)
    some = data.take(random_rows(data.y, most, 0, np.random.default_rng(0)))
    explained = explained_variance(some.X, some.y, group_numbers(some.groups, len(some.y)))
    shown = data.encoder.without_embeddings(explained)
    return telling_features(data.encoder.names, shown, data.encoder.axis) if shown.size else {}


def explained_variance(X: np.ndarray, y: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """(p,) η² of the specimens' means by class, or 0 where a Bonferroni F test allows chance."""
    unit = specimens(y, groups)
    size = np.maximum(np.abs(X).max(axis=0), np.finfo(X.dtype).tiny)
    X = X / size.astype(float)  # so that no square overflows
    X = class_means(X, unit)
    X -= X.mean(axis=0)
    label = renumber(y[first_rows(unit)])
    n, k = len(X), label.max() + 1
    if not 1 < k < n:
        return np.zeros(X.shape[1])
    between = np.bincount(label) @ class_means(X, label) ** 2
    share = np.minimum(between / np.maximum(np.sum(X**2, axis=0), 1e-20), 1)
    chance = fdtrc(k - 1, n - k, share / np.maximum(1 - share, 1e-12) * (n - k) / (k - 1))
    return np.where(chance * X.shape[1] < FALSE_COLUMN_RATE, share, 0)
