"""The flip model for tags: with probability ε a row has lost a tag, gained one, or had one put for another."""

from typing import NamedTuple

import numpy as np

from ...stats._groups import indicator
from .._target import Cases
from ._conditionals import Conditionals, Sets, count_sets, fit_conditionals, terms_of

USUAL_RATE, MOST_RATE = 0.08, 0.4
PRIOR_ROWS = 100  # how many rows the prior on ε is worth
WARY_RATE = 0.1  # the least ε by which rows are weighted, or the conditionals would learn the errors too
N_ROUNDS, RATE_STEPS = 3, 20
SUREST = 20.0  # log odds


class Ratios(NamedTuple):
    """p(true set | x) p(recorded | true set, that kind of error) / p(recorded | x), for each nearby true set."""

    lost: np.ndarray  # (n, t) it has this tag too
    gained: np.ndarray  # (n, t) it lacks this tag
    moved_from: np.ndarray  # (n, t) it has this tag, in place of any other
    moved_to: np.ndarray  # (n, t) it has any other in place of this tag

    def kinds(self) -> np.ndarray:
        """(n, 3)"""
        return np.column_stack([part.sum(axis=1) for part in self[:3]])


class TagModel(NamedTuple):
    sets: Sets
    conditionals: Conditionals
    appeal: np.ndarray  # (t,) how likely each tag is to be the one that is given wrongly
    rates: np.ndarray  # (3,) the shares of rows that lose, gain and move a tag, which add up to ε

    def odds(self, scores: np.ndarray, y: np.ndarray, own: np.ndarray) -> np.ndarray:
        """(n, t) of each tag being other than in ``y``."""
        logits = self.conditionals.logits(terms_of(scores, y, self.sets, own))
        return np.exp(np.clip(np.where(y, -logits, logits), -SUREST, SUREST), dtype=np.float64)

    def ratios(self, scores: np.ndarray, y: np.ndarray, own: np.ndarray) -> Ratios:
        odds, size = self.odds(scores, y, own), y.sum(axis=1, keepdims=True)
        unused = (1 - y @ self.appeal)[:, None] + self.appeal  # of the tags that the true set lacks
        lost, gained = odds * (1 - y) / (size + 1), odds * y * self.appeal / np.maximum(unused, self.appeal)
        row, tag = np.nonzero(y)
        without = y[row]
        without[np.arange(len(row)), tag] = 0
        moves = self.odds(scores[row], without, own[row]) * (1 - y[row]) * (gained / np.maximum(size, 1))[row, tag, None]
        moved_to = np.zeros(y.shape)
        moved_to[row, tag] = moves.sum(axis=1)
        return Ratios(lost, gained, indicator(row, len(y)) @ moves, moved_to)

    def explain(self, scores: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each row's likelihood ratio of being wrong, and (n, t) the chance that each tag is then at fault."""
        ratios, kinds = self.ratios(scores, y, self.sets.key(y)), self.rates / self.rates.sum()
        ratio = ratios.kinds() @ kinds
        return ratio, np.tensordot(kinds[[0, 1, 2, 2]], ratios, 1) / ratio[:, None]

    def plant(self, y: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """The same rows, each with an error of the model's own where that kind can be made."""
        kind, rows, planted = rng.choice(3, len(y), p=self.rates / self.rates.sum()), np.arange(len(y)), y.copy()
        lost = np.argmax(y * rng.random(y.shape), axis=1)
        gained = np.argmax((1 - y) * self.appeal / rng.exponential(size=y.shape), axis=1)
        planted[rows[kind != 1], lost[kind != 1]] = 0
        planted[rows[kind != 0], gained[kind != 0]] = 1
        return planted


def fit_model(scores: np.ndarray, cases: Cases, rng: np.random.Generator) -> TagModel:
    """By EM. The conditionals learn from each row as far as it is right, and from what re-checks gave."""
    y, checked, sets = cases.truth, cases.checked, count_sets(cases.truth, cases.linked, rng)
    own, uses = sets.key(y), y.sum(axis=0) + 1
    terms, appeal = terms_of(scores, y, sets, own), (uses / uses.sum() + 1 / len(uses)) / 2
    known = _kind_of(cases.y[checked], y[checked])
    weights, conditionals, rates = np.ones(len(y)), None, np.full(3, USUAL_RATE / 3)
    for _ in range(N_ROUNDS):
        conditionals = fit_conditionals(terms, y, weights, conditionals)
        ratios = TagModel(sets, conditionals, appeal, rates).ratios(scores, y, own).kinds()
        for _ in range(RATE_STEPS):
            blame = ratios * rates / (1 - rates.sum() + ratios @ rates)[:, None]
            blame[checked] = known
            rates = (blame.sum(axis=0) + PRIOR_ROWS * USUAL_RATE / 3) / (len(y) + PRIOR_ROWS)
            rates *= min(1, MOST_RATE / rates.sum())
        wary = rates * max(1, WARY_RATE / rates.sum())
        weights = np.where(checked, 1, 1 / (1 + ratios @ wary / (1 - wary.sum())))
    assert conditionals is not None
    return TagModel(sets, conditionals, appeal, rates)


def _kind_of(y: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """(n, 3) indicators of having lost tags, gained them, and both."""
    lost, gained = (truth > y).any(axis=1), (truth < y).any(axis=1)
    return np.column_stack([lost & ~gained, gained & ~lost, lost & gained])
