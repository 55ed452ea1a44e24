"""That the parts of a stored model fit together. Types are checked as they are read."""

import numpy as np

from ._classifier_1 import Classifier1, Forest
from ._schema import Audit, Model
from ._shapes import are_codes, are_numbers, is_mask, require


def check_model(model: Model) -> None:
    """Raise a ValueError that names the first part at fault."""
    classes, rows = model.classes, model.rows
    require(classes.ndim == 1 and 0 < len(classes) == len(np.unique(classes)), "the classes")
    n, width, c = len(rows.labels), len(model.encoder.names), len(classes)
    require(are_numbers(rows.values, n, width) and are_codes(rows.labels, n, 0, c), "the rows")
    require(rows.groups is None or are_codes(rows.groups, n, 0, 2**62), "the groups")
    require(rows.missing is None or is_mask(rows.missing, n, width), "the missing cells")
    require(rows.recorded is None or are_codes(rows.recorded, n, -2, c), "the re-checks")
    require(model.seed >= 0 and model.settings.n_jobs != 0, "the settings")
    require((model.audit is not None) == (model.estimator == "LabelAuditor"), "the results")
    if model.audit is not None:
        _check_audit(model.audit, c)
    if model.classifier_1 is not None:
        require(n == 0 or rows.labels.max() == c - 1, "the rows")
        _check_classifier(model.classifier_1, width, c)


def _check_audit(audit: Audit, c: int) -> None:
    n = len(audit.labels)
    fits = are_codes(audit.labels, n, -1, c) and are_codes(audit.suggested, n, -1, c)
    fits = fits and is_mask(audit.flagged, n) and is_mask(audit.disputed, n)
    fits = fits and audit.mislabel_proba.shape == (n,) and audit.mislabel_proba.dtype.kind == "f"
    for codes, stop in (
        (audit.probable, c),
        (audit.checked, c),
        (audit.cluster, n),
        (audit.open_specimen, n),
        (audit.groups, n),
    ):
        fits = fits and (codes is None or are_codes(codes, n, -1, stop))
    fits = fits and (audit.ids is None or audit.ids.shape == (n,))
    fits = fits and (audit.groups is None) == (audit.group_names is None or audit.group_names.ndim != 1)
    require(fits and are_numbers(audit.flip_matrix, c, c), "the results")
    if audit.annotators is not None and audit.annotator_names is not None:
        require(
            all(
                part.shape == (audit.annotator_names.size,)
                for part in (audit.annotator_names, *audit.annotators)
            ),
            "the annotators",
        )
    if audit.scored is not None:
        require(
            audit.scored.confusion.shape == (c, c) and audit.scored.n_specimens.shape == (c,),
            "the validation",
        )


def _check_classifier(classifier: Classifier1, width: int, c: int) -> None:
    if (forest := classifier.members.forest) is not None:
        _check_forest(forest, width, c)
    require(all(are_numbers(part, width) for part in classifier.members.scaling), "the classifier")
    with np.errstate(all="ignore"):
        require(are_numbers(classifier.proba(np.zeros((2, width))), 2, c), "the classifier")


def _check_forest(forest: Forest, width: int, c: int) -> None:
    """Every path must end in a leaf, and SciPy trusts the indices of a sparse matrix."""
    roots, column, threshold, children, starts, classes, shares = forest
    n, n_shares = len(column), len(shares)
    fits = are_codes(roots, len(roots), 0, n) and are_codes(column, n, -n, width) and threshold.shape == (n,)
    fits = fits and children.shape == (n, 2) and are_codes(children.ravel(), 2 * n, -n, n)
    fits = fits and are_codes(starts, n + 1, 0, n_shares + 1) and are_codes(classes, n_shares, 0, c)
    require(fits and bool(np.all(starts[1:] >= starts[:-1])), "the forest")
    inner = np.flatnonzero(column >= 0)
    require(bool(np.all(children[inner] > inner[:, None])), "the forest")
