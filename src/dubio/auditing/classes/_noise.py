"""The noise model: a label is wrong by a slip, by a pair or on a hard row. See docs/methods/audit.md."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from ._flips import Blend, typical_leads
from ._signs import ErrorOdds, Signs, read_signs

# Logistic regressions on the signs, intercepts first, as `python -m benchmarks priors` fits them.
PRIORS = {
    "slips": (-0.31, 0.28, -0.63),
    "pair": (-4.11, 1.39, 0.89, 3.46, -10.56, 0.39),
    "pair_row": (0.46,),
    "hard": (2.09, 1.57, -11.67, -0.38),
    "hard_row": (-0.46, 1.38, 1.16),
}
# A proof begins to count at the first of each pair of values, and counts fully at the second.
NATS = (3.0, 5.0)  # that a kind gains
SURE_PAIR = (0.965, 0.985)  # a pair's chance of being present, since there are many to try
APART, FEW_NEAR = (2.2, 3.0), (0.1, 0.06)  # classes that cannot overlap: their gap, and the rows between
RECOGNISED = (0.1, 0.3)  # a label's recall, below which the scores may just be blind to its class

CHANCE_SKILL = 4.0  # nats; scores that gain no more over the classes' shares may be of no use at all
USUAL_RATE = 0.05  # of wrong labels, where the scores say nothing
UNVOUCHED = 0.5  # the most that can be said against the label of a class that is too small to learn
SOFT_COUNT = 4.0  # a row on the boundary counts as half disputed, so that no small change moves the top


class ErrorKinds(NamedTuple):
    """The chance that each of n labels is wrong."""

    by_slip: np.ndarray
    by_pair: np.ndarray
    by_hard_row: np.ndarray
    proved: np.ndarray  # by a kind that the table itself shows, which hard rows never are
    wrong: np.ndarray  # by any
    unexplained: float  # the share of rows that disagree, and neither through a slip nor through a pair
    credence: (
        np.ndarray
    )  # (3,) in the fits with overlap, slips and pairs, as far as their errors are believed


def error_kinds(
    signs: Signs,
    odds: ErrorOdds,
    unexplained: float | None = None,
    priors: dict[str, tuple[float, ...]] = PRIORS,
) -> ErrorKinds:
    """A kind's chance is that the table has it, times that it struck the label if so.

    The kinds are rival accounts of one disagreement, so their chances do not add up. The share that is
    ``unexplained`` is that of these rows, unless it is given.
    """

    def logistic(name: str, *values: np.ndarray | float) -> np.ndarray:
        intercept, *slopes = priors[name]
        return expit(intercept + sum(slope * value for slope, value in zip(slopes, values, strict=True)))

    pair = odds.source, odds.y
    sure, asymmetry, gap = np.log1p(signs.sure[pair]), signs.asymmetry[pair], signs.gap[pair]
    slip_gain, pair_gain = np.log1p(signs.slip_gain), np.log1p(signs.pair_gain)
    has_slips, if_slips = logistic("slips", slip_gain, np.log(signs.near)), expit(odds.slip)
    has_pair = logistic("pair", sure, asymmetry, np.log(gap + 0.3), signs.disagreement, pair_gain)
    if_pair = expit(priors["pair_row"][0] + odds.pair)
    by_slip, by_pair = has_slips * if_slips, has_pair * if_pair

    distinct = _ramp(gap, APART) * _ramp(signs.near, FEW_NEAR)
    slips_shown = np.maximum(distinct, _ramp(signs.slip_gain, NATS))
    pair_shown = np.maximum(distinct, _ramp(signs.pair_gain, NATS) * _ramp(has_pair, SURE_PAIR))
    proved = np.maximum(slips_shown * if_slips, pair_shown * if_pair)

    if unexplained is None:
        unexplained = (odds.disagrees @ (1 - np.max([by_slip, by_pair, proved], axis=0)) + 0.5) / len(proved)
    # Overlap accounts for less of that share if few rows are near a boundary.
    has_hard = logistic("hard", np.log(unexplained / signs.near), signs.disagreement, slip_gain)
    by_hard = has_hard * logistic("hard_row", odds.overlap, signs.size[odds.y])

    most = (1 + _ramp(signs.recall[odds.y], RECOGNISED)) / 2  # only proof can flag an unrecognised class
    wrong = np.maximum(proved, most * np.max([by_slip, by_pair, by_hard], axis=0))
    has_pairs = by_pair.sum() / (if_pair.sum() + 1)
    credence = np.array([(1 - has_pairs) * (1 - has_slips), (1 - has_pairs) * has_slips, has_pairs])
    return ErrorKinds(by_slip, by_pair, by_hard, proved, wrong, unexplained, credence)


def _ramp(values: np.ndarray | float, ends: tuple[float, float]) -> np.ndarray:
    return np.clip((values - ends[0]) / (ends[1] - ends[0]), 0, 1)


class Belief(NamedTuple):
    """Of n labels."""

    y: np.ndarray
    proba: np.ndarray  # (k, n) p(true class | all the evidence so far)
    proved: np.ndarray  # p(wrong), counting only the kinds of error that the table proves it has
    possible: np.ndarray  # the same, were no disagreement due to overlap
    disputed: np.ndarray  # whether evidence that is better than chance favours another class

    def wrong(self) -> np.ndarray:
        return np.clip(1 - self.proba[self.y, np.arange(len(self.y))], 0, 1)

    def rival(self) -> np.ndarray:
        """The most probable class but the recorded one."""
        return np.where(np.arange(len(self.proba))[:, None] == self.y, -1, self.proba).argmax(axis=0)


def class_proba(y: np.ndarray, wrong: np.ndarray, rivals: np.ndarray) -> np.ndarray:
    """(k, n) in which the other classes share the chance of a wrong label, in proportion to ``rivals``."""
    own, proba = (y, np.arange(len(y))), rivals.copy()
    proba[own] = 0
    proba *= wrong / (proba.sum(axis=0) + 1e-300)
    proba[own] = 1 - wrong
    return proba


class LabelNoise(NamedTuple):
    """The noise model of one table. Classes that are too small to learn take no part in it."""

    learnt: np.ndarray  # (k,) bool
    blend: Blend  # of all k classes, for rows whose label is not known
    signs: Signs | None = None  # None if fewer than two classes were learnt, or the scores say nothing
    unexplained: float = 0.0

    def belief(self, terms: np.ndarray, y: np.ndarray) -> tuple[Belief, np.ndarray]:
        """And (k, n) the classes' probabilities by the terms alone."""
        features = self.blend.proba(terms)
        skilled = 0.0 if self.signs is None else expit(self.signs.skill - CHANCE_SKILL)
        # Of a class that was not learnt, it can only be said that a row looks like another.
        disputed = ~self.learnt[y] & (features.argmax(axis=0) != y) & terms.any()
        wrong = np.where(disputed, UNVOUCHED, USUAL_RATE if len(features) > 1 else 0)
        proved, possible = np.zeros(len(y)), np.where(disputed, 1.0, skilled < 0.5)
        rivals = class_proba(y, np.full(len(y), 1e-6), features)  # no class is ruled out
        if self.signs is not None and self.learnt[y].any():
            rows, terms, codes = _of_learnt(self.learnt, terms, y)
            odds = self.signs.odds(terms, codes)
            kinds = error_kinds(self.signs, odds, self.unexplained)
            sources = odds.rivals * (kinds.by_slip + kinds.by_hard_row + 1e-12)
            sources[odds.source, np.arange(len(rows))] += kinds.by_pair
            rivals[np.ix_(self.learnt, rows)] += sources / sources.sum(axis=0)
            wrong[rows] += skilled * (kinds.wrong + 1e-12 - wrong[rows])
            proved[rows] = skilled * kinds.proved
            against = np.maximum(odds.overlap, logit(np.clip(kinds.wrong, 1e-12, 1 - 1e-9)))
            possible[rows] = np.maximum(possible[rows], expit(SOFT_COUNT * against))
            disputed[rows] = ((against > 0) | odds.disagrees) & (skilled >= 0.5)
        return Belief(y, class_proba(y, wrong, rivals), proved, possible, disputed), features


