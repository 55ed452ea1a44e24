"""A set of tags, as a target of the audit. Labels are (n, t) indicators, and scores each tag's chance.

In the flip model for tags, with probability ε a row has lost a tag, gained one, or had one replaced.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import log_expit, logit, softmax

from ..._runtime import Advance, no_progress
from ...stats._groups import indicator, unequal_rows, where_rows
from .._rate import jeffreys_limit, proved_share, sampling_key
from .._regressors import Regressors, design_of, fit_blend, fit_regressors
from .._target import Cases, Fitted, Judged
from ._conditionals import Conditionals, fit_conditionals

ENGINE = "tags-3"  # change it whenever a saved `TagPredictor` should be fitted again
MOST_CELLS, SAMPLED = 10**6, (2000, 20_000)  # rows × tags that the noise model is fitted to; and the rows
USUAL_RATE, MOST_RATE = 0.08, 0.4
PRIOR_ROWS = 100  # how many rows the prior on ε is worth
FIRST_RATE = 0.2  # that the first round allows for. With less, the conditionals would learn the errors too
N_ROUNDS, RATE_STEPS = 2, 20
SHIFTS, SHIFT_SCALE = np.linspace(-10, 10, 201), 0.3  # of all log odds, by re-checks; and its Cauchy prior
LEAST_PROBA = 1e-4


@dataclass(frozen=True)
class TagTarget:
    n_jobs: int | None = None
    advance: Advance = no_progress
    n_tags: int = 1

    def fit_members(
        self, X: np.ndarray, rows: Cases, rng: np.random.Generator, like: "TagPredictor | None" = None
    ) -> tuple["TagPredictor", np.ndarray]:
        """All tags share each member's kernel or trees, so another tag costs only another right-hand side."""
        y, design = rows.truth.astype(np.float64), design_of(X, rows.linked, rng)
        regressors, held_out = fit_regressors(design, y, np.ones(len(y)), rng, self.n_jobs)
        self.advance(1)
        shares, some = y.mean(axis=0), slice(None, None, 1 + y.size // MOST_CELLS)
        members = (held_out[some] - shares).mT.reshape(-1, held_out.shape[1])
        aims = (y[some] - shares).ravel()
        blend = fit_blend(members, aims, np.ones(len(aims))).coefficients
        predictor = TagPredictor(regressors, shares, blend, _always_tagged(y))
        return predictor, predictor.blended(held_out)

    def n_sampled(self) -> int:
        return int(np.clip(MOST_CELLS // self.n_tags, *SAMPLED))

    def fit_noise(self, scores: np.ndarray, cases: Cases, rng: np.random.Generator) -> "TagNoise":
        """By EM. The conditionals learn from each row as far as it is right, and from what re-checks gave."""
        y, truth, checked = cases.y, cases.truth, cases.checked
        lost, gained = (truth > y).any(axis=1), (truth < y).any(axis=1)
        seen = np.column_stack([lost & ~gained, gained & ~lost, lost & gained])[checked]
        weights, rates = np.ones(len(y), np.float32), np.full(3, FIRST_RATE / 3)
        for _ in range(N_ROUNDS):
            conditionals = fit_conditionals(scores, cases._replace(y=truth), weights, float(rates.sum()), rng)
            ratios = ratios_of(y, *conditionals.odds(scores, cases), conditionals.context.shares)
            ratios = ratios[:3].sum(axis=2).T
            for _ in range(RATE_STEPS):
                blame = ratios * rates / (1 - rates.sum() + ratios @ rates)[:, None]
                blame[checked] = seen
                rates = (blame.sum(axis=0) + PRIOR_ROWS * USUAL_RATE / 3) / (len(y) + PRIOR_ROWS)
                rates *= min(1, MOST_RATE / rates.sum())
            weights[~checked] = 1 - blame[~checked].sum(axis=1)
        log_ratio = np.log(ratios @ rates / rates.sum())
        shift = _shift(logit(rates.sum()) + log_ratio[checked], seen.any(axis=1))
        proved = proved_share(log_ratio[cases.weight > 0])
        return TagNoise(conditionals, rates, shift, _always_tagged(truth), proved)

    def predictor(self, fitted: Fitted, noise: "TagNoise") -> "TagPredictor":
        return fitted.members


class TagPredictor(NamedTuple):
    regressors: Regressors
    shares: np.ndarray  # (t,) of the rows that have each tag
    blend: np.ndarray  # (members,) weights of their departures from those shares, the same for every tag
    always_tagged: bool  # whether nearly every row has a tag

    def blended(self, members: np.ndarray) -> np.ndarray:
        return (self.shares + self.blend @ (members - self.shares)).astype(np.float32)

    def scores(self, X: np.ndarray) -> np.ndarray:
        return self.blended(self.regressors.predict(X))

    def proba(self, X: np.ndarray) -> np.ndarray:
        return _as_proba(self.scores(X))


class TagNoise(NamedTuple):
    conditionals: Conditionals
    rates: np.ndarray  # (3,) the shares of rows that lose, gain and move a tag, which add up to ε
    shift: float  # in the log odds of every error, which the re-checks call for
    always_tagged: bool
    proved: float

    def judge(self, scores: np.ndarray, cases: Cases) -> tuple[Judged, np.ndarray]:
        y, checked, rate = cases.y, cases.checked, self.rates.sum()
        odds = ratios_of(y, *self.conditionals.odds(scores, cases), self.conditionals.context.shares)
        odds *= self.rates[[0, 1, 2, 2], None, None] / (1 - rate)
        wrong = odds[:3].sum(axis=(0, 2))
        at_fault = odds.sum(axis=0) / wrong[:, None]  # the chance of each tag, if the row is wrong
        proba = np.where(checked, unequal_rows(y, cases.truth), wrong / (wrong + np.exp(-self.shift)))
        suggested = y ^ likeliest(at_fault, always_tagged=True)
        if self.always_tagged:
            suggested = where_rows(suggested.any(axis=1), suggested, likeliest(at_fault * (1 - y), True))
        tag_proba = where_rows(cases.weight > 0, np.abs(y - proba[:, None] * at_fault), _as_proba(scores))
        extra = {
            "tag_proba": where_rows(checked, cases.truth, tag_proba).astype(np.float32),
            "sampling_key": sampling_key(wrong / (wrong + 1)),
        }
        probable, predicted = where_rows(proba > 0.5, suggested, y), likeliest(scores, self.always_tagged)
        weight = cases.weight.astype(np.float64)
        sums = np.array([weight.sum(), weight @ weight, weight @ unequal_rows(predicted, y)])
        return Judged(proba, wrong > rate / (1 - rate), suggested, probable, predicted, extra), sums

    def bounds(self, sums: np.ndarray) -> tuple[float, float]:
        """People's errors look like rows that are hard to tag, so any that the features miss may be one."""
        rows, squares, missed = sums
        return self.proved, max(self.proved, float(jeffreys_limit(missed / rows, rows**2 / squares, 0.95)))


def ratios_of(y: np.ndarray, flips: np.ndarray, moves: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """(4, n, t) p(true set | x) p(recorded | true set, kind of error) / p(recorded | x), for nearby sets.

    In turn the true set has this tag too; lacks it; has it in place of any other; has any other in its place.
    The tag that is given wrongly is drawn half by the tags' ``shares``, and half evenly.
    """
    size, appeal = y.sum(axis=1, keepdims=True), (shares / (shares.sum() or 1) + 1 / len(shares)) / 2
    unused = np.maximum(1 - y @ appeal, 0)[:, None] + appeal  # that of all the tags that the true set lacks
    lost, gained = flips * (1 - y) / (size + 1), flips * y * appeal / unused
    row, tag = np.nonzero(y)
    chosen = appeal[tag, None] / np.maximum(unused[row, tag, None] - appeal, appeal[tag, None]) / size[row]
    moves = moves * (1 - y[row]) * chosen
    moved_to = np.zeros(y.shape)
    moved_to[row, tag] = moves.sum(axis=1)
    return np.array([lost, gained, indicator(row, len(y)) @ moves, moved_to])


def _shift(log_odds: np.ndarray, wrong: np.ndarray) -> float:
    """Its posterior mean, from the re-checked rows. Only they can show errors that are plausible tags."""
    if wrong.all():  # corrections alone were chosen by their outcome
        return 0.0
    log_likelihood = log_expit(np.where(wrong, 1, -1) * (log_odds + SHIFTS[:, None])).sum(axis=1)
    return float(SHIFTS @ softmax(log_likelihood - np.log1p((SHIFTS / SHIFT_SCALE) ** 2)))


def _as_proba(scores: np.ndarray) -> np.ndarray:
    return np.clip(scores, LEAST_PROBA, 1 - LEAST_PROBA, dtype=np.float64)


def likeliest(proba: np.ndarray, always_tagged: bool) -> np.ndarray:
    """(n, t) the tags that are more likely than not, or else the best one if a row must have some."""
    chosen = (proba > 0.5).astype(np.int8)
    chosen[np.arange(len(proba)), proba.argmax(axis=1)] |= always_tagged
    return chosen


def _always_tagged(y: np.ndarray) -> bool:
    return bool(y.any(axis=1).mean() > 0.95)
