"""A number, as a target of the audit."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..._runtime import Advance, no_progress
from .._regressors import Design, Regressors, design_of, fit_regressors, fit_ridge
from .._result import FLAGGED, AuditResult
from .._target import Cases, Fitted
from ._link import Link, candidate_links
from ._model import USUAL_DEGREES, Fit, ValueModel, fit_model
from ._noise import Residuals, ValueNoise, noise_of, residuals_of
from ._slips import find_swaps

ENGINE = "values-2"  # change it whenever a saved `ValuePredictor` should be fitted again
LINEAR_ROUNDS = 3  # of reweighting, before the link is chosen and again after
FEW_STEPS, N_STEPS = 3, 12  # of EM: between members, and for the final model
DEGREES = 2.5, USUAL_DEGREES, 8.0, 20.0  # of freedom, that the residual may have
LINK_PENALTY = 3.0  # nats by which a link must beat the identity
N_SAMPLED = 10_000


class ValueMembers(NamedTuple):
    regressors: Regressors

    def scores(self, X: np.ndarray) -> np.ndarray:
        return np.column_stack([self.regressors.predict(X)[..., 0], self.regressors.remoteness(X)])


class ValuePredictor(NamedTuple):
    members: ValueMembers
    model: ValueModel
    residuals: Residuals

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.model.link.invert(self.model.mean(self.members.scores(X)))

    def interval(self, X: np.ndarray, alpha: float) -> np.ndarray:
        scores = self.members.scores(X)
        reach = self.residuals.quantile(alpha) * self.model.scale(scores)
        return self.model.link.interval(self.model.mean(scores), reach)


@dataclass
class ValueTarget:
    n_jobs: int | None = None
    advance: Advance = no_progress
    link: Link | None = None  # chosen with the first members, and then the scale of all scores

    def fit_members(
        self, X: np.ndarray, rows: Cases, rng: np.random.Generator, like: ValueMembers | None = None
    ) -> tuple[ValueMembers, np.ndarray]:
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
        regressors, held_out = fit_regressors(design, targets, weights, reweight, rng, self.n_jobs)
        scores = np.column_stack([held_out[..., 0], regressors.remoteness(X)])
        return ValueMembers(regressors), scores.astype(np.float32)

    def n_sampled(self) -> int:
        return N_SAMPLED

    def fit_noise(self, scores: np.ndarray, cases: Cases, rng: np.random.Generator) -> ValueNoise:
        assert self.link is not None
        scores = scores.astype(np.float64)
        distance = np.abs(self.link.apply(cases.y) - np.median(scores[:, :-1], axis=1))
        start = 1 / (1 + np.minimum(distance / (3 * np.median(distance) + 1e-9), 1e3) ** 2)
        fits = [fit_model(scores, cases.y, self.link, start, N_STEPS, degrees) for degrees in DEGREES]
        best = max(fits, key=lambda fit: fit.log_likelihood - abs(np.log(fit.model.degrees / USUAL_DEGREES)))
        return noise_of(best.model, scores, cases, rng)

    def predictor(self, fitted: Fitted, noise: ValueNoise) -> ValuePredictor:
        """Its intervals are for single rows, which are noisier than a specimen's mean."""
        linked = fitted.rows.linked
        scores = fitted.held_out[np.arange(len(linked))].astype(np.float64)
        residuals = residuals_of(noise.model, scores, fitted.rows, 1 / np.bincount(linked)[linked])
        return ValuePredictor(fitted.members, noise.model, residuals)


def _rough_fit(members: np.ndarray, y: np.ndarray, link: Link, weights: np.ndarray) -> Fit:
    return fit_model(np.column_stack([members, np.zeros(len(y))]), y, link, weights, FEW_STEPS)


def _linear_fit(design: Design, y: np.ndarray, link: Link, weights: np.ndarray, rounds: int) -> Fit:
    """Iteratively reweighted, with the linear member alone."""
    targets = link.clip(link.apply(y))[:, None]
    for _ in range(rounds):
        fit = _rough_fit(fit_ridge(design.points, targets, weights, design.linked)[1], y, link, weights)
        weights = fit.weights
    return fit


def mark_swaps(result: AuditResult, model: ValueModel) -> None:
    """Write to ``result`` the row that each changed values with, or -1, and suggest that row's value."""
    assert result.predicted is not None
    own = np.arange(len(result.y), dtype=np.int32)
    specimen = own if result.specimen is None else result.specimen
    first = own[specimen == own]
    place = np.flatnonzero((result.flagged & (result.extra["slip"] == 0))[first])
    wrong, swapped = first[place], np.full(len(own), -1, np.int32)
    best = np.where(result.status[wrong] == FLAGGED, result.predicted[wrong], result.probable[wrong])
    other = find_swaps(model, result.y[wrong], model.link.apply(best), result.extra["scale"][wrong], place)
    swapped[wrong[other >= 0]] = wrong[other[other >= 0]]
    swapped = swapped[specimen]
    rows = (swapped >= 0) & (result.status == FLAGGED)
    result.suggested[rows] = result.probable[rows] = result.y[swapped[rows]]
    result.extra["swapped"] = swapped
