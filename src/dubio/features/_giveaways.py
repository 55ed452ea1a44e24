"""Columns that give the target away. As features they vouch for wrong labels, and flatter the accuracy.

Another labelling of the rows is left out. A column that may be an honest measurement is used, and named.
"""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np
import polars as pl
from scipy.special import bdtrc

from .._wording import listing, percent, quote
from ._class_names import spelling_key
from ._columns import Columns, as_text, by_frequency, name_words
from ._labels import Labels, match_labels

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
FILLED_COVER, SET_COVER = 0.25, 0.7  # of a class's rows, for a column that is filled in, or not 0, only there
FEWEST_AMOUNTS = 10  # different numbers; a flag or a grade that marks one class is often an honest symptom
FALSE_NAMING_RATE = 1e-6  # for one column and class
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
    most_values = 2 * len(classes) + 3
    indicators: dict[str, tuple[int, str]] = {}  # column: the class that it marks, and the evidence
    for column in columns:
        if column.head(MOST_ROWS).n_unique() > most_values:
            continue
        rows = column.is_not_null().to_numpy() & (labels.codes >= 0)
        values = (column := column.filter(rows)).unique().sort()
        if not 2 <= len(values) <= most_values:
            continue
        cells = values.search_sorted(column).to_numpy().astype(np.int64) * len(classes) + labels.codes[rows]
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
    X = sample.numbers(numeric)[0]
    if isinstance(target, np.ndarray):
        return list(_correlated(X, numeric, target[rows]))
    cells = [as_text(sample.series(sample.names.index(name))) for name in categorical]
    levels = [by_frequency(column) for column in cells]
    codes = (column.cast(pl.Enum(own)).to_physical() for column, own in zip(cells, levels, strict=True))
    X = np.column_stack([X, *(column.cast(pl.Float64).to_numpy() for column in codes)])
    usual = dict.fromkeys(numeric, "0") | {
        name: listing(own[:1]) for name, own in zip(categorical, levels, strict=True)
    }
    if isinstance(target, pl.DataFrame):
        return list(_filled_for_one(X, usual, target[rows].to_numpy().astype(bool), target.columns, "tagged"))
    y, classes = target.codes[rows], _class_names(target)
    present = np.unique(y)
    filled = _filled_for_one(X, usual, y[:, None] == present, [classes[k] for k in present], "labelled")
    return [*filled, *_sole_predictors(X, names, y)]


def _filled_for_one(
    X: np.ndarray, usual: dict[str, str], Y: np.ndarray, classes: Sequence[str], verb: str
) -> Iterator[Suspect]:
    """Columns that are blank or 0 but for one class or tag, as an amount refunded is. ``Y`` is (n, k).

    ``usual`` has what 0 stands for in each column. A column need not cover its class, as not every tumour is
    operated on, and wrong labels put some of its cells in others.
    """
    n, totals, filled = len(X), Y.sum(axis=0), np.isfinite(X)
    Y, is_common = Y.astype(np.float32), np.minimum(totals, n - totals) >= FEWEST_ROWS
    for j, (name, zero) in enumerate(usual.items()):
        is_set = filled[:, j] & (X[:, j] != 0)
        is_symptom = len(np.unique(X[is_set, j])) < (FEWEST_AMOUNTS if zero == "0" else 2)
        for mask, state, least_cover in (
            (filled[:, j], "filled in", FILLED_COVER),
            (is_set, f"other than {zero}", np.inf if is_symptom else SET_COVER),
        ):
            if min(size := int(mask.sum()), n - size) < FEWEST_ROWS:
                continue
            both, base = Y[mask].sum(axis=0), totals / n
            is_copy = _one_against_rest(both, size, totals, n).is_copy
            is_close = (both / size >= base + CLOSE_ASSOCIATION * (1 - base)) & (
                both / n >= least_cover * base
            )
            is_close &= bdtrc(both - 1, size, base) < FALSE_NAMING_RATE
            if not (hits := (is_copy | is_close) & is_common).any():
                continue
            k = int(np.argmax(hits * (1 + both / size)))
            inside, outside = both[k] / totals[k], (size - both[k]) / (n - totals[k])
            reason = (
                AFTERWARDS if state == "filled in" else LABEL_COPY if _named_for(name, classes[k]) else None
            )
            yield Suspect(
                name,
                f"It is {state} for {percent(inside)} of the rows {verb} {quote(classes[k])}, and for "
                f"{percent(outside)} of the others.",
                reason if is_copy[k] and inside > outside else None,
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
    is_labelling, blind = bool(LABELLING_WORDS.intersection(name_words(name))), table.sum(axis=0).max()
    needed = (table.sum() + blind) / 2 if len(classes) > 2 else np.inf  # rows that agree with the label
    if values.dtype.is_numeric() and not is_labelling and table.max(axis=1).sum() <= needed:
        return False
    named = match_labels(as_text(values), np.array(classes))
    known = np.flatnonzero(named >= 0)
    if table[known].sum() < CLASS_NAME_SHARE * table.sum():
        return False
    are_common = all(_COMMON_VALUE.fullmatch(spelling_key(classes[k])) for k in named[known])
    return is_labelling or not are_common or table[known, named[known]].sum() > needed
