"""The flip model for a number: p(z | x) = (1 - ε) t((z - μ(x)) / s(x)) / s(x) + ε g(z).

μ blends the members' held-out predictions, s is log-linear in a few terms, and g is the values at large.
Scores have a column for each member and then one for the row's remoteness, all on the link's scale.
"""

from typing import NamedTuple

import numpy as np
from scipy.optimize import nnls
from scipy.special import betaln, expit, logit

from .._regressors import Ridge
from ._link import Link

DEGREES = np.array([2.0, 3, 4, 6, 10])  # of freedom, that the residual may have
USUAL_DEGREES = 4.0
SCALE_PENALTY = 30.0  # the precision of the prior on each slope of log s
LEAST_SCALE = 1e-3  # of the values' standard deviation
MOST_RATE = 0.4
MOST_TIED = 0.1  # the share of the rows that one value counts for at most, or s would shrink onto it
LEAST_EXPLAINED = 0.05  # of the variance; under this, the features cannot tell a rare value from a wrong one
N_STEPS = 15


def log_t(residual: np.ndarray, scale: np.ndarray | float, degrees: np.ndarray | float) -> np.ndarray:
    """The log density of Student's t."""
    constant = betaln(degrees / 2, 0.5) + np.log(scale * np.sqrt(degrees))
    return -(degrees + 1) * np.log(np.hypot(1, residual / scale / np.sqrt(degrees))) - constant


class ValueModel(NamedTuple):
    link: Link
    blend: Ridge  # no weight is negative
    terms_centre: np.ndarray  # (3,) these two standardise the terms of log s
    terms_spread: np.ndarray
    slopes: np.ndarray  # (4,) of log s, its intercept first
    step: float  # to which the values are rounded
    degrees: float
    rate: float  # ε
    centre: float  # of g
    spread: float

    def mean(self, scores: np.ndarray) -> np.ndarray:
        return self.link.clip(self.blend.predict(scores[:, :-1]))

    def terms(self, scores: np.ndarray) -> np.ndarray:
        """(n, 3) the prediction, how much the members disagree, and the remoteness."""
        return np.column_stack([self.mean(scores), np.log(scores[:, :-1].std(axis=1) + 0.01), scores[:, -1]])

    def scale_design(self, scores: np.ndarray) -> np.ndarray:
        standard = np.clip((self.terms(scores) - self.terms_centre) / self.terms_spread, -3, 3)
        return np.column_stack([np.ones(len(scores)), standard])

    def scale(self, scores: np.ndarray) -> np.ndarray:
        rounding = self.step * self.link.slope(self.link.invert(self.mean(scores))) / np.sqrt(12)
        return np.maximum(np.exp(self.scale_design(scores) @ self.slopes), np.maximum(rounding, LEAST_SCALE))

    def log_wrong(self, z: np.ndarray) -> np.ndarray:
        """log g: mostly another sample's value, and otherwise anything."""
        usual, wild = log_t(z - self.centre, self.spread, 8), log_t(z - self.centre, 3 * self.spread, 1)
        return np.logaddexp(np.log(0.9) + usual, np.log(0.1) + wild)

    def log_likelihood(self, z: np.ndarray, log_right: np.ndarray) -> np.ndarray:
        return np.logaddexp(np.log1p(-self.rate) + log_right, np.log(self.rate) + self.log_wrong(z))

    def log_right(self, scores: np.ndarray, z: np.ndarray) -> np.ndarray:
        return log_t(z - self.mean(scores), self.scale(scores), self.degrees)

    def proba(self, scores: np.ndarray, z: np.ndarray) -> np.ndarray:
        return expit(logit(self.rate) + self.log_wrong(z) - self.log_right(scores, z))

    def weights(self, scores: np.ndarray, z: np.ndarray) -> np.ndarray:
        """Of each row in a least-squares fit: the chance that it is right, times its latent precision."""
        standard = (z - self.mean(scores)) / self.scale(scores)
        precision = (self.degrees + 1) / np.hypot(np.sqrt(self.degrees), standard) ** 2
        return np.maximum((1 - self.proba(scores, z)) * precision, 1e-6)