def fit_label_noise(
    terms: np.ndarray,
    y: np.ndarray,
    groups: np.ndarray,
    learnt: np.ndarray,
    variety: float,
    n_jobs: int | None = 1,
) -> LabelNoise:
    """From (members, k, n) held-out terms. Labels in one of the ``groups`` may err together."""
    bias = np.zeros(len(learnt))
    if len(np.unique(y[learnt[y]])) < 2 or not terms.any():
        return LabelNoise(learnt, Blend(1 / typical_leads(terms), bias))
    rows, terms, y = _of_learnt(learnt, terms, y)
    signs = read_signs(terms, y, groups[rows], variety, n_jobs)
    kinds = error_kinds(signs, signs.odds(terms, y))
    blends = signs.overlap.blend, signs.slips.blend, signs.pairs.blend
    weights = kinds.credence @ [blend.weights for blend in blends]
    bias[learnt] = kinds.credence @ [blend.bias for blend in blends]
    return LabelNoise(learnt, Blend(weights, bias), signs, kinds.unexplained)


def _of_learnt(
    learnt: np.ndarray, terms: np.ndarray, y: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The rows of the learnt classes, with their terms and labels among just those classes."""
    classes, rows = np.flatnonzero(learnt), np.flatnonzero(learnt[y])
    if not learnt.all():
        terms = terms.take(classes, axis=1).take(rows, axis=2)
    return rows, terms, np.searchsorted(classes, y[rows])
