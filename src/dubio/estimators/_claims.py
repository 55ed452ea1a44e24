"""What rows are said to be, and why a row is not that."""

from typing import Any, NamedTuple

import numpy as np
from scipy.stats import betabinom

from .._errors import InputError
from .._wording import count, listing
from ..discovery._conformity import Conformity, Whitened, blends, deviations, p_values
from ..discovery._decisions import Decisions
from ..features._encoder import Encoder
from ..features._labels import factorise, match_labels
from ._discovery import largest_columns

TOO_SPARSE = "Too few measurements to judge."
MOST_NAMED = 3  # columns, and again classes, in one reason
LEAST_PART = 0.5  # of the largest column's deviation, for another to be named


class Claims(NamedTuple):
    codes: np.ndarray  # (n,) positions in names, or -1 for a blank
    names: tuple[str, ...]  # the known classes, and then any others that are claimed
    n_known: int

    def tested(self, rows: slice | np.ndarray = slice(None)) -> np.ndarray:
        """The codes, with -1 also for a name that is no known class."""
        return np.where(self.codes[rows] < self.n_known, self.codes[rows], -1)

    def untested(self) -> int:
        return int(np.sum(self.codes >= self.n_known))

    def summary(self, conforms: np.ndarray) -> dict[str, Any] | None:
        """The key ``claims`` of summary.json, if there is any claim."""
        codes = self.tested()
        tested, rejected = (
            np.bincount(some + 1, minlength=self.n_known + 1)[1:].tolist()
            for some in (codes, codes[~conforms])
        )
        classes = {
            name: {"n_tested": n, "n_rejected": m}
            for name, n, m in sorted(zip(self.names, tested, rejected, strict=False))
            if n
        }
        totals = {"n_tested": sum(tested), "n_rejected": sum(rejected), "n_untested": self.untested()}
        return totals | {"classes": classes} if any(totals.values()) else None

    def notes(self) -> list[str]:
        note = (
            f"The claim of {count(self.untested(), 'row')} could not be tested, since training has no such "
            f"class: {listing(self.names[self.n_known :])}."
        )
        return [note] if self.untested() else []


def read_claims(claimed: Any, classes: np.ndarray, n_rows: int) -> Claims:
    if isinstance(claimed, str) or np.isscalar(claimed):
        one = read_claims([claimed], classes, 1)
        return one._replace(codes=one.codes.repeat(n_rows))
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
    return Claims(np.append(code, -1).astype(np.int32)[given.codes], names, len(classes))


def untested_notes(unknown: Any) -> list[str]:
    return []


def too_many_fail(rows: Decisions, claimed: np.ndarray, n_specimens: np.ndarray, alpha: float) -> bool:
    """Whether more of these independent rows' claims fail than alpha explains, or a few fail by far.

    Rows that share a calibration of g specimens fail at a rate that is Beta with mean alpha and weight g + 1,
    so their count is beta-binomial. A few gross failures show in Simes's test.
    """
    rows, claimed = rows.take(claimed >= 0), claimed[claimed >= 0]
    if not len(claimed):
        return False
    weight = 1 / np.sum(
        (np.bincount(claimed, minlength=len(n_specimens)) / len(claimed)) ** 2 / (n_specimens + 1)
    )
    n_failed = np.sum(~rows.conforming(alpha))
    by_chance = betabinom.sf(n_failed - 1, len(claimed), alpha * weight, (1 - alpha) * weight)
    return bool(by_chance <= alpha + 1e-9)


def reasons(
    conformity: Conformity,
    classes: np.ndarray,
    encoder: Encoder,
    rows: Whitened,
    label: np.ndarray,
    alpha: float,
) -> np.ndarray:
    """(n,) sentences on where each row departs from the class ``label``, and which classes it fits."""
    found = np.full(len(label), TOO_SPARSE, object)
    judged = np.flatnonzero(~rows.sparse)
    if not len(judged):
        return found
    rows, label, n_numeric = rows.take(judged), label[judged], encoder.n_numeric
    parts, p = deviations(conformity, rows, label), p_values(conformity, rows)
    parts, titles = encoder.in_own_columns(parts)
    parts[:, n_numeric:] = np.maximum(parts[:, n_numeric:], 0)  # name a row's own level, not those it lacks
    largest = largest_columns(parts, 0 if encoder.axis is None else len(encoder.axis), MOST_NAMED)
    names = [*titles, *(f"{one.column} (unseen value)" for one in encoder.categories)]
    n_signed = encoder.describe().embedded.start
    findings = zip(judged, label, parts, largest, p, *blends(conformity, rows, label, alpha), strict=True)
    for row, k, part, columns, fit, rival, share in findings:
        named = [
            names[j] + ("" if j >= n_signed else " (high)" if part[j] > 0 else " (low)")
            for j in columns
            if j >= 0 and abs(part[j]) >= LEAST_PART * abs(part[columns[0]])
        ]
        fitting = [str(classes[j]) for j in np.argsort(-fit, kind="stable")[:MOST_NAMED] if fit[j] > alpha]
        where = f", most in {', '.join(named)}" if named else ""
        is_between = rival >= 0 and share < 1 and fit[rival] <= alpha
        leans = (
            f" Lies {share:.0%} of the way towards {classes[rival]} or a class like it." if is_between else ""
        )
        found[row] = f"Unlike {classes[k]}{where}.{leans} Fits {', '.join(fitting) or 'no known class'}."
    return found
