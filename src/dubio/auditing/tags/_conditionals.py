"""The log odds of each tag, given the members' scores and the row's other tags.

logit p(t_j | x, t_-j) = b_j + a_j u_j + Σ_k J_jk t_k + φ(how many others) + γ log(N(with j) / N(without j)),

where u is the logit of a score, and N counts the other specimens that have exactly that set of tags.
"""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

PRECISIONS = 0.25, 10.0, 0.5, 0.1  # of the Gaussian priors, in the order of the fields of `Conditionals`
UNSEEN = 0.3  # the count of a set that no other specimen has
KNEE = 0.03  # nearer than this to 0 or 1, a score is mostly noise
N_STEPS = 12
MOST_OTHERS = 4  # φ has a step at each count up to this, and a slope beyond


class Sets(NamedTuple):
    """How often each set of tags was recorded. A set's key is the sum of its tags' keys."""

    shares: np.ndarray  # (t,) of the specimens that have each tag
    tag_keys: np.ndarray  # (t,) random
    keys: np.ndarray  # rising
    counts: np.ndarray

    def key(self, y: np.ndarray) -> np.ndarray:
        return y.astype(np.int64) @ self.tag_keys

    def log_count(self, keys: np.ndarray, own: np.ndarray) -> np.ndarray:
        """Of (n, k) keys, leaving out one specimen with each row's ``own`` key."""
        at = np.minimum(np.searchsorted(self.keys, keys), len(self.keys) - 1)
        counts = np.where(self.keys[at] == keys, self.counts[at] - (keys == own[:, None]), 0)
        return np.log(np.maximum(counts, 0) + UNSEEN, dtype=np.float32)


def count_sets(y: np.ndarray, linked: np.ndarray, rng: np.random.Generator) -> Sets:
    """Linked specimens with the same tags count once."""
    tag_keys = rng.integers(1, 2**52, (y.shape[1],))
    keys = np.unique(np.column_stack([y.astype(np.int64) @ tag_keys, linked]), axis=0)[:, 0]
    return Sets(y.mean(axis=0, dtype=np.float32), tag_keys, *np.unique(keys, return_counts=True))


class Terms(NamedTuple):
    """What the parameters multiply, for each row and tag."""

    u: np.ndarray  # (n, t)
    tags: np.ndarray  # (n, t) centred
    shared: np.ndarray  # (q, n, t) whose coefficients all tags share

    def take(self, rows: np.ndarray) -> "Terms":
        return Terms._make(part.compress(rows, axis=-2) for part in self)


def soft_logit(scores: np.ndarray) -> np.ndarray:
    """Like the logit within (0, 1), which a ridge regression's scores may leave."""
    return np.arcsinh(scores / KNEE) - np.arcsinh((1 - scores) / KNEE)


def terms_of(scores: np.ndarray, y: np.ndarray, sets: Sets, own: np.ndarray) -> Terms:
    u, sign, key = soft_logit(scores), 1 - 2 * y.astype(np.int8), sets.key(y)[:, None]
    familiar = sign * (sets.log_count(key + sign * sets.tag_keys, own) - sets.log_count(key, own))
    others = y.sum(axis=1, keepdims=True) - y
    steps = [others > count for count in range(MOST_OTHERS)]
    shared = [u, familiar, np.log1p(others), *steps]
    return Terms(u, y - sets.shares, np.array(shared, np.float32))


class Conditionals(NamedTuple):
    intercepts: np.ndarray  # (t,)
    slopes: np.ndarray  # (t,) of u, beyond the shared one
    couplings: np.ndarray  # (t, t) symmetric, with a zero diagonal
    shared: np.ndarray  # (q,)

    def logits(self, terms: Terms) -> np.ndarray:
        own = self.intercepts + self.slopes * terms.u
        return own + terms.tags @ self.couplings + np.einsum("q,qnt->nt", self.shared, terms.shared)


def fit_conditionals(
    terms: Terms, y: np.ndarray, weights: np.ndarray, start: Conditionals | None, rate: float = 0.0
) -> Conditionals:
    """By penalised pseudo-likelihood, in parameters that are scaled by their curvature.

    It allows for a ``rate`` of wrong tags in each row, half of them lost and half gained.
    """
    t, weights, y = (
        y.shape[1],
        weights.astype(np.float32).repeat(y.shape[1]).reshape(y.shape),
        y.astype(np.float32),
    )
    size, sign = y.sum(axis=1).mean(), 2 * y - 1
    lost, gained = (rate / 2 / max(n, 1) for n in (size, t - size))
    by_error, kept = np.where(y, gained, lost).astype(np.float32) + 1e-12, np.float32(1 - lost - gained)
    if start is None:
        start = Conditionals(np.zeros(t), np.zeros(t), np.zeros((t, t)), np.eye(len(terms.shared))[0])
    penalty = np.repeat(PRECISIONS, [part.size for part in start])
    ends = np.cumsum([part.size for part in start])[:-1]

    def unpack(flat: np.ndarray) -> Conditionals:
        parts = np.split(flat.astype(np.float32), ends)
        return Conditionals._make(part.reshape(like.shape) for part, like in zip(parts, start, strict=True))

    def pull_back(of: Terms, cells: np.ndarray) -> np.ndarray:
        """The sum of ``cells`` times the derivative of each logit, for each parameter."""
        pairs = of.tags.T @ cells
        np.fill_diagonal(pairs, 0)
        parts = np.einsum("nt->t", cells), np.einsum("nt,nt->t", cells, of.u), (pairs + pairs.T).ravel() / 2
        return np.concatenate([*parts, of.shared.reshape(len(of.shared), -1) @ cells.ravel()])

    proba = expit(start.logits(terms)).astype(np.float32)
    curvature = pull_back(Terms._make(part**2 for part in terms), weights * proba * (1 - proba))
    scale = 1 / np.sqrt(curvature + penalty)

    def loss(scaled: np.ndarray) -> tuple[float, np.ndarray]:
        flat = scaled * scale
        right = 1 / (1 + np.exp(np.minimum(-sign * unpack(flat).logits(terms), 50)))
        recorded = kept * right + by_error
        value = penalty @ flat**2 / 2 - np.sum(weights * np.log(recorded), dtype=np.float64)
        return value, (
            penalty * flat - pull_back(terms, weights * sign * kept * right * (1 - right) / recorded)
        ) * scale

    flat = np.concatenate([part.ravel() for part in start])
    return unpack(
        scale * minimize(loss, flat / scale, jac=True, method="L-BFGS-B", options={"maxiter": N_STEPS}).x
    )
