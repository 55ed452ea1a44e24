"""The encoder as a model file stores it."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ...features._encoder import Encoder as LiveEncoder
from ._records import converted, from_plain
from ._shapes import are_numbers, require


class Category(NamedTuple):
    column: str
    levels: tuple[str, ...]


class Imputer(NamedTuple):
    mean: np.ndarray
    scale: np.ndarray
    loadings: np.ndarray
    noise: float


class Steps(NamedTuple):
    crop: tuple[float, float] | None
    despike: bool
    baseline: float | None
    smooth: int | None
    derivative: int
    normalize: str | None


class Source(NamedTuple):
    name: str
    folder: str | None
    revision: str | None


class WordCounts(NamedTuple):
    n_texts: int
    common: dict[str, int]
    rare: int


class Text(NamedTuple):
    columns: tuple[str, ...]
    source: Source
    fingerprint: str
    width: int
    words: WordCounts
    means: np.ndarray
    repeats: int


class Encoder(NamedTuple):
    columns: tuple[str, ...]
    named: bool
    label_name: str | None
    numeric: tuple[str, ...]
    categories: tuple[Category, ...]
    ignored: dict[str, str]
    imputer: Imputer
    input_axis: np.ndarray | None
    axis: np.ndarray | None
    steps: Steps | None
    text: Text | None = None


def read_encoder(node: Any, version: int, fetch: Callable[[str], np.ndarray]) -> LiveEncoder:
    """From a manifest of that format. Raises a ValueError if its parts do not fit together."""
    stored = from_plain(node, Encoder, fetch)
    encoded_width(stored)
    return converted(stored, LiveEncoder)


def encoded_width(encoder: Encoder) -> int:
    texts, n_embedded, repeats = tuple[str, ...](), 0, 0
    if (text := encoder.text) is not None:
        texts, n_embedded, repeats, words = text.columns, text.means.size, text.repeats, text.words
        fits = 0 <= repeats < n_embedded and are_numbers(text.means, len(texts), text.width)
        require(
            fits and all(0 <= n <= words.n_texts < 2**53 for n in (words.rare, *words.common.values())),
            "the text",
        )
    used = [*encoder.numeric, *texts, *(category.column for category in encoder.categories)]
    require(len(set(used)) == len(used) and set(used) <= set(encoder.columns), "the columns")
    require(len(set(encoder.columns)) == len(encoder.columns), "the columns")
    require(all(category.levels for category in encoder.categories), "the categories")
    p, (mean, scale, loadings, noise) = len(encoder.numeric), encoder.imputer
    fits = are_numbers(mean, p) and are_numbers(scale, p) and are_numbers(loadings, p, loadings.shape[-1])
    require(fits and bool(np.all(scale > 0)) and 0 < noise < np.inf, "the imputer")
    measured, kept = encoder.input_axis, encoder.axis
    if measured is None or kept is None:
        require(measured is kept, "the axis")
    else:
        fits = are_numbers(measured, len(measured)) and are_numbers(kept, int(np.isin(measured, kept).sum()))
        require(fits and 0 < len(kept) <= len(measured) <= p, "the axis")
        p -= len(measured) - len(kept)
    return p * (1 + repeats) + n_embedded + sum(len(category.levels) for category in encoder.categories)
