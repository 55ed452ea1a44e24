"""What an audit says of every row, and of the whole table."""

from typing import NamedTuple

import numpy as np

from ..stats._groups import count_codes, filled, is_first, random_subset, strata_of, where_rows
from ._outliers import NONE
from ._rate import Specimens, sampling_key

FLAG_ABOVE = 0.5 + 1e-9
MOST_SPECIMENS = 2**19  # so many stand for all those of a longer table
STATUSES = ("ok", "disputed", "flagged", "unlabelled", "confirmed", "corrected")
OK, DISPUTED, FLAGGED, UNLABELLED, CONFIRMED, CORRECTED = range(len(STATUSES))


class AuditResult(NamedTuple):
    """Each array has an entry for each row, but for ``group_names``. A model file stores these fields."""

    y: np.ndarray  # as recorded, with blanks
    status: np.ndarray  # positions in STATUSES
    mislabel_proba: np.ndarray  # 0 for a blank
    suggested: np.ndarray  # like y: the best label other than the recorded one, or for a blank the best
    probable: np.ndarray  # like y
    noise_rate: float
    noise_rate_interval: tuple[float, float]
    verdict: str
    seed: int
    extra: dict[str, np.ndarray]  # as in Judged
    predicted: np.ndarray | None = None  # like y: held out
    cluster: np.ndarray | None = None  # as `find_outliers` gives it
    duplicates: np.ndarray | None = None  # as `find_duplicates` gives it
    specimen: np.ndarray | None = None  # the first row of each row's; None if each is its own
    groups: np.ndarray | None = None  # positions in group_names; a blank group lies past them
    group_names: np.ndarray | None = None
    ids: np.ndarray | None = None

    @property
    def flagged(self) -> np.ndarray:
        return self.mislabel_proba > FLAG_ABOVE

    @property
    def disputed(self) -> np.ndarray:
        return self.flagged | (self.status == DISPUTED)

    @property
    def outliers(self) -> np.ndarray:
        return np.zeros(len(self.y), bool) if self.cluster is None else self.cluster != NONE

    def suggestions(self, rows: slice | np.ndarray = slice(None)) -> np.ndarray:
        """Like y: another label where the recorded one is disputed or blank, and otherwise that one."""
        y = self.y[rows]
        changed = (self.mislabel_proba[rows] > FLAG_ABOVE) | (self.status[rows] == DISPUTED) | ~filled(y)
        return where_rows(changed, self.suggested[rows], y)

    def specimens(self, least: int = 0) -> Specimens:
        """Those with a recorded label. Of very many, the re-checked and a random sample of the others."""
        recorded = filled(self.y)
        heads, settled = recorded, np.flatnonzero(recorded & (self.status >= CONFIRMED))
        if self.specimen is not None:
            heads, settled = recorded & is_first(self.specimen), self.specimen[settled]
        rng, most = np.random.default_rng(self.seed), max(MOST_SPECIMENS, 4 * least)
        first = np.union1d(random_subset(heads, most, rng), settled)
        checked, proba = np.isin(first, settled), self.mislabel_proba[first].astype(np.float64)
        weight = np.ones(len(first))
        if self.specimen is not None:
            weight *= count_codes(self.specimen, len(self.y))[first]
        if not checked.all():
            weight[~checked] *= (np.count_nonzero(recorded) - weight[checked].sum()) / weight[~checked].sum()
        return Specimens(
            first=first,
            proba=proba,
            weight=weight,
            groups=None if self.groups is None else self.groups[first],
            wrong=np.where(checked, proba > FLAG_ABOVE, np.int8(-1)),
            key=self.extra["sampling_key"][first] if "sampling_key" in self.extra else sampling_key(proba),
            label=strata_of(self.y[first]),
        )
