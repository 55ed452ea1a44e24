"""What discovery keeps of the training data, and the models that were fitted to it."""

from typing import NamedTuple, Protocol

import numpy as np

from ..stats._groups import stratified_sample
from ._conformity import Conformity
from ._sample import Sample

ENGINE = "discovery-5"  # change it whenever a saved `Known` should be fitted again
MOST_ROWS = 2500  # of training, and again of a batch; the search costs the square of their sum
MOST_CELLS = 2**24  # which lowers that number for very wide tables
ROWS_PER_CLASS = 30  # and these raise it for very many classes


class Predictor(Protocol):
    def proba(self, X: np.ndarray) -> np.ndarray:
        """(n, c) class probabilities of a chunk of encoded rows."""


class Known(NamedTuple):
    rows: Sample  # trusted, one for each specimen, and bounded in number
    p_values: np.ndarray | None  # (n,) of each for its class, if they could be held out
    sizes: np.ndarray  # (c,) of the classes, as the classifier saw them
    conformity: Conformity


def most_rows(n_features: int, n_classes: int) -> int:
    return max(int(np.clip(MOST_CELLS // n_features, 200, MOST_ROWS)), ROWS_PER_CLASS * n_classes)


def rows_to_keep(rows: Sample, rng: np.random.Generator) -> np.ndarray:
    kept, most = rows.one_per_specimen(rng), most_rows(rows.X.shape[1], rows.label.max() + 1)
    return kept[stratified_sample(rows.label[kept], most, ROWS_PER_CLASS, rng)]
