"""How a batch's claims fared, by row and by specimen."""

from collections import Counter
from typing import Any, TypeAlias

import polars as pl

ClaimCounts: TypeAlias = Counter[tuple[str, bool]]  # (claimed class, conforms): rows


def count_claims(rows: pl.DataFrame) -> ClaimCounts:
    """Of the claims that could be tested. Counts of the parts of a batch add up."""
    if "conforms" not in rows.columns:
        return Counter()
    cells = rows.drop_nulls("conforms").group_by("claimed", "conforms").len().iter_rows()
    return Counter({(claimed, conforms): n for claimed, conforms, n in cells})


def summarise_claims(counts: ClaimCounts) -> dict[str, Any]:
    """The key ``claims`` of summary.json, if any was tested."""
    classes = {
        name: {"n_tested": counts[name, True] + counts[name, False], "n_rejected": counts[name, False]}
        for name, _ in sorted(counts)
    }
    totals = {key: sum(one[key] for one in classes.values()) for key in ("n_tested", "n_rejected")}
    return {"claims": totals | {"classes": classes}} if counts else {}


def summarise_specimens(groups: pl.DataFrame | None) -> dict[str, Any]:
    """The key ``groups`` of summary.json, from groups.csv."""
    if groups is None:
        return {}
    counts = {f"n_{status}": (groups["status"] == status).sum() for status in ("known", "new", "stray")}
    if "conforms" in groups.columns:
        counts |= {"n_tested": groups["conforms"].count(), "n_rejected": (~groups["conforms"]).sum()}
    return {"groups": {"n_groups": len(groups), **counts}}
