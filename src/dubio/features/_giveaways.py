"""Columns that give the target away. As features they vouch for wrong labels, and flatter the accuracy.

Another labelling of the rows is left out. A column that may be an honest measurement is used, and named.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import filterfalse
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy.special import bdtrc

from .._wording import listing, percent, quote
from ..stats._groups import filled, first_rows
from ._class_names import spelling_key
from ._columns import Columns, as_text, by_frequency, is_opaque, name_words
from ._labels import Labels, match_labels
from ._screening import typed
from .blocks._number import read_numbers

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
CONFOUNDING_KAPPA = 0.5  # the share of the way from chance to perfect agreement
FALSE_WARNING_RATE, MOST_CONFOUNDED_ROWS = 0.001, 20_000  # for a column that is no feature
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
    """Those of the `typed` columns that name the classes, recode them, or mark one."""
    found, classes = [], _class_names(labels)
    most_values = 2 * len(classes) + 3
    indicators: dict[str, tuple[int, str]] = {}  # column: the class that it marks, and the evidence
    for column in columns:
        if column.head(MOST_ROWS).n_unique() > most_values:
            continue
        rows = column.is_not_null().to_numpy() & (labels.codes >= 0)
        cells = column.filter(rows)
        values = cells.unique().sort()
        if not 2 <= len(values) <= most_values:
            continue
        pairs = values.search_sorted(cells).to_numpy().astype(np.int64) * len(classes) + labels.codes[rows]
        table = np.bincount(pairs, minlength=len(values) * len(classes)).reshape(len(values), -1)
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
            marked = int(link.strength.argmax())
            if link.is_copy[marked]:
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
    columns: Columns, numeric: Sequence[str], categorical: Sequence[str], labels: Labels
) -> list[Suspect]:
    """The features that alone tell the target, by their values or by where they are filled in."""
    names, rows = [*numeric, *categorical], _shuffled_rows(labels.codes)
    if not names or len(rows) < 2 * FEWEST_ROWS:
        return []
    rows = rows[: np.clip(MOST_CELLS // len(names), MOST_ROWS // 10, MOST_ROWS)]
    sample, y, classes = columns.take(rows), labels.codes[rows], _class_names(labels)
    X, usual = read_numbers(sample, numeric)[0], dict.fromkeys(numeric, "0")
    if y.dtype.kind == "f":
        return list(_correlated(X, numeric, y))
    codes = []
    for name in categorical:
        cells = as_text(sample[name])
        levels = by_frequency(cells)
        codes.append(cells.cast(pl.Enum(levels)).to_physical().to_numpy())  # NaN for a blank
        usual[name] = listing(levels[:1])
    X = np.column_stack([X, *codes])
    if y.ndim == 2:
        return list(_filled_for_one(X, usual, y > 0, classes, "tagged"))
    present = np.unique(y)
    marking = _filled_for_one(X, usual, y[:, None] == present, [classes[k] for k in present], "labelled")
    return [*marking, *_sole_predictors(X, names, y)]


def confounding_notes(
    columns: Iterable[pl.Series], y: np.ndarray, classes: np.ndarray, groups: np.ndarray | None
) -> Iterator[str]:
    """Of columns that are no features and yet predict the label, as a day, plate or operator should not.

    Each specimen's label is predicted by that of the next in the column's order, with ties shuffled.
    """
    rows = None  # until a column needs them, as a long table takes long to shuffle
    for column in filterfalse(is_opaque, columns):
        if rows is None:
            rows = _shuffled_rows(y)[:MOST_CONFOUNDED_ROWS]
            if groups is not None:
                rows = rows[np.sort(first_rows(groups[rows] * len(classes) + y[rows]))]
        if np.mean(match_labels(as_text(column.gather(rows[:200])), classes) >= 0) > 0.5:
            continue  # another opinion on the class, not a condition of the measurement
        pairs = pl.DataFrame({"value": typed(column.gather(rows)), "label": y[rows]}).drop_nulls()
        in_order = pairs.sort("value", maintain_order=True)["label"].to_numpy()
        n, hits, chance = len(in_order) - 1, int(np.sum(in_order[1:] == in_order[:-1])), _chance(in_order)
        is_strong = n > 0 and hits > n * (chance + CONFOUNDING_KAPPA * (1 - chance))
        if is_strong and bdtrc(hits - 1, n, chance) < FALSE_WARNING_RATE:
            yield (
                f"The column {quote(column.name)} is not a feature, yet it predicts the label of "
                f"{percent(hits / n)} of the samples, where chance gives {percent(chance)}. If it is a "
                "condition of the measurement, such as a day, plate or operator, the differences between "
                "the classes may be an artefact of it. Measure several classes under each condition."
            )


def _filled_for_one(
    X: np.ndarray, usual: dict[str, str], Y: np.ndarray, classes: Sequence[str], verb: str
) -> Iterator[Suspect]:
    """Columns that are blank or 0 but for one class or tag, as an amount refunded is. ``Y`` is (n, k).

    ``usual`` has what 0 stands for in each column. A column need not cover its class, as not every tumour is
    operated on, and wrong labels put some of its cells in others.
    """
    n, totals, Y = len(X), Y.sum(axis=0), Y.astype(np.float32)
    base, is_common = totals / n, np.minimum(totals, n - totals) >= FEWEST_ROWS
    for (name, zero), cells in zip(usual.items(), X.T, strict=True):
        is_filled = np.isfinite(cells)
        is_set = is_filled & (cells != 0)
        is_symptom = len(np.unique(cells[is_set])) < (FEWEST_AMOUNTS if zero == "0" else 2)
        for mask, state, least_cover in (
            (is_filled, "filled in", FILLED_COVER),
            (is_set, f"other than {zero}", np.inf if is_symptom else SET_COVER),
        ):
            if min(size := int(mask.sum()), n - size) < FEWEST_ROWS:
                continue
            both = Y[mask].sum(axis=0)
            is_copy = _one_against_rest(both, size, totals, n).is_copy
            is_close = both / size >= base + CLOSE_ASSOCIATION * (1 - base)
            is_close &= (both / n >= least_cover * base) & (bdtrc(both - 1, size, base) < FALSE_NAMING_RATE)
            if not (hits := (is_copy | is_close) & is_common).any():
                continue
            k = int(np.argmax(np.where(hits, both, -1)))
            inside, outside = both[k] / totals[k], (size - both[k]) / (n - totals[k])
            evidence = (
                f"It is {state} for {percent(inside)} of the rows {verb} {quote(classes[k])}, and for "
                f"{percent(outside)} of the others."
            )
            if is_copy[k] and inside > outside and (mask is is_filled or _named_for(name, classes[k])):
                yield Suspect(name, evidence, AFTERWARDS if mask is is_filled else LABEL_COPY)
            else:
                yield Suspect(name, evidence)


def _sole_predictors(X: np.ndarray, names: Sequence[str], y: np.ndarray) -> Iterator[Suspect]:
    """One or two columns in whose order a row has the next row's label, as in no other column's order.

    The rows must be shuffled, since ties keep their order.
    """
    n_classes = len(np.unique(y))
    if n_classes < 2 or len(y) < FEWEST_ROWS * n_classes:
        return
    in_order = y[np.argsort(X, axis=0, kind="stable")]
    errors = np.mean(in_order[1:] != in_order[:-1], axis=0)
    best = np.argsort(errors)
    for n_sole in range(min(2, len(names) // 3), 0, -1):
        worst = errors[best[n_sole - 1]]
        if worst <= (1 - SOLE_KAPPA) * (1 - _chance(y)) and SOLE_LEAD * worst < errors[best[n_sole]]:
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
        pairs = pl.DataFrame({"x": column, "y": values}).filter(np.isfinite(column))
        rho = pairs.select(pl.corr("x", "y", method="spearman")).item()
        if len(pairs) >= 2 * FEWEST_ROWS and abs(rho) >= CLOSE_CORRELATION:
            reason = LABEL_COPY if abs(rho) >= COPY_CORRELATION else None
            yield Suspect(name, f"Its rank correlation with the value is {rho:.4f}.", reason)


def _one_against_rest(both: np.ndarray, size: int, totals: np.ndarray, n: int) -> Association:
    """Of a set of rows with each class. ``both`` counts the classes in it, and ``totals`` in all n rows."""
    cells = [both, size - both, totals - both, n - size - totals + both]
    return association(np.stack(cells, axis=-1).reshape(-1, 2, 2))


def _shuffled_rows(y: np.ndarray) -> np.ndarray:
    """The positions of those that have a label."""
    return np.random.default_rng(0).permutation(np.flatnonzero(filled(y)))


def _chance(y: np.ndarray) -> float:
    """How often two rows at random have the same label."""
    return float(np.sum((np.bincount(y) / max(len(y), 1)) ** 2))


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
