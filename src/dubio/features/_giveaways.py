"""Columns that give the target away. As features they vouch for wrong labels, and flatter the accuracy.

Another labelling of the rows is left out. A column that may be an honest measurement is used, and named.
"""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np
import polars as pl

from .._wording import percent, quote
from ._columns import Columns, as_text, name_words
from ._labels import Labels, match_labels, spelling_key

# Classes; or (n,) values, with NaN for a blank; or one Boolean column for each tag, with null for a blank.
Recorded: TypeAlias = Labels | np.ndarray | pl.DataFrame

LABEL_COPY = "it repeats the label"
VOTES = "its values are the names of the classes"
AFTERWARDS = "it seems to be filled in once the label is known"

FEWEST_ROWS, MOST_ROWS, MOST_CELLS = 10, 2000, 10**6  # on each side of a split; and of the sample
SOLE_KAPPA, SOLE_LEAD = 0.9, 3  # a sole predictor's kappa, and how many times more errors the others make
CLOSE_CORRELATION, COPY_CORRELATION = 0.99, 0.9999  # of ranks, with a value
COPY_AGREEMENT = 0.95  # of the rows; an honest category seldom follows the label more closely
COPY_ASSOCIATION = 0.85  # keeps two rare flags, which agree wherever both are off, from passing for copies
CLOSE_ASSOCIATION = 0.7  # with three equal classes, this is 80% of rows in one-to-one agreement
CLASS_NAME_SHARE = 0.8  # of an annotator's cells; the rest may be "unsure" or a class of their own
LABELLING_WORDS = {
    *("label", "labels", "class", "rater", "annotator", "annotation", "reader", "coder", "judge"),
    *("reviewer", "observer", "grader", "expert", "vote", "pred", "predicted", "prediction", "truth"),
}
# Any column may have such values without naming a class.
_COMMON_VALUE = re.compile(
    r"[-+\d.,]+|.|yes|no|true|false|pos(itive)?|neg(ative)?|low|medium|high|(ab)?normal|absent|present"
)


class Giveaway(NamedTuple):
    column: str
    evidence: str  # a sentence
    used: bool


class Suspect(NamedTuple):
    column: str
    evidence: str
    reason: str | None = None  # for leaving it out, if it should be


class Association(NamedTuple):
    """How well two columns determine each other, in the weaker direction."""

    agreement: np.ndarray  # the share of rows in which one column gives the other away
    strength: np.ndarray  # Goodman and Kruskal's λ: the share of wrong guesses that knowing one removes

    @property
    def is_copy(self) -> np.ndarray:
        return (self.agreement >= COPY_AGREEMENT) & (self.strength >= COPY_ASSOCIATION)


def association(table: np.ndarray) -> Association:
    """Of the two columns whose pairs of values the last two axes of ``table`` count."""
    n = table.sum(axis=(-2, -1))
    informed = np.array([table.max(axis=-1).sum(axis=-1), table.max(axis=-2).sum(axis=-1)])
    blind = np.array([table.sum(axis=-2).max(axis=-1), table.sum(axis=-1).max(axis=-1)])
    return Association(
        informed.min(axis=0) / n, np.min((informed - blind) / np.maximum(n - blind, 1), axis=0)
    )


def other_labellings(columns: Sequence[pl.Series], labels: Labels) -> list[Suspect]:
    """Those of the columns, of text or whole numbers, that name the classes, recode them, or mark one."""
    found, classes = [], _class_names(labels)
    indicators: dict[str, tuple[int, str]] = {}  # column: the class that it marks, and the evidence
    for column in columns:
        if column.n_unique() > 2 * len(classes) + 3:
            continue
        rows = column.is_not_null().to_numpy() & (labels.codes >= 0)
        text = as_text(column.filter(rows))
        values = text.unique().sort()
        if len(values) < 2:
            continue
        cells = values.search_sorted(text).to_numpy().astype(np.int64) * len(classes) + labels.codes[rows]
        table = np.bincount(cells, minlength=len(values) * len(classes)).reshape(len(values), -1)
        link = association(table)
        evidence = (
            f"Its value tells the label in {percent(table.max(axis=1).sum() / table.sum())} of the rows."
        )
        if _names_classes(column.name, values, table, classes):
            found.append(Suspect(column.name, evidence, VOTES))
        elif link.is_copy or link.strength >= CLOSE_ASSOCIATION:
            found.append(Suspect(column.name, evidence, LABEL_COPY if link.is_copy else None))
        elif len(values) == 2:
            link = _one_against_rest(table[0], table[0].sum(), table.sum(axis=0), table.sum())
            if link.is_copy[marked := int(link.strength.argmax())]:
                share = percent(float(link.agreement[marked]))
                evidence = f"It tells whether the label is {quote(classes[marked])} in {share} of the rows."
                indicators[column.name] = marked, evidence
    # One indicator may be honest, as feathers are of birds. A full set, or one named for its class, is not.
    is_full_set = len({marked for marked, _ in indicators.values()}) >= len(classes) - 1
    return found + [
        Suspect(name, evidence, LABEL_COPY if is_full_set or _named_for(name, classes[marked]) else None)
        for name, (marked, evidence) in indicators.items()
    ]


