"""What ``discover`` returns."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias

import numpy as np
import polars as pl

Verdict: TypeAlias = Literal["nothing_new", "strays_only", "new_classes", "shifted"]
BANDS_PER_SPECTRUM = 50


@dataclass(frozen=True)
class NewClass:
    """A group of rows that no known class accounts for."""

    name: str
    size: int
    evidence: float  # log Bayes factor, in nats, for the class against its absence
    nearest_known: Any
    features: dict[str, float]  # most telling first: distance from nearest_known, in its standard deviations
    typical_rows: tuple[int, ...]  # positions in the batch, counted from 0, most typical first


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
    verdict : "nothing_new", "strays_only", "new_classes" or "shifted"
    notes : tuple of str
    draws : dict of (chains, draws) arrays, or None
        From the Gibbs sampler only.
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

    @property
    def n_new_classes(self) -> int:
        """How many new classes the evidence supports, strays apart."""
        return len(self.new_classes)

    def to_frame(self) -> pl.DataFrame:
        """One row per row of the batch: the columns of rows.csv that do not come from a file."""
        is_new = np.isin(self.labels, [new.name for new in self.new_classes])
        return pl.DataFrame(
            {
                "row": np.arange(1, len(self.labels) + 1),
                "label": self.labels.tolist(),
                "nearest_known": self.nearest_known.tolist(),
                "known_proba": self.known_proba,
                "novelty_proba": self.novelty_proba,
                "status": pl.Series(["known", "stray", "new"]).gather(self.is_novel.astype(int) + is_new),
            }
        )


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
    size, band = np.abs(gaps), n_spectral // BANDS_PER_SPECTRUM
    features: dict[str, float] = {}
    while len(features) < most and size.max() > 0:
        best = int(size.argmax())
        features[names[best]] = float(gaps[best])
        size[best] = 0
        size[max(best - band, 0) : min(best + band + 1, n_spectral) if best < n_spectral else 0] = 0
    return features
