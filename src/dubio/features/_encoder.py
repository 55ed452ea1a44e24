"""The recipe, learnt from the training table, that turns any table like it into a matrix."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from typing import Any, TypeVar

import numpy as np
import polars as pl

from .._errors import InputError
from .._limits import most_bytes, size_limit
from .._wording import count, listing
from ..stats._batch import Encoded, concatenate
from ._columns import Columns, as_columns
from ._giveaways import Giveaway
from ._pixels import SIGNATURE_WIDTH
from ._spectra import Steps
from .blocks._block import NO_REQUEST, Block, Request
from .blocks._category import Category
from .blocks._embedded import EmbeddedColumns
from .blocks._image import Images
from .blocks._number import Numbers
from .blocks._spectrum import Spectrum
from .blocks._text import Texts

AnyBlock = Spectrum | Numbers | Texts | Images | Category  # in the order of their columns in the matrix
Kind = TypeVar("Kind")


@dataclass(frozen=True, eq=False)
class Encoder:
    """Its matrix has any spectrum, other numbers, their repeats, embeddings, then 0/1 indicators."""

    columns: tuple[str, ...]  # of the training table, used or not
    named: bool  # whether a batch is matched by name, or by position
    label_name: str | None  # so that a batch's own labels can be recognised
    blocks: tuple[AnyBlock, ...]
    ignored: dict[str, str]  # column: reason
    repeats: int = 0  # further copies of the measurements, as their weight beside embeddings
    giveaways: tuple[Giveaway, ...] = ()

    def transform(self, X: Any, owner: str = "the model", run: Request = NO_REQUEST) -> Encoded:
        """Each row's values depend on that row alone. `merge_notes` adds up the notes of several parts."""
        columns = self._as_trained(X, owner)
        notes = self._check_columns(columns.names)
        self.check_size(len(columns))
        encoded = self.joined([block.encode(columns, run) for block in self.blocks], len(columns), run)
        return encoded._replace(notes=(*notes, *encoded.notes))

    def joined(self, parts: Sequence[Encoded], n_rows: int, run: Request) -> Encoded:
        """The matrix, from what each block gives. An array that one block leaves alone is not copied."""
        repeats = [part._replace(notes=()) for part in parts[:1] for _ in range(self.repeats)]
        if not self.n_numeric:  # indicators alone would be truth values
            parts = [Encoded(np.empty((n_rows, 0))), *parts]
        return concatenate([*repeats, *parts], axis=1)._replace(n_jobs=run.n_jobs)

    def check_size(self, n_rows: int) -> None:
        """A small table of categories can make a huge matrix."""
        width = len(self.names) - self.n_numeric
        if 8 * n_rows * width > most_bytes():
            widest = sorted(self.categories, key=lambda category: -len(category.levels))
            raise InputError(
                f"The categories make {width:,} columns of indicators, which for {count(n_rows, 'row')} "
                f"is past {size_limit()}. Use fewer rows, or leave out some columns (--ignore), such as "
                f"{listing(category.column for category in widest)}."
            )

    def moved_to(self, request: Request) -> "Encoder":
        """With its pretrained models sought where the request says."""
        if not self._of(EmbeddedColumns):
            return self
        blocks = [
            block.moved_to(getattr(request, f"{block.kind}_model"))
            if isinstance(block, EmbeddedColumns)
            else block
            for block in self.blocks
        ]
        return replace(self, blocks=tuple(blocks))

    def without(self, columns: Collection[str], reason: str) -> "Encoder":
        """Without the blocks that read these columns."""
        blocks = tuple(block for block in self.blocks if set(block.columns).isdisjoint(columns))
        return replace(self, blocks=blocks, ignored=self.ignored | dict.fromkeys(columns, reason))

    # The user's columns

    @property
    def features(self) -> tuple[str, ...]:
        """Those that are used."""
        return _columns_of(self.blocks)

    @property
    def categories(self) -> tuple[Category, ...]:
        return self._of(Category)

    @property
    def spectrum(self) -> Spectrum | None:
        return next(iter(self._of(Spectrum)), None)

    @cached_property
    def axis(self) -> np.ndarray | None:
        """Of the spectrum in the matrix, which fills its first ``len(axis)`` columns."""
        return None if self.spectrum is None else self.spectrum.axis

    @property
    def steps(self) -> Steps | None:
        return None if self.spectrum is None else self.spectrum.steps

    @property
    def text(self) -> Texts | None:
        return next(iter(self._of(Texts)), None)

    @property
    def text_columns(self) -> tuple[str, ...]:
        return _columns_of(self._of(Texts))

    @property
    def image_columns(self) -> tuple[str, ...]:
        return _columns_of(self._of(Images))

    def texts(self, X: Any) -> pl.Series | None:
        """The rows' texts, for people to read."""
        return None if self.text is None else self.text.excerpts(self._as_trained(X))

    def pretrained(self) -> dict[str, dict[str, str | None]]:
        """Which models embed the texts and the pictures, as summary.json gives them."""
        return {
            f"{block.kind}_model": {
                "name": block.source.name,
                "revision": block.source.revision,
                "fingerprint": block.fingerprint,
            }
            for block in self.blocks
            if isinstance(block, EmbeddedColumns)
        }

    # The matrix's columns

    @cached_property
    def names(self) -> tuple[str, ...]:
        first, *others = [block.names for block in self.blocks] or [()]
        return (*first, *(f"{name}[{j}]" for j in range(self.repeats) for name in first), *chain(*others))

    @cached_property
    def n_numeric(self) -> int:
        """All but the indicators."""
        return len(self.names) - sum(len(category.levels) for category in self.categories)

    @property
    def n_embedding_columns(self) -> int:
        return sum(block.means.size for block in self._of(EmbeddedColumns))

    @property
    def embedded(self) -> slice:
        """Repeats of the numbers, then embeddings. None is evidence to show."""
        n_measured = (self.n_numeric - self.n_embedding_columns) // (1 + self.repeats)
        return slice(n_measured, self.n_numeric)

    def column_of(self, j: int) -> str:
        """Its name, or for an indicator the user's column behind it."""
        indicators = [category.column for category in self.categories for _ in category.levels]
        return self.names[j] if j < self.n_numeric else indicators[j - self.n_numeric]

    def signature(self, X: np.ndarray) -> np.ndarray:
        """The columns of encoded rows in which to look for duplicates.

        A re-encoded copy can lie far from its picture's embedding, so there the signature stands for both.
        """
        if not self.image_columns:
            return X
        kept = np.ones(X.shape[1], bool)
        kept[self.embedded] = False
        for column, span in self._embeddings():
            first = span.stop - SIGNATURE_WIDTH if column in self.image_columns else span.start
            kept[first : span.stop] = True
        return X.compress(kept, axis=1)

    def without_embeddings(self, values: np.ndarray) -> np.ndarray:
        """One value for each column of the matrix, with 0 for those that mean nothing to a reader."""
        values = values.copy()
        values[..., self.embedded] = 0
        return values

    def in_own_columns(self, parts: np.ndarray) -> tuple[np.ndarray, tuple[str, ...]]:
        """Rows of whitened deviations, and their names, with one for each number, text and picture.

        A number's takes in its repeats', and a text's or a picture's is the largest of its embedding's.
        """
        if not self.n_embedding_columns:
            return parts, self.names
        own, names = self.without_embeddings(parts), list(self.names)
        own[:, : self.embedded.start] *= np.sqrt(1 + self.repeats)
        for at, (column, span) in enumerate(self._embeddings(), self.embedded.start):
            names[at] = column
            own[:, at] = np.abs(parts[:, span]).max(axis=1)
        return own, tuple(names)

    def _embeddings(self) -> Iterator[tuple[str, slice]]:
        """Each column of texts or pictures, and where its embedding lies in the matrix."""
        start = self.n_numeric - self.n_embedding_columns
        for block in self._of(EmbeddedColumns):
            for column, mean in zip(block.columns, block.means, strict=True):
                yield column, slice(start, start + len(mean))
                start += len(mean)

    def _of(self, kind: Callable[..., Kind]) -> tuple[Kind, ...]:
        return tuple(block for block in self.blocks if isinstance(block, kind))  # type: ignore[arg-type, misc]

    def _as_trained(self, X: Any, owner: str = "the model") -> Columns:
        """The columns under training's names."""
        columns = as_columns(X)
        if columns.only_texts:
            if not (embedded := self.text_columns + self.image_columns):
                raise InputError(f"X is a list of texts, but {owner} was fitted without text. Give a table.")
            return columns.renamed(embedded[:1])
        if not (self.named and columns.named):
            if len(columns.names) != len(self.columns):
                raise InputError(
                    f"X has {len(columns.names)} features, but {owner} is expecting {len(self.columns)} "
                    "features as input. Give the columns of the training data, in the same order."
                )
            return columns.renamed(self.columns)
        return columns.renamed(in_training_case(columns.names, self.columns))

    def _check_columns(self, given: tuple[str, ...]) -> list[str]:
        """Refuse a table that lacks a column, and note those that training lacked."""
        wanted, present = self.features, set(given)
        if self.spectrum is not None:
            wanted = self.spectrum.columns_in(given) + wanted[len(self.spectrum.columns) :]
        if missing := [name for name in wanted if name not in present]:
            raise InputError(
                f"The batch lacks {count(len(missing), 'column')} that training used: {listing(missing)}. "
                "Add what is missing, or train without it (--ignore)."
            )
        expected = {*self.columns, *wanted}
        if extra := [name for name in given if name not in expected]:
            return [f"Left out of the batch, since training had no such column: {listing(extra)}."]
        return []


def in_training_case(given: tuple[str, ...], trained: tuple[str, ...]) -> tuple[str, ...]:
    """The batch's names, with training's for those that match just one of them in all but case."""
    if given == trained:
        return given
    ours, theirs = (Counter(map(str.casefold, names)) for names in (trained, given))
    spelling = {name.casefold(): name for name in trained if ours[name.casefold()] == 1}
    return tuple(
        spelling.get(name.casefold(), name) if theirs[name.casefold()] == 1 else name for name in given
    )


def _columns_of(blocks: Sequence[Block]) -> tuple[str, ...]:
    return tuple(name for block in blocks for name in block.columns)
