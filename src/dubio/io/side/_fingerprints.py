"""A short code for a row's cells, by which a side file knows the row again."""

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
        table = _with_prices_as_text(dataset) if first_kind else dataset
        same[own] = (fingerprints(table, positions[own], first_kind=first_kind) == given[own]).to_numpy()
    return same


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
    texts = pl.select(pl.concat_str(words, separator="\t", ignore_nulls=True)).to_series() if words else None
    return [row.tobytes() + (texts[i].encode() if texts is not None else b"") for i, row in enumerate(matrix)]


def _spelt_numbers(text: pl.Series) -> pl.Series:
    """What the reader would make of the cells, had no option kept their column as text."""
    numbers = text.str.replace(",", ".").cast(pl.Float64, strict=False)
    odd = (numbers.is_null() & text.str.contains(r"^\D{0,5}\d.{0,30}$")).fill_null(False).arg_true()
    spelt = (
        spelt_numbers(text[odd])
        .select(pl.coalesce("point", "comma") / (1 + 99 * pl.col("percent")))
        .to_series()
    )
    return numbers.scatter(odd, spelt)


def _first_contents(frame: pl.DataFrame) -> list[bytes]:
    def plain(cell: object) -> str:
        try:
            return f"{float(str(cell).replace(',', '.')):.7g}"
        except ValueError:
            return str(cell).strip()

    return ["\t".join(map(plain, row)).encode() for row in frame.iter_rows()]
