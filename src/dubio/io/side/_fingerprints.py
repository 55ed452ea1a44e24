"""A short code for a row's cells, by which a side file knows the row again."""

from collections.abc import Callable
from dataclasses import replace
from hashlib import blake2b

import numpy as np
import polars as pl

from ...features._cell_types import CURRENCY, MISSING_NUMBER, spelt_numbers
from ...features._columns import as_text
from ...features._source import Source
from .._dataset import Dataset
from .._input import read_whole
from ._attachment import EVERY_COLUMN, FINGERPRINT

N_BYTES, FIRST_N_BYTES = 6, 4  # the shorter ones are on the sheets of dubio 1
BLOCK_CELLS = 2**22


def fingerprints(dataset: Dataset, positions: np.ndarray) -> pl.Series:
    """Of all a row's cells but its target.

    It depends on neither the order of the columns nor on how a file spells its numbers and ends its lines.
    """
    return _hashed(dataset, positions, _contents, N_BYTES)


def fingerprints_match(dataset: Dataset, positions: np.ndarray, given: pl.Series) -> np.ndarray:
    """Whether each is that of its row. A blank one is not."""
    given = given.str.to_lowercase().fill_null("")
    same = given == fingerprints(dataset, positions)
    if (given.str.len_chars() == 1 + 2 * FIRST_N_BYTES).any():
        same |= given == _hashed(_with_prices_as_text(dataset), positions, _first_contents, FIRST_N_BYTES)
    return same.to_numpy()


def _hashed(
    dataset: Dataset, positions: np.ndarray, contents: Callable[[pl.DataFrame], list[bytes]], n_bytes: int
) -> pl.Series:
    """The letter in front keeps a spreadsheet from reading a number."""
    rows, order = np.unique(np.asarray(positions, np.int64), return_inverse=True)
    marks = []
    for piece in dataset.source.pieces(rows):
        names = sorted(set(piece.columns) - {dataset.roles.target})
        for block in piece.iter_slices(BLOCK_CELLS // piece.width + 1):
            cells = contents(block[names]) if names else [b""] * len(block)
            marks += ["k" + blake2b(row, digest_size=n_bytes).hexdigest() for row in cells]
    return pl.Series(FINGERPRINT, marks, pl.String).gather(order)


def _with_prices_as_text(dataset: Dataset) -> Dataset:
    """As dubio 1 read them."""
    first, *others = dataset.inputs
    if others or first.path is None or first.path.is_dir() or first.path.suffix == ".parquet":
        return dataset
    how = dataset.reading._replace(text_columns=EVERY_COLUMN)
    cells = read_whole(first.path, first.name, how).table.frame.select(pl.selectors.string())
    prices = [column for column in cells if column.str.contains(CURRENCY).any()]
    return replace(dataset, source=Source.of(first.table.frame.with_columns(prices)))


def _contents(frame: pl.DataFrame) -> list[bytes]:
    """Each row's numbers, with fractions in single precision, and then its words."""
    numbers, words = [], []
    for column in frame:
        if not column.dtype.is_numeric():
            text = as_text(column).str.replace_all(r"\s+", " ")
            column = _spelt_numbers(text)
            is_said = column.abs().lt(2**53).fill_null(False) | text.str.to_lowercase().is_in(MISSING_NUMBER)
            words.append(text.str.to_lowercase().set(is_said.fill_null(False), None))
        elif column.dtype.is_integer():  # long IDs differ in digits that a float lacks
            words.append(column.cast(pl.String).set(column.cast(pl.Float64).abs().lt(2**53), None))
        numbers.append(column.cast(pl.Float64))
    matrix = pl.DataFrame(numbers).to_numpy(order="c")
    with np.errstate(over="ignore"):
        matrix = np.where(matrix == np.floor(matrix), matrix, matrix.astype(np.float32)) + 0.0  # -0 is 0
    matrix = np.where(np.isnan(matrix), -np.inf, matrix).astype("<f8", order="C")
    if not words:
        return [row.tobytes() for row in matrix]
    texts = pl.select(pl.concat_str(words, separator="\t", ignore_nulls=True)).to_series()
    return [row.tobytes() + text.encode() for row, text in zip(matrix, texts, strict=True)]


def _spelt_numbers(text: pl.Series) -> pl.Series:
    """What the reader would make of the cells, had no option kept their column as text."""
    numbers = text.str.replace(",", ".").cast(pl.Float64, strict=False)
    odd = (numbers.is_null() & text.str.contains(r"^\D{0,5}\d.{0,30}$")).fill_null(False).arg_true()
    value = pl.coalesce("point", "comma") / pl.when("percent").then(100).otherwise(1)
    return numbers.scatter(odd, spelt_numbers(text[odd]).select(value).to_series())


def _first_contents(frame: pl.DataFrame) -> list[bytes]:
    def plain(cell: object) -> str:
        try:
            return f"{float(str(cell).replace(',', '.')):.7g}"
        except ValueError:
            return str(cell).strip()

    return ["\t".join(map(plain, row)).encode() for row in frame.iter_rows()]