def telling_features(
    columns: Columns, numeric: Sequence[str], categorical: Sequence[str], target: Recorded
) -> list[Suspect]:
    """The features that alone tell the target, by their values or by where they are filled in."""
    names, rng = [*numeric, *categorical], np.random.default_rng(0)
    rows = np.flatnonzero(_is_recorded(target))
    if not names or len(rows) < 2 * FEWEST_ROWS:
        return []
    rows = rng.permutation(rows)[: np.clip(MOST_CELLS // len(names), MOST_ROWS // 10, MOST_ROWS)]
    sample = columns._replace(data=columns.data[rows])
    codes = [
        as_text(sample.series(sample.names.index(name))).rank("dense").to_numpy() - 1.0
        for name in categorical
    ]
    X = np.column_stack([sample.numbers(numeric)[0], *codes])
    if isinstance(target, np.ndarray):
        return list(_correlated(X[:, : len(numeric)], numeric, target[rows]))
    if isinstance(target, pl.DataFrame):
        return list(_filled_for_one(X, names, target[rows].to_numpy().astype(bool), target.columns, "tagged"))
    y, classes = target.codes[rows], _class_names(target)
    present = np.unique(y)
    filled = _filled_for_one(X, names, y[:, None] == present, [classes[k] for k in present], "labelled")
    return [*filled, *_sole_predictors(X, names, y)]


def _filled_for_one(
    X: np.ndarray, names: Sequence[str], Y: np.ndarray, classes: Sequence[str], verb: str
) -> Iterator[Suspect]:
    """Columns that are blank or zero but for one class or tag, as an amount refunded is. ``Y`` is (n, k)."""
    n, totals, filled = len(X), Y.sum(axis=0), np.isfinite(X)
    Y, is_common = Y.astype(np.float32), np.minimum(totals, n - totals) >= FEWEST_ROWS
    for mask, state in ((filled, "filled in"), (filled & (X != 0), "set")):
        sizes = mask.sum(axis=0)
        for j in np.flatnonzero(np.minimum(sizes, n - sizes) >= FEWEST_ROWS):
            both = Y[mask[:, j]].sum(axis=0)
            if not (hits := _one_against_rest(both, sizes[j], totals, n).is_copy & is_common).any():
                continue
            k = int(np.argmax(hits * (1 + both / sizes[j])))
            shares = both[k] / totals[k], (sizes[j] - both[k]) / (n - totals[k])
            reason = (
                AFTERWARDS if mask is filled else LABEL_COPY if _named_for(names[j], classes[k]) else None
            )
            yield Suspect(
                names[j],
                f"It is {state} for {percent(shares[0])} of the rows {verb} {quote(classes[k])}, and for "
                f"{percent(shares[1])} of the others.",
                reason if shares[0] > shares[1] else None,
            )


def _sole_predictors(X: np.ndarray, names: Sequence[str], y: np.ndarray) -> Iterator[Suspect]:
    """One or two columns in whose order a row has the next row's label, as in no other column's order.

    The rows must be shuffled, since ties keep their order.
    """
    shares = np.bincount(y) / len(y)
    chance, n_classes = float(np.sum(shares**2)), np.count_nonzero(shares)
    if n_classes < 2 or len(y) < FEWEST_ROWS * n_classes:
        return
    in_order = y[np.argsort(X, axis=0, kind="stable")]
    errors = np.mean(in_order[1:] != in_order[:-1], axis=0)
    best = np.argsort(errors)
    for n_sole in range(min(2, len(names) // 3), 0, -1):
        worst = errors[best[n_sole - 1]]
        if worst <= (1 - SOLE_KAPPA) * (1 - chance) and SOLE_LEAD * worst < errors[best[n_sole]]:
            for j in best[:n_sole]:
                yield Suspect(
                    names[j],
                    f"By itself it predicts the label of {percent(1 - errors[j])} of the rows, where the "
                    f"next best column gives {percent(1 - errors[best[n_sole]])}.",
                )
            return


def _correlated(X: np.ndarray, names: Sequence[str], values: np.ndarray) -> Iterator[Suspect]:
    """Columns that are the value in another unit, or nearly."""
    for name, column in zip(names, X.T, strict=True):
        if (filled := np.isfinite(column)).sum() < 2 * FEWEST_ROWS:
            continue
        pair = pl.DataFrame({"x": column[filled], "y": values[filled]})
        if abs(rho := pair.select(pl.corr("x", "y", method="spearman")).item()) >= CLOSE_CORRELATION:
            reason = LABEL_COPY if abs(rho) >= COPY_CORRELATION else None
            yield Suspect(name, f"Its rank correlation with the value is {rho:.4f}.", reason)


def _one_against_rest(both: np.ndarray, size: int, totals: np.ndarray, n: int) -> Association:
    """Of a set of rows with each class. ``both`` counts the classes in it, and ``totals`` in all n rows."""
    cells = [both, size - both, totals - both, n - size - totals + both]
    return association(np.stack(cells, axis=-1).reshape(-1, 2, 2))


def _is_recorded(target: Recorded) -> np.ndarray:
    if isinstance(target, pl.DataFrame):
        return target.to_series().is_not_null().to_numpy()
    return np.isfinite(target) if isinstance(target, np.ndarray) else target.codes >= 0


def _class_names(labels: Labels) -> list[str]:
    return as_text(pl.Series(labels.classes.tolist())).fill_null("").to_list()


def _named_for(column: str, name: str) -> bool:
    return set(name_words(column)).issuperset(name_words(name))


def _names_classes(name: str, values: pl.Series, table: np.ndarray, classes: list[str]) -> bool:
    named = match_labels(values, np.array(classes))
    known = np.flatnonzero(named >= 0)
    if table[known].sum() < CLASS_NAME_SHARE * table.sum():
        return False
    if LABELLING_WORDS.intersection(name_words(name)):
        return True
    if not all(_COMMON_VALUE.fullmatch(spelling_key(classes[k])) for k in named[known]):
        return True
    n_equal, blind = table[known, named[known]].sum(), table.sum(axis=0).max()
    return len(classes) > 2 and n_equal - blind > (table.sum() - blind) / 2
