"""What the annotators and the user's own model said of a row, in words."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .._wording import count, probability
from ..auditing.classes._votes import Votes
from ._text import shown

MOST_CLASSES, MOST_NAMES = 4, 5  # in one sentence


@dataclass(frozen=True, eq=False)
class Opinions:
    """Rows are positions in the whole table, and classes are positions in the audit's."""

    votes: Votes | None = None
    annotators: np.ndarray | None = None  # their names
    pred_probs: np.ndarray | None = None

    def sentences(self, row: int, label: int, classes: Sequence[str]) -> list[str]:
        """``label`` is -1 for a blank."""
        said = []
        if self.votes is not None:
            said += self._on_votes(row, classes)
        if self.pred_probs is not None:
            proba = self.pred_probs[row]
            for k in dict.fromkeys(k for k in (int(proba.argmax()), label) if k >= 0):
                said.append(f"Your model gives “{shown(classes[k])}” {probability(proba[k])}.")
        return said

    @cached_property
    def _by_row(self) -> tuple[np.ndarray, np.ndarray]:
        assert self.votes is not None
        order = np.argsort(self.votes.row, kind="stable")
        return order, self.votes.row[order]

    def _on_votes(self, row: int, classes: Sequence[str]) -> list[str]:
        assert self.votes is not None and self.annotators is not None
        (order, rows), voters = self._by_row, defaultdict(list)
        for vote in order[slice(*rows.searchsorted(np.array([row, row + 1], rows.dtype)))]:
            voters[self.votes.label[vote]].append(shown(self.annotators[self.votes.annotator[vote]], 40))
        said = [
            f"{count(len(names), 'vote')} for “{shown(classes[k])}”"
            + (f" ({', '.join(names)})." if len(names) <= MOST_NAMES else ".")
            for k, names in sorted(voters.items(), key=lambda item: -len(item[1]))
        ]
        if len(said) > MOST_CLASSES:
            said[MOST_CLASSES - 1 :] = [f"{len(said) - MOST_CLASSES + 1} other classes had votes too."]
        return said or ["It has no votes."]
