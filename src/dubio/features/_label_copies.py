"""Columns that are another labelling of the rows. As features they would vouch for wrong labels."""

import re
from typing import NamedTuple

import numpy as np
import polars as pl

from ._columns import as_text, name_words
from ._labels import Labels, match_labels, spelling_key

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


class Association(NamedTuple):
    """How well two columns determine each other, in the weaker direction."""

    agreement: float  # the share of rows in which one column gives the other away
    strength: float  # Goodman and Kruskal's λ: the share of wrong guesses that knowing one removes

    @property
    def is_copy(self) -> bool:
        return self.agreement >= COPY_AGREEMENT and self.strength >= COPY_ASSOCIATION


class Copies(NamedTuple):
    votes: list[str]  # their values are the class names
    recoded: list[str]  # the label under other names, or its indicators
    close: list[str]  # they follow the label closely, as an honest feature may


def find_copies(columns: list[pl.Series], labels: Labels) -> Copies:
    """Sort out the columns, of text or whole numbers, that repeat the label."""
    found = Copies([], [], [])
    classes = as_text(pl.Series(labels.classes.tolist())).fill_null("").to_list()
    indicators: dict[str, int] = {}  # column: the class that it marks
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
        if _names_classes(column.name, values, table, classes):
            found.votes.append(column.name)
        elif link.is_copy:
            found.recoded.append(column.name)
        elif link.strength >= CLOSE_ASSOCIATION:
            found.close.append(column.name)
        elif len(values) == 2 and (marked := _marked_class(table)) is not None:
            indicators[column.name] = marked
    # One indicator may be honest, as feathers are of birds. A full set, or one named for its class, is not.
    is_full_set = len(set(indicators.values())) >= len(classes) - 1
    found.recoded.extend(
        name
        for name, marked in indicators.items()
        if is_full_set or set(name_words(name)).issuperset(name_words(classes[marked]))
    )
    return found


def association(table: np.ndarray) -> Association:
    """Of the two columns whose pairs of values ``table`` counts."""
    n = table.sum()
    informed = np.array([table.max(axis=1).sum(), table.max(axis=0).sum()])
    blind = np.array([table.sum(axis=0).max(), table.sum(axis=1).max()])
    return Association(informed.min() / n, np.min((informed - blind) / np.maximum(n - blind, 1)))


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


def _marked_class(table: np.ndarray) -> int | None:
    """The class that one value of a two-valued column stands for, if there is one."""
    for marked in table.argmax(axis=1):
        inside = table[:, marked]
        if association(np.column_stack([inside, table.sum(axis=1) - inside])).is_copy:
            return int(marked)
    return None
