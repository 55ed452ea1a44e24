"""The flip model for tags: with probability ε a row has lost a tag, gained one, or had one replaced."""

from typing import NamedTuple

import numpy as np

from ...stats._groups import indicator
from .._target import Cases
from ._conditionals import Conditionals, Sets, count_sets, fit_conditionals, terms_of

USUAL_RATE, MOST_RATE = 0.08, 0.4
PRIOR_ROWS = 100  # how many rows the prior on ε is worth
WARY_RATE = 0.1  # the least ε by which rows are weighted, or the conditionals would learn the errors too
ROUNDS = 1, 1, 3  # the folds of each; those before the last only weight the rows
RATE_STEPS = 20
SUREST = 20.0  # log odds


def ratios_of(
    conditionals: Conditionals, sets: Sets, scores: np.ndarray, y: np.ndarray, own: np.ndarray
) -> np.ndarray:
    """(4, n, t) p(true set | x) p(recorded | true set, kind of error) / p(recorded | x), for nearby sets.

    In turn the true set has this tag too; lacks it; has it in place of any other; has any other in its place.
    """

    def odds(rows: np.ndarray | slice, tags: np.ndarray) -> np.ndarray:
        """Of each tag being other than it is."""
        logits = conditionals.logits(terms_of(scores[rows], tags, sets, own[rows]))
        return np.exp(np.clip(np.where(tags, -logits, logits), -SUREST, SUREST), dtype=np.float64)

    flips, size, appeal = odds(slice(None), y), y.sum(axis=1, keepdims=True), _appeal(sets)
    unused = np.maximum(1 - y @ appeal, 0)[:, None] + appeal  # that of all the tags that the true set lacks
    lost, gained = flips * (1 - y) / (size + 1), flips * y * appeal / unused
    row, tag = np.nonzero(y)
    without = y[row]
    without[np.arange(len(row)), tag] = 0
    chosen = appeal[tag, None] / np.maximum(unused[row, tag, None] - appeal, appeal[tag, None]) / size[row]
    moves = flips[row, tag, None] * odds(row, without) * (1 - y[row]) * chosen
    moved_to = np.zeros(y.shape)
    moved_to[row, tag] = moves.sum(axis=1)
    return np.array([lost, gained, indicator(row, len(y)) @ moves, moved_to])


def _appeal(sets: Sets) -> np.ndarray:
    """(t,) the chance that each tag is the one given wrongly: half by its use, and half evenly."""
    return (sets.shares / (sets.shares.sum() or 1) + 1 / len(sets.shares)) / 2


def _fold_of(linked: np.ndarray, n_folds: int) -> np.ndarray:
    """By multiples of the golden ratio, which no regular run of replicates or tags keeps step with."""
    return (linked * (5**0.5 - 1) / 2 % 1 * n_folds).astype(int)


class TagModel(NamedTuple):
    sets: Sets
    folds: tuple[Conditionals, ...]  # each fitted without the linked sets that it judges
    rates: np.ndarray  # (3,) the shares of rows that lose, gain and move a tag, which add up to ε

    def ratios(self, scores: np.ndarray, cases: Cases) -> np.ndarray:
        """As `ratios_of`."""
        y, found, own = cases.y, np.empty((4, *cases.y.shape)), self.sets.key(cases.truth)
        for fold, conditionals in enumerate(self.folds):
            rows = _fold_of(cases.linked, len(self.folds)) == fold
            found[:, rows] = ratios_of(conditionals, self.sets, scores[rows], y[rows], own[rows])
        return found

    def explain(self, scores: np.ndarray, cases: Cases) -> tuple[np.ndarray, np.ndarray]:
        """Each row's likelihood ratio of being wrong, and (n, t) the chance that a tag is then at fault."""
        ratios = self.ratios(scores, cases) * self.rates[[0, 1, 2, 2], None, None] / self.rates.sum()
        ratio = ratios[:3].sum(axis=(0, 2))
        return ratio, ratios.sum(axis=0) / ratio[:, None]


def fit_model(scores: np.ndarray, cases: Cases, rng: np.random.Generator) -> tuple[TagModel, np.ndarray]:
    """By EM. The conditionals learn from each row as far as it is right, and from what re-checks gave.

    Also each recorded set's likelihood ratio of being wrong.
    """
    y, checked, sets = cases.truth, cases.checked, count_sets(cases.truth, cases.linked, rng)
    terms, known = terms_of(scores, y, sets, sets.key(y)), _kind_of(cases.y[checked], y[checked])
    weights, rates, start = np.ones(len(y)), np.full(3, USUAL_RATE / 3), None
    for n_folds in ROUNDS:
        seen = [(_fold_of(cases.linked, n_folds) != fold) | (n_folds == 1) for fold in range(n_folds)]
        allowed = WARY_RATE if start is None else 0  # later the weights allow for the errors
        folds = tuple(
            fit_conditionals(terms.take(rows), y[rows], weights[rows], start, allowed) for rows in seen
        )
        start, ratios = folds[0], TagModel(sets, folds, rates).ratios(scores, cases)[:3].sum(axis=2).T
        for _ in range(RATE_STEPS):
            blame = ratios * rates / (1 - rates.sum() + ratios @ rates)[:, None]
            blame[checked] = known
            rates = (blame.sum(axis=0) + PRIOR_ROWS * USUAL_RATE / 3) / (len(y) + PRIOR_ROWS)
            rates *= min(1, MOST_RATE / rates.sum())
        wary = rates * max(1, WARY_RATE / rates.sum())
        weights = np.where(checked, 1, 1 / (1 + ratios @ wary / (1 - wary.sum())))
    return TagModel(sets, folds, rates), ratios @ rates / rates.sum()


def _kind_of(y: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """(n, 3) indicators of having lost tags, gained them, and both."""
    lost, gained = (truth > y).any(axis=1), (truth < y).any(axis=1)
    return np.column_stack([lost & ~gained, gained & ~lost, lost & gained])
