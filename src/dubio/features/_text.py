"""Columns of free text as columns of the matrix. docs/text.md describes them."""

import os
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from threading import Lock
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from .._errors import InputError
from .._runtime import progress
from .._wording import count, listing, quote
from ._columns import Columns, as_text
from ._embedder import Embedder
from ._embedding_cache import EmbeddingCache
from ._request import Request
from ._text_model import DEFAULT_MODEL, ModelFiles, Source, find_model, model_faults, read_model, source_of
from ._words import WordCounts, count_words

TEXTS_PER_ROUND = 4096  # tokenized and cached at once: it bounds memory, and what an interruption loses
# The engines standardise every column, so one number would be lost among hundreds of dimensions. Repeating it
# is a weight that survives that. It then counts about as one of an embedding's leading components does.
DIMENSIONS_PER_NUMBER = 32
MOST_NUMBERS_SHARE = 0.5  # of the embeddings' width, for all the copies together
EXCERPT = 2000  # characters of a text that the results repeat


class Text(NamedTuple):
    columns: tuple[str, ...]
    source: Source
    fingerprint: str
    width: int  # of one column's embedding
    words: WordCounts  # of the training texts
    means: np.ndarray  # (len(columns), width) the training embeddings', which stand in for a blank text
    repeats: int = 0  # further copies of the numeric columns

    def names(self, numbers: Sequence[str]) -> list[str]:
        """Of the columns that it adds to the matrix."""
        repeated = [f"{name}[{j}]" for j in range(self.repeats) for name in numbers]
        return repeated + [f"{column}[{j}]" for column in self.columns for j in range(self.width)]

    def moved_to(self, model: Any) -> "Text":
        """With its model sought under another name, if one is given."""
        if model is None or os.fspath(model) == self.source.name:
            return self
        return self._replace(source=source_of(os.fspath(model)))


class Embeddings(NamedTuple):
    X: np.ndarray  # (n, len(columns) * width)
    missing: np.ndarray  # of the same shape
    notes: list[str]


def text_columns(columns: Columns, request: Request) -> tuple[str, ...]:
    """The columns to embed."""
    if request.text_model is not None and not isinstance(request.text_model, str | os.PathLike):
        raise InputError("text_model must be a model's name on the Hugging Face Hub, or its folder.")
    if columns.only_texts:
        return columns.names
    wanted = () if request.text is None else request.text
    names = tuple(dict.fromkeys(map(str, [wanted] if np.isscalar(wanted) else wanted)))
    if unknown := [name for name in names if name not in columns.names]:
        raise InputError(
            f"There is no feature column {listing(unknown)} to read as text. The columns are "
            f"{listing(columns.names, 12)}."
        )
    if request.text_model is not None and not names:
        raise InputError("A text model is named, but no column of text. Add --text (text= in Python).")
    return names


def fit_text(
    columns: Columns, names: tuple[str, ...], request: Request, n_numbers: int = 0
) -> tuple[Text, Embeddings]:
    """The recipe, and the training rows' own embeddings."""
    cells = _cells(columns, names)
    if empty := [column.name for column in cells if not column.count()]:
        raise InputError(f"Every text in {listing(empty)} is blank. Name the column that holds the texts.")
    source = source_of(DEFAULT_MODEL if request.text_model is None else os.fspath(request.text_model))
    embedder, source, fingerprint = _open(source, None)
    means = np.zeros((len(names), embedder.width), np.float32)
    text = Text(names, source, fingerprint, embedder.width, count_words(excerpts(columns, names)), means)
    X, missing, notes = embed_columns(text, columns, request)
    mean = X.sum(axis=0, dtype=np.float64) / np.sum(~missing, axis=0)
    np.copyto(X, mean.astype(np.float32), where=missing)
    used = [f"Read as text, and embedded by {quote(source.name, 200)}: {listing(names)}."]
    if not (embedder.pools_itself or embedder.settings.pooling):
        used.append(
            "The text model does not say how its tokens are pooled, so their mean is used. If it was trained "
            "otherwise, copy it to a folder and add its 1_Pooling/config.json."
        )
    copies = min(
        means.size // DIMENSIONS_PER_NUMBER, int(MOST_NUMBERS_SHARE * means.size / max(n_numbers, 1))
    )
    text = text._replace(means=mean.astype(np.float32).reshape(means.shape), repeats=max(copies - 1, 0))
    return text, Embeddings(X, missing, [*used, *notes])


