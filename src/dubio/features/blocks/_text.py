"""Columns of free text, as sentence embeddings. docs/text.md describes them."""

import hashlib
from dataclasses import dataclass
from functools import partial
from typing import Literal, Self

import numpy as np
import polars as pl

from ..._errors import InputError
from ..._wording import count, quote
from ...stats._batch import Encoded
from .._columns import Columns
from .._words import WordCounts, count_words, in_other_languages, in_other_scripts
from ..pretrained._model import source_of
from ..pretrained._text import DEFAULT_MODEL, MULTILINGUAL_MODEL, TextModel
from ..pretrained._text_settings import Card
from ._block import Cells, Request, Tally
from ._embedded import EmbeddedColumns, Vectors, cells_of, training_cells

TEXTS_PER_ROUND = 4096
MOST_UNREADABLE = 0.05  # of a training column's texts; so few are missing cells, and more need another model
MOST_FOREIGN = 0.2  # of them, in another language of the Latin script, which an English model half reads
EXCERPT = 2000  # characters of a text that the results repeat
# These would move a short text as far as another wording does, and so hide that it is a copy.
REPLY_MARKS = r"(?i)^\s*(?:(?:re|fwd?|aw|wg)\s*:\s*)+(\S)"
REMEDY = (
    f"Name a model that reads them with --text-model (text_model= in Python), such as {MULTILINGUAL_MODEL}."
)


@dataclass(frozen=True, eq=False)
class Texts(EmbeddedColumns):
    words: WordCounts  # of the training texts
    card: Card  # as it read then
    kind: Literal["text"] = "text"

    @classmethod
    def learn(
        cls, columns: Columns, names: tuple[str, ...], y: np.ndarray | None, request: Request
    ) -> tuple[Self, Encoded]:
        cells = training_cells(columns, names, "text")
        name = _default_model(cells) if request.text_model is None else request.text_model
        model = TextModel.open(source_of(name))
        for column in cells:
            if len(lost := column.filter(model.cannot_read(column))) > MOST_UNREADABLE * column.count():
                raise InputError(
                    f"{model} cannot read {len(lost):,} of the {count(column.count(), 'text')} in "
                    f"{quote(column.name)}, such as {quote(lost[0], 40)}. {REMEDY}"
                )
        words = count_words(_excerpts(cells))
        block = cls(names, model.source, model.fingerprint, np.empty(0), words, model.card)
        block, encoded = block.with_means(cells, request, "text")
        if model.states_pooling():
            return block, encoded
        note = (
            "The text model does not say how its tokens are pooled, so their mean is used. If it was "
            "trained otherwise, copy it to a folder and add its 1_Pooling/config.json."
        )
        return block, encoded._replace(notes=(*encoded.notes, note))

    def embed(self, cells: pl.Series, run: Request) -> Vectors:
        model = TextModel.open(self.source, self.fingerprint)
        cells = cells.str.normalize("NFC").str.replace(REPLY_MARKS, "$1")
        readable = cells.set(pl.Series(model.cannot_read(cells)), None)
        compute = partial(model.embed, card=self.card, n_jobs=run.n_jobs)
        vectors = self.embed_once(readable, compute, TEXTS_PER_ROUND, run.verbose)
        if n_lost := cells.count() - vectors.found.sum():
            vectors.notes.append(Tally(_unreadable, cells.name, n_lost))
        if n_cut := vectors.cut.sum():
            vectors.notes.append(Tally(_cut, cells.name, n_cut, values=[f"{model.settings.most_tokens:,}"]))
        return vectors

    def is_sound(self) -> bool:
        counts = (self.words.rare, *self.words.common.values())
        return super().is_sound() and all(0 <= n <= self.words.n_texts < 2**53 for n in counts)

    def excerpts(self, columns: Columns) -> pl.Series:
        """The start of each row's texts, for people to read. Null where all are blank."""
        return _excerpts(cells_of(columns, self.columns))

    def cache_key(self, cell: str) -> bytes:
        """The fingerprint does not cover the card, which may be absent or reworded."""
        return hashlib.blake2b(cell.encode(), digest_size=16, key="".join(self.card).encode()[:64]).digest()


def _default_model(cells: list[pl.Series]) -> str:
    """The English one is smaller and quicker, and better at English."""
    is_foreign = any(
        in_other_scripts(column).sum() > MOST_UNREADABLE * column.count()
        or in_other_languages(column).sum() > MOST_FOREIGN * column.count()
        for column in cells
    )
    return MULTILINGUAL_MODEL if is_foreign else DEFAULT_MODEL


def _excerpts(cells: list[pl.Series]) -> pl.Series:
    most, cell = EXCERPT // len(cells), pl.all()
    short = pl.when(cell.str.len_chars() > most).then(cell.str.head(most) + "…").otherwise(cell)
    frame = pl.DataFrame([column.str.normalize("NFC") for column in cells]).select(short)
    joined = frame.select(text=pl.concat_str(cell, separator=" | ", ignore_nulls=True))
    return joined.to_series().replace("", None)


def _unreadable(cells: Cells) -> str:
    return (
        f"In {quote(cells.subject)}, {count(cells.n_cells, 'text')} that the text model cannot read counted "
        f"as missing. To use such texts, fit again. {REMEDY}"
    )


def _cut(cells: Cells) -> str:
    return (
        f"Cut {count(cells.n_cells, 'text')} in {quote(cells.subject)} to the first {cells.values[0]} "
        "tokens, which is all that the text model reads."
    )
