"""Model format 2: the user's facts. docs/model-files.md describes it.

These records are the format, and nothing else uses them. A field may be added with a default. Any
other change needs a new version, and a migration.
"""

from typing import Literal, NamedTuple

import numpy as np

from ._classifier_1 import Classifier1


class Settings(NamedTuple):
    """The constructor's arguments."""

    preset: str | None  # a SpectraPreprocessor is rebuilt from the encoder, which holds its steps
    axis: np.ndarray | None  # the SpectraPreprocessor's own argument
    keep: list[str] | None
    n_jobs: int | None
    random_state: int | None
    verbose: bool
    alpha: float = 0.05  # an auditor takes neither of these
    audit: bool = True


class Category(NamedTuple):
    column: str
    levels: tuple[str, ...]


class Imputer(NamedTuple):
    mean: np.ndarray
    scale: np.ndarray
    loadings: np.ndarray
    noise: float


class Steps(NamedTuple):
    crop: tuple[float, float] | None
    despike: bool
    baseline: float | None
    smooth: int | None
    derivative: int
    normalize: str | None


class Encoder(NamedTuple):
    columns: tuple[str, ...]
    named: bool
    label_name: str | None
    numeric: tuple[str, ...]
    categories: tuple[Category, ...]
    ignored: dict[str, str]
    imputer: Imputer
    input_axis: np.ndarray | None
    axis: np.ndarray | None
    steps: Steps | None


class Rows(NamedTuple):
    values: np.ndarray  # (m, p) as the encoder gives them
    labels: np.ndarray  # (m,) positions in the classes
    groups: np.ndarray | None  # (m,) codes
    missing: np.ndarray | None  # (m, p) the values that were not measured


class Audit(NamedTuple):
    """An auditor's results, which no later engine may change."""

    labels: np.ndarray  # (n,) of every row, -1 where blank
    suggested: np.ndarray
    mislabel_proba: np.ndarray
    flagged: np.ndarray
    disputed: np.ndarray
    noise_rate: float
    noise_rate_interval: tuple[float, float]
    flip_matrix: np.ndarray
    verdict: str


class Model(NamedTuple):
    estimator: Literal["LabelAuditor", "OpenSetClassifier"]
    settings: Settings
    encoder: Encoder
    classes: np.ndarray
    notes: list[str]
    rows: Rows
    seed: int
    audit: Audit | None
    classifier_1: Classifier1 | None  # of a model that was first saved in format 1
