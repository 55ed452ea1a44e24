"""That the parts of a stored model fit together. Types are checked as they are read."""

import numpy as np

from ._classifier_1 import Classifier1, Forest
from ._schema import Audit, Encoder, Model


def check_model(model: Model) -> None:
    """Raise a ValueError that names the first part at fault."""
    classes, rows = model.classes, model.rows
    _require(classes.ndim == 1 and 0 < len(classes) == len(np.unique(classes)), "the classes")
    n, width, c = len(rows.labels), _encoded_width(model.encoder), len(classes)
    _require(_numbers(rows.values, n, width) and _codes(rows.labels, n, 0, c), "the rows")
    _require(rows.groups is None or _codes(rows.groups, n, 0, 2**62), "the groups")
    _require(rows.missing is None or _mask(rows.missing, n, width), "the missing cells")
    _require(rows.recorded is None or _codes(rows.recorded, n, -2, c), "the re-checks")
    _require(model.seed >= 0 and model.settings.n_jobs != 0, "the settings")
    _require((model.audit is not None) == (model.estimator == "LabelAuditor"), "the results")
    if model.audit is not None:
        _check_audit(model.audit, c)
    if model.classifier_1 is not None:
        _require(n == 0 or rows.labels.max() == c - 1, "the rows")
        _check_classifier(model.classifier_1, width, c)


def _encoded_width(encoder: Encoder) -> int:
    texts, n_embedded, repeats = tuple[str, ...](), 0, 0
    if (text := encoder.text) is not None:
        texts, n_embedded, repeats, words = text.columns, text.means.size, text.repeats, text.words
        fits = 0 <= repeats < n_embedded and _numbers(text.means, len(texts), text.width)
        _require(
            fits and all(0 <= n <= words.n_texts < 2**53 for n in (words.rare, *words.common.values())),
            "the text",
        )
    used = [*encoder.numeric, *texts, *(category.column for category in encoder.categories)]
    _require(len(set(used)) == len(used) and set(used) <= set(encoder.columns), "the columns")
    _require(len(set(encoder.columns)) == len(encoder.columns), "the columns")
    _require(all(category.levels for category in encoder.categories), "the categories")
    p, (mean, scale, loadings, noise) = len(encoder.numeric), encoder.imputer
    fits = _numbers(mean, p) and _numbers(scale, p) and _numbers(loadings, p, loadings.shape[-1])
    _require(fits and bool(np.all(scale > 0)) and 0 < noise < np.inf, "the imputer")
    measured, kept = encoder.input_axis, encoder.axis
    if measured is None or kept is None:
        _require(measured is kept, "the axis")
    else:
        fits = _numbers(measured, len(measured)) and _numbers(kept, int(np.isin(measured, kept).sum()))
        _require(fits and 0 < len(kept) <= len(measured) <= p, "the axis")
        p -= len(measured) - len(kept)
    return p * (1 + repeats) + n_embedded + sum(len(category.levels) for category in encoder.categories)


def _check_audit(audit: Audit, c: int) -> None:
    n = len(audit.labels)
    fits = _codes(audit.labels, n, -1, c) and _codes(audit.suggested, n, -1, c)
    fits = fits and _mask(audit.flagged, n) and _mask(audit.disputed, n)
    fits = fits and audit.mislabel_proba.shape == (n,) and audit.mislabel_proba.dtype.kind == "f"
    for codes, stop in (
        (audit.probable, c),
        (audit.checked, c),
        (audit.cluster, n),
        (audit.open_specimen, n),
        (audit.groups, n),
    ):
        fits = fits and (codes is None or _codes(codes, n, -1, stop))
    fits = fits and (audit.ids is None or audit.ids.shape == (n,))
    fits = fits and (audit.groups is None) == (audit.group_names is None or audit.group_names.ndim != 1)
    _require(fits and _numbers(audit.flip_matrix, c, c), "the results")
    if audit.annotators is not None and audit.annotator_names is not None:
        _require(
            all(
                part.shape == (audit.annotator_names.size,)
                for part in (audit.annotator_names, *audit.annotators)
            ),
            "the annotators",
        )
    if audit.scored is not None:
        _require(
            audit.scored.confusion.shape == (c, c) and audit.scored.n_specimens.shape == (c,),
            "the validation",
        )


def _check_classifier(classifier: Classifier1, width: int, c: int) -> None:
    if (forest := classifier.members.forest) is not None:
        _check_forest(forest, width, c)
    _require(all(_numbers(part, width) for part in classifier.members.scaling), "the classifier")
    with np.errstate(all="ignore"):
        _require(_numbers(classifier.proba(np.zeros((2, width))), 2, c), "the classifier")


def _check_forest(forest: Forest, width: int, c: int) -> None:
    """Every path must end in a leaf, and SciPy trusts the indices of a sparse matrix."""
    roots, column, threshold, children, starts, classes, shares = forest
    n, n_shares = len(column), len(shares)
    fits = _codes(roots, len(roots), 0, n) and _codes(column, n, -n, width) and threshold.shape == (n,)
    fits = fits and children.shape == (n, 2) and _codes(children.ravel(), 2 * n, -n, n)
    fits = fits and _codes(starts, n + 1, 0, n_shares + 1) and _codes(classes, n_shares, 0, c)
    _require(fits and bool(np.all(starts[1:] >= starts[:-1])), "the forest")
    inner = np.flatnonzero(column >= 0)
    _require(bool(np.all(children[inner] > inner[:, None])), "the forest")


def _numbers(array: np.ndarray, *shape: int) -> bool:
    return array.shape == shape and array.dtype.kind == "f" and bool(np.isfinite(array).all())


def _codes(array: np.ndarray, n: int, low: int, stop: int) -> bool:
    return array.shape == (n,) and array.dtype.kind in "iu" and bool(np.all((low <= array) & (array < stop)))


def _mask(array: np.ndarray, *shape: int) -> bool:
    return array.shape == shape and array.dtype == bool


def _require(fits: bool, part: str) -> None:
    if not fits:
        raise ValueError(f"a mismatch in {part}")
