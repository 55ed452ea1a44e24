"""What the audit says about each row and about the whole set."""

from typing import NamedTuple

import numpy as np

from .._result import FLAG_ABOVE


class Judged(NamedTuple):
    """Of each of some labels."""

    mislabel_proba: np.ndarray  # p(the true class is not the recorded one)
    proven: np.ndarray  # the same, counting only errors of the kinds that the evidence shows
    doubt: np.ndarray  # the log odds against the label, from evidence that never saw it
    rival: np.ndarray  # the most probable class besides the recorded one
    rival_share: np.ndarray  # p(the true class is that one | the label is wrong)
    predicted: np.ndarray  # the class that the features favour, held out from the row's specimen
    outvoted: np.ndarray  # whether the evidence, without the label, favours another class

    @classmethod
    def empty(cls, n: int) -> "Judged":
        return cls(*(np.empty(n, kind) for kind in ("f8", "f4", "f4", "i4", "f4", "i4", "?")))

    def take(self, positions: np.ndarray | slice) -> "Judged":
        return Judged(*(field[positions] for field in self))

    @property
    def flagged(self) -> np.ndarray:
        return self.mislabel_proba > FLAG_ABOVE

    @property
    def disputed(self) -> np.ndarray:
        return self.flagged | self.outvoted

    def knowing(self, truth: np.ndarray, y: np.ndarray) -> "Judged":
        """With certainty wherever ``truth`` is not -1."""
        if not (known := truth >= 0).any():
            return self
        wrong = known & (truth != y)
        return self._replace(
            mislabel_proba=np.where(known, wrong, self.mislabel_proba),
            rival=np.where(wrong, truth, self.rival),
            rival_share=np.where(wrong, 1, self.rival_share),
            outvoted=np.where(known, wrong, self.outvoted),
        )

    def suggested(self, y: np.ndarray) -> np.ndarray:
        return np.where(self.disputed, self.rival, y)

    def probable(self, y: np.ndarray) -> np.ndarray:
        return np.where(self.mislabel_proba * self.rival_share > 1 - self.mislabel_proba, self.rival, y)


class Cases(NamedTuple):
    """The specimens whose labels are judged."""

    label: np.ndarray
    group: np.ndarray
    weight: np.ndarray  # how many of the user's labelled rows each stands for

    def share(self, values: np.ndarray) -> float:
        return float(self.weight @ values / self.weight.sum())


class Findings(NamedTuple):
    rows: Judged
    noise_rate: float  # the expected share of wrong labels
    interval: tuple[float, float]  # for that share
    flip_matrix: np.ndarray  # (k, k) p(recorded = column | true = row)

    @property
    def flagged(self) -> np.ndarray:
        return self.rows.flagged

    @property
    def predicted(self) -> np.ndarray:
        return self.rows.predicted

    @property
    def noise_rate_interval(self) -> tuple[float, float]:
        return min(self.interval[0], self.noise_rate), max(self.interval[1], self.noise_rate)


def expected_flips(judged: Judged, cases: Cases, k: int) -> np.ndarray:
    """(k, k) the flip matrix of the labels at hand, with each error put down to its most probable class."""
    counts = np.diag(np.bincount(cases.label, cases.weight * (1 - judged.mislabel_proba), k) + 1e-9)
    np.add.at(counts, (judged.rival, cases.label), cases.weight * judged.mislabel_proba)
    return counts / counts.sum(axis=1, keepdims=True)
