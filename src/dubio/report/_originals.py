"""A batch's rows as they were given, so that the page can write those that get a name as MORE for fit."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from ._store import fitting

MOST_ROWS = 20_000
MOST_SIZE = 2_000_000  # characters
LEAST_CELL = 4  # characters


class Originals(NamedTuple):
    blocks: Sequence[pl.DataFrame]  # which together line up with the samples' rows; one for each file
    label: str  # the name that the model expects of a column of labels


def pack_originals(originals: Originals, numbers: np.ndarray, wanted: np.ndarray) -> list[dict[str, Any]]:
    """The first of the ``wanted`` positions, a sheet for each set of columns, under their row ``numbers``."""
    starts = np.cumsum([0, *map(len, originals.blocks)])

    def pack(n: int) -> list[dict[str, Any]]:
        sheets: dict[tuple[str, ...], dict[str, Any]] = {}
        for start, block in zip(starts, originals.blocks, strict=False):
            inside = np.flatnonzero((start <= wanted[:n]) & (wanted[:n] < start + len(block)))
            empty = {"header": [originals.label, *block.columns], "rows": [], "cells": []}
            sheet = sheets.setdefault(tuple(block.columns), empty)
            sheet["rows"] += numbers[wanted[inside]].tolist()
            sheet["cells"] += block[wanted[inside] - start].cast(pl.String).rows()
        return list(sheets.values())

    most = max(1, MOST_SIZE // (LEAST_CELL * originals.blocks[0].width))
    return fitting(pack, min(len(wanted), MOST_ROWS, most), MOST_SIZE)[1]
