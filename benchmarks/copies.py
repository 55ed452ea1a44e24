"""Replicates that nobody named, and copies of the wrong rows, beside an audit that is told their groups."""

from collections.abc import Iterator

import numpy as np
from sklearn.metrics import average_precision_score
from sklearn.metrics.cluster import pair_confusion_matrix

from dubio import LabelAuditor

from . import data
from .verdict import Target, at_least, at_most

N_SPECIMENS, N_DISTINCT, NOISE = 200, 1000, 0.02  # the noise is in each column's standard deviations


def pair_f1(sets: np.ndarray, original: np.ndarray) -> float:
    alone = -1 - np.arange(len(sets))
    (_, false), (missed, found) = pair_confusion_matrix(original, np.where(sets < 0, alone, sets))
    return float(2 * found / (2 * found + false + missed))


def figures(table: data.Dataset, rng: np.random.Generator) -> Iterator[dict[str, float]]:
    first = np.unique(table.X, axis=0, return_index=True)[1]
    distinct = data.Dataset(table.name, table.X[first], table.y[first])
    _, X, truth = data.sample(distinct, N_SPECIMENS, rng)
    y = data.flip_uniform(truth, 0.1, rng)
    for kind, counts in {
        "replicates": rng.integers(1, 6, len(y)),
        "copied errors": 1 + 2 * (y != truth),
    }.items():
        original = rng.permutation(np.repeat(np.arange(len(y)), counts))
        copies = X[original] + NOISE * X.std(axis=0) * rng.normal(size=(len(original), X.shape[1]))
        blind, told = (LabelAuditor(random_state=0).fit(copies, y[original], one) for one in (None, original))
        precision = [
            average_precision_score((y != truth)[original], fit.mislabel_proba_) for fit in (blind, told)
        ]
        yield {
            f"{kind}: average precision lost without groups": precision[1] - precision[0],
            "called clean": float(blind.verdict_ == "clean"),
            "stated accuracy above that with groups": blind.validation_.accuracy - told.validation_.accuracy,
            "F1 of the pairs of duplicates": pair_f1(blind.duplicates_, original),
        }
    _, X, y = data.sample(distinct, N_DISTINCT, rng)
    sets = LabelAuditor(random_state=0).fit(X, y).duplicates_
    yield {"no copies made: share called duplicates": float(np.mean(sets >= 0))}


def run() -> list[Target]:
    rows: list[dict[str, object]] = [
        {"data": table.name, "method": "dubio", **found}
        for index, table in enumerate(data.wide())
        for found in figures(table, np.random.default_rng([0, index]))
    ]
    return [
        at_most(rows, "replicates: average precision lost without groups", 0.06),
        at_most(rows, "copied errors: average precision lost without groups", 0.1),
        at_most(rows, "called clean", 0),
        at_most(rows, "stated accuracy above that with groups", 0.04),
        at_least(rows, "F1 of the pairs of duplicates", 0.8),
        at_most(rows, "no copies made: share called duplicates", 0.02),
    ]
