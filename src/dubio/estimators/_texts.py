"""The texts behind a result: beside its rows, and as a description of its new classes."""

from dataclasses import replace
from typing import Any

import polars as pl

from ..features._encoder import Encoder
from ..features._words import telling_words
from ._discovery import NewClass


def with_texts(rows: pl.DataFrame, encoder: Encoder, X: Any) -> pl.DataFrame:
    """The rows of a result with a last column, ``text``, if ``X`` has any."""
    texts = encoder.texts(X)
    return rows if texts is None else rows.with_columns(texts)


def in_words(new_classes: tuple[NewClass, ...], rows: pl.DataFrame, encoder: Encoder) -> tuple[NewClass, ...]:
    """``rows`` are as `with_texts` gives them, for the batch or for a sample that has its typical rows."""
    if encoder.text is None or not new_classes:
        return new_classes
    words = telling_words(rows["text"], rows["label"], [new.name for new in new_classes], encoder.text.words)
    typical = rows.filter((pl.col("row") - 1).is_in([row for new in new_classes for row in new.typical_rows]))
    text_of = dict(typical.select(pl.col("row") - 1, "text").iter_rows())
    return tuple(
        replace(new, words=own, typical_texts=tuple(text_of.get(row) or "" for row in new.typical_rows))
        for new, own in zip(new_classes, words, strict=True)
    )
