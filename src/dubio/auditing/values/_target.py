"""A number, as a target of the audit: its members, what it says of each value, and its predictions."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp, softmax

from ..._runtime import Advance, no_progress
from .._rate import possible_share, proved_share, sampling_key
from .._regressors import Design, Regressors, design_of, fit_regressors, fit_ridge
from .._target import Cases, Fitted, Judged
from ._model import N_FITTED, USUAL_DEGREES, Link, ValueFit, ValueModel, candidate_links, fit_model, log_t
from ._slips import name_slips

ENGINE = "values-4"  # change it whenever a saved `ValuePredictor` should be fitted again
LINEAR_ROUNDS = 3  # of reweighting, before the link is chosen and again after
FEW_STEPS, N_STEPS = 3, 12  # of EM: between members, and for the final model
DEGREES = 2.5, USUAL_DEGREES, 8.0, 20.0  # of freedom, that the residual may have
LINK_PENALTY = 3.0  # nats by which a link must beat the identity
N_SAMPLED = 10_000
REPEATABILITY = np.geomspace(0.05, np.sqrt(2), 12)  # of two measurements' difference, as a share of s
CHECK_ODDS = 0.25  # that a re-checked value is wrong, before the two are compared


@dataclass
class ValueTarget:
    n_jobs: int | None = None
    advance: Advance = no_progress
    link: Link | None = None  # chosen with the first members, and then the scale of all scores

    def fit_members(
        self, X: np.ndarray, rows: Cases, rng: np.random.Generator, like: Regressors | None = None
    ) -> tuple[Regressors, np.ndarray]:
        """Each member gives less weight to the values that look wrong by then. None is ever replaced."""
        design, y = design_of(X, rows.linked, rng), rows.truth
        links = candidate_links(y) if self.link is None else [self.link]
        weights = _linear_fit(design, y, links[0], np.ones(len(y)), LINEAR_ROUNDS).weights
        fits = [_linear_fit(design, y, link, weights, 1) for link in links]
        fit = max(fits, key=lambda one: one.log_likelihood - LINK_PENALTY * (one.model.link.power < 1))
        link = self.link = fit.model.link

        def reweight(held_out: np.ndarray, weights: np.ndarray) -> np.ndarray:
            self.advance(1)
            return np.maximum(_rough_fit(held_out[..., 0], y, link, weights).weights, rows.checked)

        targets = link.clip(link.apply(y))[:, None]
        weights = _linear_fit(design, y, link, fit.weights, LINEAR_ROUNDS).weights
        regressors, held_out = fit_regressors(design, targets, weights, rng, self.n_jobs, reweight)
        return regressors, np.column_stack([held_out[..., 0], regressors.remoteness(X)]).astype(np.float32)

    def n_sampled(self) -> int:
        return N_SAMPLED

    def fit_noise(self, scores: np.ndarray, cases: Cases, rng: np.random.Generator) -> "ValueNoise":
        assert self.link is not None
        scores = scores.astype(np.float64)
        distance = np.abs(self.link.apply(cases.y) - np.median(scores[:, :-1], axis=1))
        distance = np.minimum(distance / (3 * np.median(distance) + 1e-9), 1e3)
        start = 1 / (1 + distance**2)  # or wild values would widen g, and hide the ordinary errors
        fits = [fit_model(scores, cases.y, self.link, start, N_STEPS, degrees) for degrees in DEGREES]
        best = max(fits, key=lambda fit: fit.log_likelihood - abs(np.log(fit.model.degrees / USUAL_DEGREES)))
        model, recorded = best.model, cases.take(cases.weight > 0)
        z = self.link.apply(recorded.y)
        mean, scale = model.predict(scores[cases.weight > 0])

        again = recorded.truth != recorded.y  # a value that was only copied says nothing of the noise
        agree, differ = _compare(model, recorded.take(again), scale[again])
        repeatability = softmax(np.logaddexp(agree, differ).sum(axis=1))

        planted = rng.choice(z, (1 + 4000 // len(z), len(z)))
        possible = possible_share(np.abs(z - mean) / scale, (np.abs(planted - mean) / scale).ravel())
        proved = proved_share(model.log_ratio(recorded.y, mean, scale))
        return ValueNoise(model, repeatability, proved, max(proved, possible))

    def predictor(self, fitted: Fitted, noise: "ValueNoise") -> "ValuePredictor":
        """Its intervals are for single rows, which are noisier than a specimen's mean."""
        model, rows = noise.model, fitted.rows
        mean, scale = model.predict(fitted.held_out[np.arange(len(rows.y))].astype(np.float64))
        residuals = np.abs(model.link.apply(rows.truth) - mean) / scale
        right = np.where(rows.checked, 1, 1 - model.proba(rows.truth, mean, scale))
        weights, order = right / np.bincount(rows.linked)[rows.linked], np.argsort(residuals)
        return ValuePredictor(fitted.members, model, residuals[order], np.cumsum(weights[order]))


