"""What discovery keeps of the training data: a bounded set of trusted rows, one for each specimen."""

from typing import NamedTuple

import numpy as np

from ..stats._groups import first_copies, group_numbers, stratified_sample
from ._comparable import without_copies

ENGINE = "discovery-2"  # change it whenever a saved `Known` should be fitted again
MOST_ROWS = 2500  # of training, and again of a batch; the search costs the square of their sum
MOST_CELLS = 2**24  # which lowers that number for very wide tables
ROWS_PER_CLASS = 30  # and these raise it for very many classes
MOST_COMPARED = 20_000  # rows among which copies are sought


class Known(NamedTuple):
    X: np.ndarray  # (n, p) encoded
    missing: np.ndarray  # (n, p)
    label: np.ndarray  # (n,)
    group: np.ndarray  # (n,) codes; a specimen has a row for each of its labels
    discrete: bool  # whether identical rows are separate observations


def most_rows(n_features: int, n_classes: int) -> int:
    return max(int(np.clip(MOST_CELLS // n_features, 200, MOST_ROWS)), ROWS_PER_CLASS * n_classes)


def learn_known(
    X: np.ndarray, missing: np.ndarray | None, label: np.ndarray, groups: np.ndarray | None, seed: int
) -> Known:
    """Keep some of the rows whose label is not -1, of which each class has one."""

    def sample(label: np.ndarray, most: int) -> np.ndarray:
        return stratified_sample(label, most, ROWS_PER_CLASS, np.random.default_rng(seed))

    rows, discrete = without_copies(X, label, sample(label, MOST_COMPARED))
    if groups is not None:
        rows = rows[one_per_specimen(groups[rows], label[rows], np.random.default_rng(seed))]
    rows = rows[sample(label[rows], most_rows(X.shape[1], label.max() + 1))]
    gaps = np.zeros((len(rows), X.shape[1]), bool) if missing is None else missing[rows]
    group = group_numbers(None if groups is None else groups[rows], len(rows))
    return Known(X[rows].astype(float), gaps, label[rows], group, discrete)


def one_per_specimen(groups: np.ndarray, label: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Positions of one random row for each group and label. Replicates are no further evidence."""
    order = rng.permutation(len(label))
    cells = np.column_stack([group_numbers(groups, len(label)), label])
    return np.sort(order[first_copies(cells[order])])
