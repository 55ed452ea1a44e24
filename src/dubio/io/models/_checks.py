"""That the parts of a stored model fit together. Types are checked as they are read."""

import numpy as np

from ._classifier_1 import Classifier1, Forest1
from ._schema import StoredModel
from ._shapes import are_codes, are_numbers, is_mask, require

N_STATUSES = 6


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
        are_codes(audit.status, n, 0, N_STATUSES)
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
