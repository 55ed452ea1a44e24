"""What a user is told of a new class: its name, and the columns and words that set it apart."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from ..features._encoder import Encoder
from ..features._words import telling_words

BANDS_PER_SPECTRUM = 50
N_TYPICAL = N_TELLING = 5


@dataclass(frozen=True)
class NewClass:
    """A group of rows that no known class accounts for."""

    name: str
    size: int
    evidence: float  # log Bayes factor, in nats, for the class against its absence
    nearest_known: Any
    features: dict[str, float]  # most telling first: distance from nearest_known, in its standard deviations
    typical_rows: tuple[int, ...]  # positions in the batch, counted from 0, most typical first
    words: tuple[str, ...] = ()  # with text: those that set its texts apart, most telling first
    typical_texts: tuple[str, ...] = ()  # with text: the start of each typical row's


def unused_name(name: str, classes: Iterable[object]) -> str:
    """A generated name, with leading underscores until no known class has it."""
    taken = set(map(str, classes))
    while name in taken:
        name = "_" + name
    return name


def telling_features(
    names: Sequence[str], gaps: np.ndarray, axis: np.ndarray | None = None
) -> dict[str, float]:
    """The largest of the (p,) ``gaps``, by name."""
    largest = largest_columns(gaps[None], axis, N_TELLING)[0]
    return {names[column]: float(gaps[column]) for column in largest[largest >= 0]}


def largest_columns(gaps: np.ndarray, axis: np.ndarray | None, most: int) -> np.ndarray:
    """(n, most) where each row of ``gaps`` is largest; -1 when only zeros are left.

    With an ``axis``, the first columns are points of a spectrum, of which each band counts once.
    """
    n_spectral = 0 if axis is None else len(axis)
    size, band, columns = np.abs(gaps), n_spectral // BANDS_PER_SPECTRUM, np.arange(gaps.shape[1])
    largest = np.empty((len(gaps), most), np.intp)
    for rank in range(most):
        best = size.argmax(axis=1)[:, None]
        largest[:, rank] = np.where(size.any(axis=1), best[:, 0], -1)
        size[np.abs(columns - best) <= band * (np.maximum(columns, best) < n_spectral)] = 0
    return largest


def in_words(new_classes: tuple[NewClass, ...], rows: pl.DataFrame, encoder: Encoder) -> tuple[NewClass, ...]:
    """``rows`` are a result's with their ``text``: all of them, or a sample that has the typical ones."""
    if encoder.text is None or not new_classes:
        return new_classes
    words = telling_words(rows["text"], rows["label"], [new.name for new in new_classes], encoder.text.words)
    typical = rows.filter((pl.col("row") - 1).is_in([row for new in new_classes for row in new.typical_rows]))
    text_of = dict(typical.select(pl.col("row") - 1, "text").iter_rows())
    return tuple(
        replace(new, words=own, typical_texts=tuple(text_of.get(row) or "" for row in new.typical_rows))
        for new, own in zip(new_classes, words, strict=True)
    )
