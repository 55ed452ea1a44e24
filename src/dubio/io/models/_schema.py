"""Model format 3: the user's facts. docs/model-files.md describes it.

These records, the encoder and each auditor's summary are the format. A field may be added with a default.
Any other change needs a new version, and a migration.
"""

from typing import Any, Literal, NamedTuple

import numpy as np

from ...features._encoder import Encoder
from ...features._training import TableOrigin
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
    text: list[str] | None = None
    text_model: str | None = None
    image: list[str] | None = None
    image_model: str | None = None


class StoredRows(NamedTuple):
    values: np.ndarray  # (m, p) as the encoder gives them
    labels: np.ndarray  # (m,) positions in the classes or numbers, or (m, t) indicators of tags
    groups: np.ndarray | None  # (m,) codes
    missing: np.ndarray | None  # (m, p) the values that were not measured
    recorded: np.ndarray | None = None  # (m,) where a re-check gave the label, the one before it; else -2
    specimens: np.ndarray | None = None  # (m,) salted hashes of the groups' names; 0 for none
    salt: int = 0


class StoredAudit(NamedTuple):
    """An auditor's results, which no later engine may change. The fields are those of `AuditResult`."""

    y: np.ndarray
    status: np.ndarray
    mislabel_proba: np.ndarray
    suggested: np.ndarray
    probable: np.ndarray
    noise_rate: float
    noise_rate_interval: tuple[float, float]
    verdict: str
    seed: int
    extra: dict[str, np.ndarray]
    predicted: np.ndarray | None = None
    cluster: np.ndarray | None = None
    duplicates: np.ndarray | None = None
    specimen: np.ndarray | None = None
    groups: np.ndarray | None = None
    group_names: np.ndarray | None = None
    ids: np.ndarray | None = None


class StoredModel(NamedTuple):
    estimator: Literal["LabelAuditor", "ValueAuditor", "TagAuditor", "OpenSetClassifier"]
    settings: Settings
    encoder: Encoder
    classes: np.ndarray  # or the tags; none for values
    notes: list[str]
    rows: StoredRows
    seed: int
    audit: StoredAudit | None
    summary: Any  # of an auditor: the record that its class names, such as `ClassSummary`
    classifier_1: Classifier1 | None  # of a model that was first saved in format 1
    origin: TableOrigin = TableOrigin()
