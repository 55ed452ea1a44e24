"""What an audit says of every row, and of the whole table."""

from typing import NamedTuple

import numpy as np

from ..stats._groups import count_codes, filled, spans
from ._outliers import NONE
from ._rechecks import Outlook, Specimens, choose, sampling_key

FLAG_ABOVE = 0.5 + 1e-9
DISPUTE_FROM = 0.1  # the least probability of a label that is called disputed
CLEAN_BELOW = 0.05  # the rate that the interval must rule out for a verdict of clean
MOST_SPECIMENS = 2**19  # so many stand for all those of a longer table
STATUSES = ("ok", "disputed", "flagged", "unlabelled", "confirmed", "corrected")
OK, DISPUTED, FLAGGED, UNLABELLED, CONFIRMED, CORRECTED = range(len(STATUSES))


class AuditResult(NamedTuple):
    """Each array has an entry for each row, but for ``group_names``."""

    y: np.ndarray  # as recorded, with blanks
    status: np.ndarray  # positions in STATUSES
    mislabel_proba: np.ndarray  # 0 for a blank
    suggested: np.ndarray  # like y: the best label other than the recorded one, or for a blank the best
    probable: np.ndarray  # like y
    noise_rate: float
    noise_rate_interval: tuple[float, float]
    verdict: str
    seed: int
    predicted: np.ndarray | None = None  # like y: held out
    extra: dict[str, np.ndarray] = {}  # noqa: RUF012  # as in Judged
    cluster: np.ndarray | None = None  # as `find_outliers` gives it
    duplicates: np.ndarray | None = None  # as `find_duplicates` gives it
    specimen: np.ndarray | None = None  # the first row of each row's; None if each is its own
    outlook: Outlook | None = None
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

    def specimens(self, least: int = 0) -> Specimens:
        """Those with a recorded label. Of very many, the re-checked and an even sample of the others."""
        n, step = len(self.y), 1 + len(self.y) // max(MOST_SPECIMENS, 4 * least)
        own, recorded = self.specimen, filled(self.y)
        settled = np.flatnonzero(self.status >= CONFIRMED)
        settled = np.unique(settled if own is None else own[settled])
        found, n_seen = [settled], 0
        for span in spans(n):
            rows = np.r_[span]
            rows = rows[recorded[span] & (True if own is None else own[span] == rows)]
            if own is not None and not n_seen and len(rows):  # specimens are fewer than rows
                step = 1 + int(n * len(rows) / len(own[span])) // max(MOST_SPECIMENS, 4 * least)
            found.append(rows[-n_seen % step :: step].copy())
            n_seen += len(rows)
        first = np.unique(np.concatenate(found))
        first = first[recorded[first]]
        checked, proba = np.isin(first, settled), self.mislabel_proba[first].astype(np.float64)
        sizes = np.ones(len(first)) if own is None else count_codes(own, n)[first].astype(np.float64)
        if step > 1:
            sizes[~checked] *= (np.count_nonzero(recorded) - sizes[checked].sum()) / sizes[~checked].sum()
        groups = None if self.groups is None else self.groups[first]
        key = self.extra["sampling_key"][first] if "sampling_key" in self.extra else sampling_key(proba)
        label = self.y[first] if self.y.ndim == 1 and self.y.dtype.kind == "i" else np.zeros(len(first))
        return Specimens(
            first, proba, sizes, groups, np.where(checked, proba > FLAG_ABOVE, np.int8(-1)), key, label
        )

    def check_next(self, n: int) -> np.ndarray:
        """The first row of each of ``n`` specimens."""
        specimens = self.specimens(n)
        return specimens.first[choose(specimens, n, self.seed)]


def verdict(interval: tuple[float, float], any_flagged: bool) -> str:
    low, high = interval
    if low > 0 and any_flagged:
        return "errors_found"
    return "clean" if high < CLEAN_BELOW else "cannot_tell"