def embed_columns(text: Text, columns: Columns, request: Request) -> Embeddings:
    embedder = _open(text.source, text.fingerprint)[0]
    blocks, masks, notes = [], [], []
    for cells, mean in zip(_cells(columns, text.columns), text.means, strict=True):
        distinct, blank = cells.drop_nulls().unique().sort(), cells.is_null().to_numpy()
        cache = EmbeddingCache(text.fingerprint, text.width)
        vectors, cut = _embed(embedder, cache, distinct, request)
        rows = np.where(blank, len(distinct), distinct.search_sorted(cells.fill_null("")).to_numpy())
        blocks.append(np.vstack([vectors, mean])[rows])
        masks.append(np.broadcast_to(blank[:, None], blocks[-1].shape))
        notes += cache.notes + _notes(cells, int(cut[rows[~blank]].sum()), embedder.settings.most_tokens)
    return Embeddings(np.hstack(blocks), np.hstack(masks), list(dict.fromkeys(notes)))


def excerpts(columns: Columns, names: Sequence[str]) -> pl.Series:
    """The start of each row's texts, for people to read. Null where all are blank."""
    most, cell = EXCERPT // len(names), pl.all()
    short = pl.when(cell.str.len_chars() > most).then(cell.str.head(most) + "…").otherwise(cell)
    frame = pl.DataFrame({str(j): cells for j, cells in enumerate(_cells(columns, names))}).select(short)
    joined = frame.select(text=pl.concat_str(cell, separator=" | ", ignore_nulls=True))
    return joined.to_series().replace("", None)


def _cells(columns: Columns, names: Sequence[str]) -> list[pl.Series]:
    series = [columns.series(columns.names.index(name)) for name in names]
    if odd := [one.name for one in series if one.dtype.is_nested() or one.dtype in (pl.Object, pl.Binary)]:
        raise InputError(f"The cells of {listing(odd)} are not text. Give each row one string.")
    return [as_text(column).str.normalize("NFC") for column in series]


def _notes(cells: pl.Series, n_cut: int, most_tokens: int) -> list[str]:
    notes = []
    if n_cut:
        notes.append(
            f"Cut {count(n_cut, 'text')} of {cells.count():,} in {quote(cells.name)} to the first "
            f"{most_tokens:,} tokens, which is all that the text model reads."
        )
    if blank := cells.null_count():
        notes.append(
            f"In {quote(cells.name)}, {count(blank, 'blank text')} counted as missing, the first in row "
            f"{cells.is_null().arg_true()[0] + 1:,}. Such a row can be judged only by its other columns."
        )
    return notes


def _embed(
    embedder: Embedder, cache: EmbeddingCache, texts: pl.Series, request: Request
) -> tuple[np.ndarray, np.ndarray]:
    """The (n, d) vectors of different texts, and a mask of those that were cut."""
    vectors, cut = np.empty((len(texts), embedder.width), np.float32), np.zeros(len(texts), bool)
    order = texts.str.len_bytes().arg_sort().to_numpy()  # so that a round has few lengths, and full batches
    with progress("Embedding the texts", len(texts), request.verbose) as advance:
        for first in range(0, len(texts), TEXTS_PER_ROUND):
            rows = order[first : first + TEXTS_PER_ROUND]
            found = cache.read(texts.gather(rows).to_list())
            vectors[rows[found.positions]], cut[rows[found.positions]] = found.vectors, found.cut
            advance(len(found.positions))
            if len(rows := np.delete(rows, found.positions)):
                new = texts.gather(rows).to_list()
                for batch in embedder.embed(new, request.n_jobs):
                    vectors[rows[batch.positions]], cut[rows[batch.positions]] = batch.vectors, batch.cut
                    advance(len(batch.positions))
                cache.write(new, vectors[rows], cut[rows])
    return vectors, cut


_OPENING = Lock()  # the threads of a streamed batch all want the model at once


def _open(source: Source, fingerprint: str | None) -> tuple[Embedder, Source, str]:
    """The model, which must have this ``fingerprint`` if one is given, with its source and its own."""
    with _OPENING:
        folder, source = find_model(source)
        with model_faults(source.name):
            files = _files(folder, source.name, _last_changed(folder))
            if fingerprint not in (None, files.fingerprint):
                raise InputError(
                    f"The text model {quote(source.name, 200)} differs from the one that training used, so "
                    "its embeddings cannot be compared. Give that one with --text-model, or fit again."
                )
            return _embedder(files, source.name), source, files.fingerprint


def _last_changed(folder: Path) -> tuple[tuple[int, int], ...]:
    found = [
        path for where in ("", "*/") for kind in ("json", "onnx*") for path in folder.glob(f"{where}*.{kind}")
    ]
    return tuple((path.stat().st_mtime_ns, path.stat().st_size) for path in sorted(found))


@lru_cache(maxsize=2)
def _files(folder: Path, name: str, last_changed: object) -> ModelFiles:
    return read_model(folder, name)


_embedder = lru_cache(maxsize=2)(Embedder)