class ValueNoise(NamedTuple):
    model: ValueModel
    repeatability: np.ndarray  # the posterior over REPEATABILITY
    proved: float
    possible: float

    def judge(self, scores: np.ndarray, cases: Cases) -> tuple[Judged, np.ndarray]:
        model, link, checked = self.model, self.model.link, cases.checked
        mean, scale = model.predict(scores.astype(np.float64))
        proba, predicted = model.proba(cases.y, mean, scale), link.rounded(link.invert(mean), scale)
        slip, suggested = np.zeros(len(proba), np.int8), predicted.copy()
        key = sampling_key(proba)  # before the re-checks have a say
        agree, differ = _compare(model, cases.take(checked), scale[checked])
        proba[checked] = differ > logsumexp(agree, b=self.repeatability[:, None], axis=0)
        if (wrong := proba > 0.5).any():
            centre = np.where(checked, link.apply(cases.truth), mean)
            slip[wrong], meant = name_slips(model, cases.y[wrong], centre[wrong], scale[wrong])
            suggested[slip > 0] = link.rounded(meant, scale[wrong] / 100)[slip[wrong] > 0]
        probable = np.where(wrong, suggested, cases.y)
        extra: dict[str, np.ndarray] = {"scale": scale.astype(np.float32), "slip": slip, "sampling_key": key}
        return Judged(proba, proba > model.rate, suggested, probable, predicted, extra), np.zeros(0)

    def bounds(self, sums: np.ndarray) -> tuple[float, float]:
        return self.proved, self.possible


class ValuePredictor(NamedTuple):
    members: Regressors
    model: ValueModel
    residuals: np.ndarray  # the held-out |z - μ| / s, rising
    ranks: np.ndarray  # how many specimens with a right value have one that is no larger

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.model.link.invert(self.model.predict(self.members.scores(X))[0])

    def interval(self, X: np.ndarray, alpha: float) -> np.ndarray:
        mean, scale = self.model.predict(self.members.scores(X))
        return self.model.link.interval(mean, self.reach(alpha) * scale)

    def reach(self, alpha: float) -> float:
        """The residuals' conformal quantile. It is infinite if the specimens are too few for that level."""
        n = self.ranks[-1]
        place = np.searchsorted(self.ranks, (1 - alpha) * (n + 1) - 1e-6)
        optimism = np.sqrt((n + N_FITTED) / max(n - N_FITTED, 1))  # as in Akaike's final prediction error
        return float(np.append(self.residuals, np.inf)[place] * optimism)


def _rough_fit(members: np.ndarray, y: np.ndarray, link: Link, weights: np.ndarray) -> ValueFit:
    return fit_model(np.column_stack([members, np.zeros(len(y))]), y, link, weights, FEW_STEPS)


def _linear_fit(design: Design, y: np.ndarray, link: Link, weights: np.ndarray, rounds: int) -> ValueFit:
    """Iteratively reweighted, with the linear member alone."""
    targets = link.clip(link.apply(y))[:, None]
    for _ in range(rounds):
        fit = _rough_fit(fit_ridge(design.points, targets, weights, design.linked)[1], y, link, weights)
        weights = fit.weights
    return fit


def _compare(model: ValueModel, cases: Cases, scale: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Log densities of re-checked values: (REPEATABILITY, m) if both measure one thing, and (m,) if not."""
    z, second = model.link.apply(cases.y), model.link.apply(cases.truth)
    return log_t(z - second, np.outer(REPEATABILITY, scale), 10), np.log(CHECK_ODDS) + model.log_wrong(z)
