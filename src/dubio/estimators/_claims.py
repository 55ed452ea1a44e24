"""What rows are said to be, and why a row is not that."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from scipy.stats import betabinom

from .._errors import InputError
from .._wording import count, listing
from ..discovery._conformity import Whitened
from ..discovery._rows import KNOWN, STRAY, Decisions
from ..features._encoder import Encoder
from ..features._labels import factorise, match_labels
from ..features._training import Training
from ..stats._conformal import benjamini_hochberg
from ..stats._groups import BLOCK, compact, count_codes
from ._new_classes import largest_columns

TOO_SPARSE = "Too few measurements to judge."
MOST_NAMED = 3  # columns, and again classes, in one reason
LEAST_PART = 0.5  # of the largest column's deviation, for another to be named


class Claims(NamedTuple):
    names: tuple[str, ...]  # the known classes, and then any others that are claimed
    n_known: int
    codes: np.ndarray  # (n,) positions in names, or -1 for a blank
    tested: np.ndarray  # (n,) the same, with -1 also for a claim that cannot be tested

    @property
    def n_untested(self) -> int:
        return int(np.sum(self.codes != self.tested))

    def within_support(self, rows: Decisions, n_specimens: np.ndarray, alpha: float) -> "Claims":
        """A row beyond all g specimens has p < 1 / (g + 1). If alpha is lower still, that clears nothing."""
        least = np.append(1 / (n_specimens + 1), 0).astype(np.float32)[self.tested]
        unsupported = rows.conforming(alpha) & (rows.p_value < 0.999 * least)
        return self._replace(tested=np.where(unsupported, -1, self.tested))

    def summary(self, conforms: np.ndarray) -> dict[str, Any] | None:
        """The key ``claims`` of summary.json, if there is any claim."""
        tested = count_codes(self.tested, len(self.names)).tolist()
        rejected = count_codes(self.tested[~conforms], len(self.names)).tolist()
        classes = {
            name: {"n_tested": n, "n_rejected": m}
            for name, n, m in sorted(zip(self.names, tested, rejected, strict=True))
            if n
        }
        totals = {"n_tested": sum(tested), "n_rejected": sum(rejected), "n_untested": self.n_untested}
        return totals | {"classes": classes} if any(totals.values()) else None

    def notes(self) -> list[str]:
        n_foreign = int(np.sum(self.codes >= self.n_known))
        n_beyond = self.n_untested - n_foreign
        causes = {
            f"training has no such class: {listing(self.names[self.n_known :])}": n_foreign,
            "alpha is too low for so few specimens, though each lies beyond them all": n_beyond,
        }
        return [
            f"The claim of {count(n, 'row')} could not be tested, since {why}."
            for why, n in causes.items()
            if n
        ]


def read_claims(claimed: Any, classes: np.ndarray, n_rows: int) -> Claims:
    if isinstance(claimed, str) or np.isscalar(claimed):
        one = read_claims([claimed], classes, 1)
        return one._replace(codes=one.codes.repeat(n_rows), tested=one.tested.repeat(n_rows))
    if len(claimed) != n_rows:
        raise InputError(
            f"There are {count(n_rows, 'row')} of data but {count(len(claimed), 'claim')}. "
            "Give one for each row, or one for them all."
        )
    given = factorise(claimed, n_rows, "claims")
    code = match_labels(given.classes, classes)
    others = np.flatnonzero(code < 0)
    code[others] = len(classes) + np.arange(len(others))
    names = (*map(str, classes), *map(str, given.classes[others]))
    codes = compact(np.append(code, -1), len(names) + 1)[given.codes]
    return Claims(names, len(classes), codes, np.where(codes < len(classes), codes, -1))


def too_many_fail(
    rows: Decisions, claimed: np.ndarray, specimens: np.ndarray, n_trained: np.ndarray, alpha: float
) -> bool:
    """Whether more specimens' claims fail than alpha explains, or a few fail by far.

    Claims that share a calibration of g specimens fail at a rate that is Beta with mean alpha and weight
    g + 1, so their count is beta-binomial. A few gross failures show in Simes's test. A specimen is judged
    by its row with the upper median p-value, as in groups.csv.
    """
    n_shares = 1 + len(claimed) // BLOCK  # a long batch is sorted a share at a time
    share = (specimens % n_shares).astype(np.int16)
    medians, counts = [], np.zeros(len(n_trained), int)
    for one in range(n_shares):
        tested = np.flatnonzero((claimed >= 0) & (share == one))
        p = np.where(rows.kind[tested] == KNOWN, np.nan_to_num(rows.p_value[tested]), alpha)
        cells = specimens[tested].astype(np.int64) * len(n_trained) + claimed[tested]
        _, sizes = np.unique(cells, return_counts=True)
        middle = np.lexsort((p, cells))[np.cumsum(sizes) - sizes + sizes // 2]
        medians.append(p[middle])
        counts += np.bincount(claimed[tested[middle]], minlength=len(n_trained))
    p = np.concatenate(medians)
    if not len(p):
        return False
    weight = 1 / np.sum((counts / len(p)) ** 2 / (n_trained + 1))
    by_chance = betabinom.sf(np.sum(p <= alpha) - 1, len(p), alpha * weight, (1 - alpha) * weight)
    return bool(by_chance <= alpha + 1e-9 or p.min() <= benjamini_hochberg(p, alpha))


def reasons(
    facts: Training,
    rows: Whitened,
    decided: Decisions,
    claimed: np.ndarray,
    new_names: list[str],
    alpha: float,
) -> list[str]:
    """For each row, where it departs from its claim or else its nearest class, and what it was taken for."""
    found = [TOO_SPARSE] * len(claimed)
    classes, p = facts.classes, rows.p_values()
    label = np.where(claimed >= 0, claimed, decided.nearest_known)
    for k in np.unique(label[~rows.sparse]):
        own = np.flatnonzero((label == k) & ~rows.sparse)
        departures = _departures(facts.encoder, rows.take(own).deviations(k))
        rivals, shares = rows.take(own).blends(k, alpha)
        for row, columns, rival, share in zip(own, departures, rivals, shares, strict=True):
            said = []
            if p[row, k] <= alpha:
                where = f", most in {columns}" if columns else ""
                said.append(f"Unlike {classes[k]}{where}.")
            if rival >= 0 and share < 1 and p[row, rival] <= alpha:
                said.append(f"Lies {share:.0%} of the way towards {classes[rival]} or a class like it.")
            best = np.argsort(-p[row], kind="stable")[:MOST_NAMED]
            fitting = classes[best[p[row, best] > alpha]]
            if decided.kind[row] >= 0:
                said.append(f"One of the new class {new_names[decided.kind[row]]}.")
            elif decided.kind[row] == STRAY:
                said.append(
                    "Probably new, but in no one new class." if len(fitting) else "Fits no known class."
                )
            elif len(fitting):
                said.append(f"Fits {', '.join(map(str, fitting))}.")
            else:
                nearest = classes[decided.nearest_known[row]]
                said.append(f"Nearest to {nearest}, and not so far out as to be a stray.")
            found[row] = " ".join(said)
    return found


def _departures(encoder: Encoder, deviations: np.ndarray) -> list[str]:
    """For each row, the columns in which it deviates most. A table's only column goes without saying."""
    parts, titles = encoder.in_own_columns(deviations)
    names = [*titles, *(f"{one.column} (unseen value)" for one in encoder.categories)]
    n_numeric, n_signed = encoder.n_numeric, encoder.embedded.start
    parts[:, n_numeric:] = np.maximum(parts[:, n_numeric:], 0)  # name a row's own level, not those it lacks

    def named(part: np.ndarray, largest: np.ndarray) -> Iterator[str]:
        for j in largest[largest >= 0]:
            if len(names) > 1 and abs(part[j]) >= LEAST_PART * abs(part[largest[0]]):
                direction = "high" if part[j] > 0 else "low"
                yield f"{names[j]} ({direction})" if j < n_signed else names[j]

    return [", ".join(one) for one in map(named, parts, largest_columns(parts, encoder.axis, MOST_NAMED))]