def fit_model(scores: np.ndarray, y: np.ndarray, link: Link, start: np.ndarray, *, free_tails: bool) -> ValueModel:
    """By EM, from rows with the weights ``start``. Without ``free_tails`` it has `USUAL_DEGREES`."""
    z, members = link.apply(y), scores[:, :-1]
    distinct, which, ties = np.unique(y, return_inverse=True, return_counts=True)
    counts, clipped = np.minimum(1, max(MOST_TIED * len(y), 1) / ties[which]), link.clip(z)
    right, weights = np.minimum(start, 1) * counts, start * counts
    step = float(np.diff(distinct).min()) if len(distinct) > 1 else 0.0
    blend = _blend(members, clipped, weights)
    first = np.log([1.4 * np.median(np.abs(z - blend.predict(members))[counts == counts.max()]) + LEAST_SCALE, 1, 1, 1])
    model = ValueModel(link, blend, np.zeros(3), np.ones(3), first, step, USUAL_DEGREES, 0.05, 0.0, 1.0)
    prior = np.diag([1e-6, *[SCALE_PENALTY] * 3])
    for number in range(N_STEPS):
        terms, centre = model.terms(scores), np.average(clipped, weights=right)
        spread = np.sqrt(np.average((clipped - centre) ** 2, weights=right)) + LEAST_SCALE
        model = model._replace(terms_centre=terms.mean(axis=0), terms_spread=terms.std(axis=0) + 1e-6, centre=centre, spread=spread)
        residual, scale = z - model.mean(scores), model.scale(scores)
        if free_tails and number > 3 and number % 2:
            model = _best_tails(model, z, residual, scale, counts)
            scale = model.scale(scores)
        wrong, weights = model.proba(scores, z) * counts, model.weights(scores, z) * counts
        right, design = counts - wrong + 1e-9, model.scale_design(scores)
        score = design.T @ (weights * np.clip(residual / scale, -30, 30) ** 2 - right) - prior @ model.slopes
        information = 2 * model.degrees / (model.degrees + 3) * (design.T * right) @ design + prior
        model = model._replace(
            blend=_blend(members, clipped, weights / scale**2),
            slopes=model.slopes + np.clip(np.linalg.solve(information, score), -1, 1),
            rate=min((wrong.sum() + 0.5) / (counts.sum() + 10), MOST_RATE),
        )
    left = np.average((clipped - model.mean(scores)) ** 2, weights=right)
    if left < (1 - LEAST_EXPLAINED) * model.spread**2:
        return model
    flat = Ridge(np.zeros(members.shape[1]), np.array(clipped.mean()))
    spread, rate = float(clipped.std()) + LEAST_SCALE, 0.5 / (len(y) + 10)
    return model._replace(blend=flat, slopes=np.log([spread, 1, 1, 1]), degrees=USUAL_DEGREES, rate=rate, centre=float(clipped.mean()), spread=spread)


def _blend(members: np.ndarray, z: np.ndarray, weights: np.ndarray) -> Ridge:
    centre, mean = np.average(members, axis=0, weights=weights), np.average(z, weights=weights)
    root = np.sqrt(weights / weights.sum())
    padded = np.vstack([(members - centre) * root[:, None], 1e-4 * np.eye(len(centre))])  # of full rank
    coefficients = nnls(padded, np.append((z - mean) * root, np.zeros(len(centre))))[0]
    return Ridge(coefficients, np.array(mean - centre @ coefficients))


def _best_tails(model: ValueModel, z: np.ndarray, residual: np.ndarray, scale: np.ndarray, counts: np.ndarray) -> ValueModel:
    """The degrees of freedom, together with the change of scale that they need."""
    shifts = np.linspace(-0.2, 0.2, 5)
    log_right = log_t(residual, scale * np.exp(shifts)[:, None], DEGREES[:, None, None])
    fitness = model.log_likelihood(z, log_right) @ counts - np.log(DEGREES / USUAL_DEGREES)[:, None] ** 2
    degrees, shift = np.unravel_index(fitness.argmax(), fitness.shape)
    return model._replace(degrees=float(DEGREES[degrees]), slopes=model.slopes + [shifts[shift], 0, 0, 0])
