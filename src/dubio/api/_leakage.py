"""Rows of a later split that an earlier one has shown, and what they do to its accuracy."""

from typing import Any, NamedTuple

import numpy as np
import polars as pl
from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor

from .._errors import InputError
from ..features._training import Training
from ..io._dataset import Dataset
from ..stats._groups import filled

MOST_TESTED, MOST_TAUGHT, MOST_SCORED_SPLITS, N_TREES = 5_000, 10_000, 5, 50
MOST_SPLITS, FEWEST_FRESH = 100, 10  # the second is of rows that do not leak, and so give a score


class Leakage(NamedTuple):
    summary: dict[str, Any]  # its part of summary.json
    names: pl.Series | None = None  # of the splits, from the earliest
    split: np.ndarray | None = None  # (n,) positions in names
    leaked: np.ndarray | None = None  # (n,) whether an earlier split has the row's duplicate or specimen

    def columns(self, span: slice) -> list[pl.Series]:
        if self.names is None or self.split is None or self.leaked is None:
            return []
        return [self.names.gather(self.split[span]), pl.Series("leaked", self.leaked[span])]


def find_leakage(dataset: Dataset, training: Training, duplicates: np.ndarray | None, seed: int) -> Leakage:
    names, split = _splits(dataset)
    if split is None:
        return Leakage({"n_leaked": 0})
    repeated = _seen_earlier(split, duplicates)
    leaked = repeated | _seen_earlier(split, training.groups)
    sets, rng = [one for one in (duplicates, training.groups) if one is not None], np.random.default_rng(seed)
    records = []
    for code, name in enumerate(names):
        own, scored = split == code, 0 < code <= MOST_SCORED_SPLITS and bool(training.encoder.names)
        records.append(
            {
                "split": name,
                "n_rows": np.count_nonzero(own),
                "n_leaked": np.count_nonzero(own & repeated),
                "n_same_specimen": np.count_nonzero(own & leaked & ~repeated),
                "accuracy": None,
                "accuracy_without_leaked": None,
            }
            | (_scores(training, split < code, own, leaked, sets, rng) if scored else {})
        )
    summary = {"n_leaked": np.count_nonzero(repeated), "splits": records}
    return Leakage(summary, pl.Series("split", names), split, leaked)


def _splits(dataset: Dataset) -> tuple[list[str], np.ndarray | None]:
    """The splits' names from the earliest, and each row's position among them.

    Files keep their order. A column's training split comes first, and then the others by size.
    """
    if dataset.roles.split is None:
        sizes = [one.n_rows for one in dataset.inputs]
        codes = np.repeat(np.arange(len(sizes), dtype=np.int16), sizes) if len(sizes) > 1 else None
        return [one.name for one in dataset.inputs], codes
    column = dataset.column(dataset.roles.split).cast(pl.String).fill_null("")
    size = dict(column.value_counts().iter_rows())
    if len(size) > MOST_SPLITS:
        raise InputError(
            f"--split names a column of {len(size):,} values. Name one with a few, such as train and test."
        )
    names = sorted(size, key=lambda name: (not name.casefold().startswith("train"), -size[name], name))
    return names, column.cast(pl.Enum(names)).to_physical().cast(pl.Int16).to_numpy()


def _seen_earlier(split: np.ndarray, sets: np.ndarray | None) -> np.ndarray:
    """A mask of the rows whose set has a row in an earlier split. A set of -1 is none."""
    if sets is None:
        return np.zeros(len(split), bool)
    earliest = np.full(int(sets.max()) + 2, split.max(), split.dtype)
    np.minimum.at(earliest, sets[sets >= 0], split[sets >= 0])
    return earliest[sets] < split


def _scores(
    training: Training,
    earlier: np.ndarray,
    own: np.ndarray,
    leaked: np.ndarray,
    sets: list[np.ndarray],
    rng: np.random.Generator,
) -> dict[str, float]:
    """A split's accuracy, or for values its RMSE, under trees that are fitted to the earlier splits.

    Such a model remembers its rows, as the user's own will. The audit's holds duplicates out together, and so
    would show no difference. ``sets`` are the duplicates' and the groups', so that a sample keeps its leaks.
    """
    y, rows = training.y, training.rows

    def some(mask: np.ndarray, most: int) -> np.ndarray:
        positions = np.flatnonzero(mask & filled(y))
        return np.sort(rng.choice(positions, min(most, len(positions)), replace=False))

    tested = some(own, MOST_TESTED)
    twins = (some(earlier & (one >= 0) & np.isin(one, one[tested]), MOST_TAUGHT) for one in sets)
    taught = np.unique(np.concatenate([some(earlier, MOST_TAUGHT), *twins]))
    if not (len(tested) and len(taught)):
        return {}
    is_value = y.dtype.kind == "f"
    kind = ExtraTreesRegressor if is_value or y.ndim == 2 else ExtraTreesClassifier
    trees = kind(N_TREES, max_features="sqrt", random_state=int(rng.integers(2**31)))
    predicted = trees.fit(rows.take(taught).X, y[taught]).predict(rows.take(tested).X)
    errors = (predicted.reshape(y[tested].shape) - y[tested]).reshape(len(tested), -1)

    def score(errors: np.ndarray) -> float:
        return float(np.sqrt(np.mean(errors**2)) if is_value else np.mean(np.abs(errors).max(axis=1) < 0.5))

    name, fresh = "rmse" if is_value else "accuracy", errors[~leaked[tested]]
    return {name: score(errors)} | (
        {f"{name}_without_leaked": score(fresh)} if len(fresh) >= FEWEST_FRESH else {}
    )
