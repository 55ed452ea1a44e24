"""A short code for a row's cells, by which a side file knows the row again."""

from hashlib import blake2b

import numpy as np
import polars as pl

from ...features._columns import as_text
from .._dataset import Dataset
from ._attachment import FINGERPRINT

N_BYTES, FIRST_N_BYTES = 6, 4  # the shorter ones are on the sheets of dubio 1
BLOCK_CELLS = 2**22


def fingerprints(dataset: Dataset, positions: np.ndarray, *, first_kind: bool = False) -> pl.Series:
    """Of all a row's cells but its target. The letter in front keeps a spreadsheet from reading a number.

    It depends on neither the order of the columns nor on how a file spells its numbers and ends its lines.
    """
    rows, order = np.unique(np.asarray(positions, np.int64), return_inverse=True)
    contents, size = (_first_contents, FIRST_N_BYTES) if first_kind else (_contents, N_BYTES)
    marks = []
    for piece in dataset.source.pieces(rows):
        names = sorted(set(piece.columns) - {dataset.roles.target})
        for block in piece.iter_slices(BLOCK_CELLS // piece.width + 1):
            cells = contents(block[names]) if names else [b""] * len(block)
            marks += ["k" + blake2b(row, digest_size=size).hexdigest() for row in cells]
    return pl.Series(FINGERPRINT, marks, pl.String).gather(order)


def fingerprints_match(dataset: Dataset, positions: np.ndarray, given: pl.Series) -> np.ndarray:
    """Whether each is that of its row. A blank one is not."""
    given, same = given.str.to_lowercase().fill_null(""), np.zeros(len(given), bool)
    is_first = (given.str.len_chars() == 1 + 2 * FIRST_N_BYTES).to_numpy()
    for first_kind in set(is_first.tolist()):
        own = np.flatnonzero(is_first == first_kind)
        same[own] = (fingerprints(dataset, positions[own], first_kind=first_kind) == given[own]).to_numpy()
    return same


def _contents(frame: pl.DataFrame) -> list[bytes]:
    """Each row's numbers, with fractions in single precision, and then its words."""
    numbers, words = [], []
    for column in frame:
        if not column.dtype.is_numeric():
            text = as_text(column).str.replace_all(r"\s+", " ").str.to_lowercase()
            column = text.str.replace(",", ".").cast(pl.Float64, strict=False)
            words.append(text.set(column.abs().lt(2**53).fill_null(False), None))
        elif column.dtype.is_integer():  # long IDs differ in digits that a float lacks
            words.append(column.cast(pl.String).set(column.cast(pl.Float64).abs().lt(2**53), None))
        numbers.append(column.cast(pl.Float64))
    matrix = pl.DataFrame(numbers).to_numpy(order="c")
    with np.errstate(over="ignore"):
        matrix = np.where(matrix == np.floor(matrix), matrix, matrix.astype(np.float32)) + 0.0  # -0 is 0
    matrix = np.where(np.isnan(matrix), -np.inf, matrix).astype("<f8", order="C")
    texts = pl.select(pl.concat_str(words, separator="\t", ignore_nulls=True)).to_series() if words else None
    return [row.tobytes() + (texts[i].encode() if texts is not None else b"") for i, row in enumerate(matrix)]


def _first_contents(frame: pl.DataFrame) -> list[bytes]:
    def plain(cell: object) -> str:
        try:
            return f"{float(str(cell).replace(',', '.')):.7g}"
        except ValueError:
            return str(cell).strip()

    return ["\t".join(map(plain, row)).encode() for row in frame.iter_rows()]
