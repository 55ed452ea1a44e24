"""A number, as a target of the audit."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..._runtime import Advance, no_progress
from .._regressors import Design, Regressors, design_of, fit_regressors, fit_ridge
from .._result import FLAGGED, AuditResult
from .._target import Cases, Fitted
from ._link import Link, candidate_links
from ._model import ValueModel, fit_model
from ._noise import Residuals, ValueNoise, noise_of, residuals_of
from ._slips import find_swaps

ENGINE = "values-1"  # change it whenever a saved `ValuePredictor` should be fitted again
LINK_ROUNDS, LINEAR_ROUNDS, FULL_ROUNDS = 3, 4, 2  # of reweighting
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

    def strata(self, y: np.ndarray) -> np.ndarray:
        return np.zeros(len(y), np.int8)

    def fit_members(
        self, X: np.ndarray, rows: Cases, rng: np.random.Generator, like: ValueMembers | None = None
    ) -> tuple[ValueMembers, np.ndarray]:
        """Each round gives less weight to the values that look wrong. None is ever replaced."""
        design, y = design_of(X, rows.linked, rng), rows.truth
        links = candidate_links(y) if self.link is None else [self.link]
        trials = [_reweight(design, y, link, np.ones(len(y)), LINK_ROUNDS) for link in links]
        best = int(np.argmax([fitness - LINK_PENALTY * np.isfinite(link.knee) for link, (_, fitness) in zip(links, trials, strict=True)]))
        link = self.link = links[best]
        weights, z = _reweight(design, y, link, trials[best][0], LINEAR_ROUNDS)[0], link.apply(y)
        for _ in range(FULL_ROUNDS):
            weights[rows.checked] = np.maximum(weights[rows.checked], 1)
            regressors, held_out = fit_regressors(design, link.clip(z)[:, None], weights, rng, self.n_jobs)
            scores = np.column_stack([held_out[..., 0], regressors.remoteness(X)])
            weights = fit_model(scores, y, link, weights, free_tails=True).weights(scores, z)
            self.advance(1)
        return ValueMembers(regressors), scores.astype(np.float32)

    def n_sampled(self) -> int:
        return N_SAMPLED

    def fit_noise(self, scores: np.ndarray, cases: Cases, rng: np.random.Generator) -> ValueNoise:
        assert self.link is not None
        scores = scores.astype(np.float64)
        distance = np.abs(self.link.apply(cases.y) - np.median(scores[:, :-1], axis=1))
        start = 1 / (1 + np.minimum(distance / (3 * np.median(distance) + 1e-9), 1e3) ** 2)
        return noise_of(fit_model(scores, cases.y, self.link, start, free_tails=True), scores, cases, rng)

    def predictor(self, fitted: Fitted, noise: ValueNoise, rng: np.random.Generator) -> ValuePredictor:
        """Its intervals are for single rows, which are noisier than a specimen's mean."""
        linked = fitted.rows.linked
        scores = fitted.held_out[np.arange(len(linked))].astype(np.float64)
        residuals = residuals_of(noise.model, scores, fitted.rows, 1 / np.bincount(linked)[linked])
        return ValuePredictor(fitted.members, noise.model, residuals)


def _reweight(design: Design, y: np.ndarray, link: Link, weights: np.ndarray, rounds: int) -> tuple[np.ndarray, float]:
    """The rows' weights after some rounds with the linear member alone, and the log likelihood of ``y``."""
    z = link.apply(y)
    for _ in range(rounds):
        held_out = fit_ridge(design.points, link.clip(z)[:, None], weights, design.linked)[1]
        scores = np.column_stack([held_out, np.zeros(len(y))])
        model = fit_model(scores, y, link, weights, free_tails=False)
        weights = model.weights(scores, z)
    return weights, float(np.sum(model.log_likelihood(z, model.log_right(scores, z)) + np.log(link.slope(y))))


def with_swaps(result: AuditResult, model: ValueModel) -> AuditResult:
    """With the row that each changed values with, or -1, whose value it is then given. It writes to ``result``."""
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
    return result._replace(extra=result.extra | {"swapped": swapped})
