"""Columns of paths to pictures, as embeddings. docs/pictures.md describes them."""

import hashlib
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Literal, Self

import numpy as np
import polars as pl

from ..._wording import count, listing
from ...stats._batch import Encoded
from .._columns import Columns
from .._pixels import ABSENT, DAMAGED, SIGNATURE_WIDTH, read_picture
from ..pretrained._image import DEFAULT_IMAGE_MODEL, ImageModel
from ..pretrained._model import source_of
from ._block import Cells, Request, Tally
from ._embedded import EmbeddedColumns, Vectors, cells_of, training_cells

PICTURES_PER_ROUND = 256


@dataclass(frozen=True, eq=False)
class Images(EmbeddedColumns):
    """Each embedding ends with its picture's signature, so that a stored row's copies can be found."""

    kind: Literal["image"] = "image"

    @classmethod
    def learn(
        cls, columns: Columns, names: tuple[str, ...], y: np.ndarray | None, request: Request
    ) -> tuple[Self, Encoded]:
        cells = training_cells(columns, names, "path")
        name = DEFAULT_IMAGE_MODEL if request.image_model is None else request.image_model
        model = ImageModel.open(source_of(name))
        return cls(names, model.source, model.fingerprint, np.empty(0)).with_means(cells, request, "pictures")

    def embed(self, cells: pl.Series, run: Request) -> Vectors:
        model = ImageModel.open(self.source, self.fingerprint)
        compute = partial(model.embed, n_jobs=run.n_jobs)
        vectors = self.embed_once(cells, compute, PICTURES_PER_ROUND, run.verbose)
        for path in cells.filter(~vectors.found).drop_nulls():
            fault = found if isinstance(found := read_picture(path, model.side), str) else DAMAGED
            name = path if fault == ABSENT else "/".join(Path(path).parts[-2:])
            vectors.notes.append(Tally(_unread, fault, 1, 1, [name]))
        return vectors

    def cache_key(self, cell: str) -> bytes:
        """By content, so that a moved picture is not embedded again, and an edited one is."""
        with suppress(OSError):
            if Path(cell).is_file():
                with Path(cell).open("rb") as file:
                    return hashlib.file_digest(file, "sha256").digest()[:16]
        return b""

    def is_sound(self) -> bool:
        return super().is_sound() and self.means.shape[1] > SIGNATURE_WIDTH

    def paths(self, columns: Columns) -> pl.Series:
        """The first picture of each row."""
        return pl.select(image=pl.coalesce(cells_of(columns, self.columns))).to_series()


def _unread(cells: Cells) -> str:
    return (
        f"Could not read {count(cells.n_cells, 'picture')}, as {cells.subject}: {listing(cells.values, 20)}. "
        "Such a row can be judged only by its other columns."
    )
