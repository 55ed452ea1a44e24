"""How a batch's own labels compare with what was found."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from math import comb
from typing import Any

import polars as pl

from .._limits import MAX_CLASSES
from ..features._class_names import spelling_key


def compare(rows: pl.LazyFrame, classes: Iterable[object]) -> dict[str, Any] | None:
    """A row agrees if it got its own label, or was called novel and its label is no known class.

    None if the batch has no labels, or only a column of IDs under that name.
    """
    if "claimed" not in rows.collect_schema():
        return None
    cells = (
        rows.drop_nulls("claimed").group_by("claimed", "label", "status").len().collect(engine="streaming")
    )
    if not 0 < cells["claimed"].n_unique() <= MAX_CLASSES:
        return None
    known = set(map(str, classes))  # a claim of one of these is already spelt as training spells it
    spellings: dict[str, str] = {}
    table: dict[str, Counter[str]] = defaultdict(Counter)
    clustered: Counter[tuple[str, str]] = Counter()
    agreed = 0
    for given, found, status, n in sorted(cells.rows()):
        name = given if given in known else spellings.setdefault(spelling_key(given), given)
        table[name][found] += n
        if (found == name) if name in known else (status != "known"):
            agreed += n
        if status != "stray":
            clustered[name, found] += n
    sizes = [row.total() for row in table.values()]
    return {
        "n_compared": sum(sizes),
        "agreement": agreed / sum(sizes),
        "adjusted_rand_index": _adjusted_rand_index(clustered, sizes),
        "table": {name: dict(row) for name, row in table.items()},
    }


def _adjusted_rand_index(cells: Counter[tuple[str, str]], given_sizes: list[int]) -> float:
    """From the counts alone. Strays are absent from ``cells``: each is a group of one, and has no pairs."""
    found_sizes: Counter[str] = Counter()
    for (_, found), n in cells.items():
        found_sizes[found] += n
    both, given, ours = (
        sum(comb(n, 2) for n in sizes) for sizes in (cells.values(), given_sizes, found_sizes.values())
    )
    chance = given * ours / max(comb(sum(given_sizes), 2), 1)
    most = (given + ours) / 2
    return 1.0 if most == chance else (both - chance) / (most - chance)
