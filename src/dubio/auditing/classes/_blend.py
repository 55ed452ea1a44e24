"""The members' scores, blended into probabilities of the true class.

Scores and probabilities have classes before rows, (k, n), which makes sums over a few classes fast.
"""

from typing import NamedTuple

import numpy as np

FLOOR = 0.1  # added to a class share before its log is taken, since shares near zero are mostly noise
LOWEST_LOGIT = -200.0  # below the best class; keeps every likelihood positive


class Scores(NamedTuple):
    """What the members say about n rows."""

    logits: np.ndarray  # (a, k, n) log odds of the classes, up to a factor
    shares: np.ndarray  # (b, k, n) estimates of p(recorded label | x)

    def take(self, rows: np.ndarray | slice) -> "Scores":
        return Scores(self.logits[..., rows], self.shares[..., rows])

    def with_shares(self, shares: np.ndarray) -> "Scores":
        """With one more member, whose class shares are (n, k)."""
        return Scores(self.logits, np.concatenate([self.shares, shares.T[None]]))


class Blend(NamedTuple):
    """p(true class | x) = softmax(weights · terms + bias)."""

    weights: np.ndarray  # (a + b,) none negative
    bias: np.ndarray  # (k,)


def blend_terms(scores: Scores) -> np.ndarray:
    """(a + b, k, n) the logits, then the logs of the shares."""
    terms = np.concatenate([scores.logits, np.log(np.maximum(scores.shares, 0) + FLOOR)])
    return np.ascontiguousarray(terms, np.float64)


def typical_leads(terms: np.ndarray) -> np.ndarray:
    """(a + b,) by how much each member's best class leads its second: the unit of its weight."""
    top = np.sort(terms[..., :: 1 + terms.shape[2] // 2000], axis=1)[:, -2:]
    return np.maximum(np.mean(top[:, -1] - top[:, 0], axis=1), 0.01)


def blend_proba(blend: Blend, terms: np.ndarray) -> np.ndarray:
    """(k, n) p(true class | x)."""
    values = (blend.weights @ terms.reshape(len(terms), -1)).reshape(terms.shape[1:])
    values += blend.bias[:, None]
    values -= values.max(axis=0)
    np.exp(np.maximum(values, LOWEST_LOGIT, out=values), out=values)
    values /= values.sum(axis=0)
    return values
