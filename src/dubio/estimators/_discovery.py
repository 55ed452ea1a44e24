"""What ``discover`` returns."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, TypeAlias

import numpy as np
import polars as pl

from ._specimens import judge_specimens

Verdict: TypeAlias = Literal[
    "shifted", "new_classes", "false_claims", "strays_only", "cannot_tell", "nothing_new"
]
BANDS_PER_SPECTRUM = 50
N_TYPICAL = 5


@dataclass(frozen=True)
class NewClass:
    """A group of rows that no known class accounts for."""

    name: str
    size: int
    evidence: float  # log Bayes factor, in nats, for the class against its absence
    nearest_known: Any
    features: dict[str, float]  # most telling first: distance from nearest_known, in its standard deviations
    typical_rows: tuple[int, ...]  # positions in the batch, counted from 0, most typical first
    words: tuple[str, ...] = ()  # with text: those that set its texts apart, most telling first
    typical_texts: tuple[str, ...] = ()  # with text: the start of each typical row's


@dataclass(frozen=True, eq=False)
class Discovery:
    """What a batch holds, row by row and as a whole.

    Attributes
    ----------
    labels : (n,) strings
        The known class, ``new-1``, ``new-2``, … (largest first), or ``stray``. A generated name
        that a user's class already has gains a leading underscore.
    is_novel, novelty_proba : (n,)
        Whether, and how probably, the row is of no known class.
    nearest_known, known_proba : (n,)
        The most probable known class, in the labels' own type, and its probability among the
        known ones.
    new_classes : tuple of NewClass
    verdict : str
        The first that applies of "shifted", "new_classes", "false_claims", "strays_only", "cannot_tell"
        (a claim could not be tested, or the sampler has not converged) and "nothing_new".
    notes : tuple of str
    draws : dict of (chains, draws) arrays, or None
        From the Gibbs sampler only.
    p_value : (n,) or None
        Against the claimed class, or else the nearest known one. NaN for a row with too few
        measurements. `BrandClassifier` gives none.
    conforms : (n,) masked booleans, or None without claims
        Whether the row is of a known class, with that p-value above ``alpha``. Masked where the claim
        is blank or no known class.
    groups : polars frame, or None without groups
        One verdict for each specimen: the columns of groups.csv.
    """

    labels: np.ndarray = field(repr=False)
    is_novel: np.ndarray = field(repr=False)
    novelty_proba: np.ndarray = field(repr=False)
    nearest_known: np.ndarray = field(repr=False)
    known_proba: np.ndarray = field(repr=False)
    verdict: Verdict
    new_classes: tuple[NewClass, ...]
    notes: tuple[str, ...] = ()
    draws: dict[str, np.ndarray] | None = field(default=None, repr=False)
    p_value: np.ndarray | None = field(default=None, repr=False)
    conforms: np.ndarray | None = field(default=None, repr=False)
    _frame: Callable[[], pl.DataFrame] = field(default=pl.DataFrame, repr=False)
    _undo_shift: Callable[[np.ndarray], np.ndarray] | None = field(default=None, repr=False)

    @cached_property
    def groups(self) -> pl.DataFrame | None:
        """One verdict for each specimen, if the batch had groups."""
        rows = self.to_frame()
        return judge_specimens(rows.lazy()) if "group" in rows.columns else None

    @property
    def n_new_classes(self) -> int:
        """How many new classes the evidence supports, strays apart."""
        return len(self.new_classes)

    def to_frame(self) -> pl.DataFrame:
        """One row per row of the batch: the columns of rows.csv that do not come from a file."""
        return self._frame()


def unused_name(name: str, classes: Iterable[object]) -> str:
    """A generated name, with leading underscores until no known class has it."""
    taken = set(map(str, classes))
    while name in taken:
        name = "_" + name
    return name


def telling_features(
    names: Sequence[str], gaps: np.ndarray, n_spectral: int = 0, most: int = 5
) -> dict[str, float]:
    """The largest of the (p,) ``gaps``, for `NewClass.features`.

    The first ``n_spectral`` features are points of a spectrum, of which each band is named once.
    """
    largest = largest_columns(gaps[None], n_spectral, most)[0]
    return {names[column]: float(gaps[column]) for column in largest[largest >= 0]}


def largest_columns(gaps: np.ndarray, n_spectral: int, most: int) -> np.ndarray:
    """(n, most) where each row of ``gaps`` is largest, a band counting once; -1 when only zeros are left."""
    size, band, columns = np.abs(gaps), n_spectral // BANDS_PER_SPECTRUM, np.arange(gaps.shape[1])
    largest = np.empty((len(gaps), most), np.intp)
    for rank in range(most):
        best = size.argmax(axis=1)[:, None]
        largest[:, rank] = np.where(size.any(axis=1), best[:, 0], -1)
        size[np.abs(columns - best) <= band * (np.maximum(columns, best) < n_spectral)] = 0
    return largest
