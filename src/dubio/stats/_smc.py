"""Draws from a posterior with a standard normal prior, by sequential Monte Carlo.

The likelihood is let in by stages (Del Moral, Doucet and Jasra, 2006). After each the particles are
resampled and moved by Crank-Nicolson steps around a normal fitted to them, which needs no tuning.
"""

from collections.abc import Callable

import numpy as np
from scipy.special import softmax

MOVES = 12  # after each stage
WANTED_ACCEPTANCE = 0.3


def resample(weights: np.ndarray, n: int, rng: np.random.Generator) -> np.ndarray:
    """Positions of ``n`` systematic draws with these probabilities."""
    return np.minimum(
        np.searchsorted(np.cumsum(weights), (rng.random() + np.arange(n)) / n), len(weights) - 1
    )


def sample_posterior(
    log_likelihood: Callable[[np.ndarray], np.ndarray], n: int, d: int, rng: np.random.Generator
) -> np.ndarray:
    """(n, d) draws. ``log_likelihood`` takes such an array, and gives a finite value for each row."""
    particles, remaining, step = rng.normal(size=(n, d)), 1.0, 0.7
    fits = log_likelihood(particles)
    while remaining > 0:
        stage = remaining
        while np.sum((weights := softmax(stage * fits)) ** 2) > 2 / n:  # keep half of the effective draws
            stage *= 0.8
        remaining -= stage
        chosen = resample(weights, n, rng)
        particles, fits = particles[chosen], fits[chosen]
        mean = particles.mean(axis=0)
        root = np.linalg.cholesky(np.cov(particles.T).reshape(d, d) + 1e-9 * np.eye(d))
        white = np.linalg.solve(root, (particles - mean).T).T
        for _ in range(MOVES):
            moved = np.sqrt(1 - step**2) * white + step * rng.normal(size=(n, d))
            proposed = mean + moved @ root.T
            proposed_fits = log_likelihood(proposed)
            odds = (1 - remaining) * (proposed_fits - fits)
            odds += np.sum(particles**2 - proposed**2 + moved**2 - white**2, axis=1) / 2
            taken = np.log(rng.random(n)) < odds
            particles[taken], white[taken], fits[taken] = proposed[taken], moved[taken], proposed_fits[taken]
            step = min(1.0, step * np.exp(taken.mean() - WANTED_ACCEPTANCE))
    return particles
