"""Model format 3: the user's facts, and how they must fit together. docs/model-files.md describes it.

These records, with all that they hold and each auditor's summary, are the format. A field may be added with a
default. Any other change needs a new version, and a migration.
"""

from typing import Any, Literal, NamedTuple

import numpy as np

from ...auditing._result import STATUSES, AuditResult
from ...features._encoder import AnyBlock, Encoder
from ...features._training import TableOrigin
from ...features.blocks._number import Numbers
from ...features.blocks._spectrum import Spectrum
from ._classifier_1 import Classifier1, Forest1
from ._records import Fetch, from_plain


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


class StoredModel(NamedTuple):
    estimator: Literal["LabelAuditor", "ValueAuditor", "TagAuditor", "OpenSetClassifier"]
    settings: Settings
    encoder: Encoder
    classes: np.ndarray  # or the tags; none for values
    notes: list[str]
    rows: StoredRows
    seed: int
    audit: AuditResult | None  # which no later engine may change
    summary: Any  # of an auditor: the record that its class names, such as `ClassSummary`
    classifier_1: Classifier1 | None  # of a model that was first saved in format 1
    origin: TableOrigin = TableOrigin()


def read_encoder(node: Any, fetch: Fetch) -> Encoder:
    """Raises a ValueError if its parts do not fit together."""

    def numbers(name: str) -> np.ndarray:
        array = fetch(name)
        require(are_numbers(array, *array.shape), "the encoder's numbers")
        return array

    encoder = from_plain(node, Encoder, numbers)
    for block in encoder.blocks:
        require(bool(block.columns) and block.is_sound(), f"the block of kind {block.kind}")
    kinds = [AnyBlock.__args__.index(type(block)) for block in encoder.blocks]
    others = kinds[: len(kinds) - len(encoder.categories)]
    require(kinds == sorted(kinds) and len(set(others)) == len(others), "the blocks")
    used, columns = encoder.features, set(encoder.columns)
    require(len(set(used)) == len(used) and set(used) <= columns, "the columns")
    require(len(columns) == len(encoder.columns), "the columns")
    is_measured = any(isinstance(block, Spectrum | Numbers) for block in encoder.blocks)
    require(0 <= encoder.repeats <= is_measured * encoder.n_embedding_columns, "the repeats")
    return encoder


def check_model(model: StoredModel) -> None:
    """Raise a ValueError that names the first part at fault."""
    classes, rows = model.classes, model.rows
    n, width, c = len(rows.labels), len(model.encoder.names), len(classes)
    distinct = classes.ndim == 1 and c == len(np.unique(classes))
    require(distinct and (c == 0) == (model.estimator == "ValueAuditor"), "the classes")
    require(are_numbers(rows.values, n, width) and _are_labels(model, rows.labels, n, 0), "the rows")
    require(n > 0 or model.classifier_1 is not None, "the rows")
    require(rows.groups is None or are_codes(rows.groups, n, 0, 2**62), "the groups")
    hashes = rows.specimens is None or (rows.specimens.shape == (n,) and rows.specimens.dtype == np.uint64)
    require(hashes and 0 <= rows.salt < 2**64, "the specimens")
    require(rows.missing is None or is_mask(rows.missing, n, width), "the missing cells")
    require(rows.recorded is None or are_codes(rows.recorded, n, -2, c), "the re-checks")
    require(model.seed >= 0 and model.settings.n_jobs != 0, "the settings")
    require((model.audit is None) == (model.estimator == "OpenSetClassifier"), "the results")
    _check_audit(model)
    if model.classifier_1 is not None:
        require(n == 0 or rows.labels.max() == c - 1, "the rows")
        _check_classifier(model.classifier_1, width, c)


def _are_labels(model: StoredModel, y: np.ndarray, n: int, low: int) -> bool:
    """With a ``low`` of -1, some may be blank."""
    c = len(model.classes)
    if model.estimator == "ValueAuditor":
        return y.shape == (n,) and y.dtype.kind == "f" and (low < 0 or are_numbers(y, n))
    if model.estimator == "TagAuditor":
        return y.shape == (n, c) and are_codes(y.ravel(), n * c, low, 2)
    return are_codes(y, n, low, c)


def _check_audit(model: StoredModel) -> None:
    if (audit := model.audit) is None:
        return
    n, c, summary = len(audit.y), len(model.classes), model.summary
    labels = (audit.y, audit.suggested, audit.probable, audit.predicted)
    codes = (audit.cluster, audit.duplicates, audit.specimen, audit.groups)
    fits = [
        are_codes(audit.status, n, 0, len(STATUSES))
        and are_numbers(audit.mislabel_proba, n)
        and audit.seed >= 0,
        *(one is None or _are_labels(model, one, n, -1) for one in labels),
        *(one is None or are_codes(one, n, -1, n) for one in codes),
        *(one is None or one.shape[:1] == (n,) for one in (audit.ids, *audit.extra.values())),
        audit.group_names is None or audit.group_names.ndim == 1,
    ]
    require(all(fits), "the results")
    if model.estimator != "LabelAuditor":
        return
    require(are_numbers(summary.flip_matrix, c, c) and "percent_sure" in audit.extra, "the results")
    if summary.annotators is not None and (names := summary.annotator_names) is not None:
        require(all(part.shape == (names.size,) for part in (names, *summary.annotators)), "the annotators")
    if (scored := summary.scored) is not None:
        require(scored.confusion.shape == (c, c) and scored.n_specimens.shape == (c,), "the validation")


def _check_classifier(classifier: Classifier1, width: int, c: int) -> None:
    if (forest := classifier.members.forest) is not None:
        _check_forest(forest, width, c)
    require(all(are_numbers(part, width) for part in classifier.members.scaling), "the classifier")
    with np.errstate(all="ignore"):
        require(are_numbers(classifier.proba(np.zeros((2, width))), 2, c), "the classifier")


def _check_forest(forest: Forest1, width: int, c: int) -> None:
    """Every path must end in a leaf, and SciPy trusts the indices of a sparse matrix."""
    roots, column, threshold, children, starts, classes, shares = forest
    n, n_shares = len(column), len(shares)
    fits = are_codes(roots, len(roots), 0, n) and are_codes(column, n, -n, width) and threshold.shape == (n,)
    fits = fits and children.shape == (n, 2) and are_codes(children.ravel(), 2 * n, -n, n)
    fits = fits and are_codes(starts, n + 1, 0, n_shares + 1) and are_codes(classes, n_shares, 0, c)
    require(fits and bool(np.all(starts[1:] >= starts[:-1])), "the forest")
    inner = np.flatnonzero(column >= 0)
    require(bool(np.all(children[inner] > inner[:, None])), "the forest")


def are_numbers(array: np.ndarray, *shape: int) -> bool:
    return array.shape == shape and array.dtype.kind == "f" and bool(np.isfinite(array).all())


def are_codes(array: np.ndarray, n: int, low: int, stop: int) -> bool:
    return array.shape == (n,) and array.dtype.kind in "iu" and bool(np.all((low <= array) & (array < stop)))


def is_mask(array: np.ndarray, *shape: int) -> bool:
    return array.shape == shape and array.dtype == bool


def require(fits: bool, part: str) -> None:
    if not fits:
        raise ValueError(f"a mismatch in {part}")
