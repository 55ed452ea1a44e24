"""FAST-MCD (Rousseeuw and Van Driessen, 1999): the h rows whose covariance has the least determinant.

The rows come standardised, so that the identity is a fair covariance to fall back on where
they cannot supply one. Candidate subsets are improved together, as one batch of BLAS calls.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import chdtr, chdtri, fdtri, ndtri

NO_VARIANCE = 1e-10  # a standardised variance below this is rounding error
KEPT_MASS = 0.975  # of a Gaussian, by the reweighting step
ROWS_PER_COLUMN = 2  # a covariance from fewer rows is too noisy to invert, and is shrunk
LEAST_SHRINKAGE = 0.01

N_STARTS = 500  # as published; larger problems get as many as START_BUDGET pays for
START_BUDGET = 2**19  # starts × rows × columns: 4 MB a temporary
FEWEST_STARTS = 10
SAMPLE_ROWS = 300  # starts are tried on this many rows, as published, and the best on five times more
SURVIVORS = 30  # of each sample
FINALIST_BUDGET = 2**20  # finalists × rows × columns
MAX_STEPS = 100
SETTLED = 1e-5  # a fall in log-determinant too small to pay another step for


class RobustFit(NamedTuple):
    location: np.ndarray  # (p,)
    covariance: np.ndarray  # (p, p) positive definite
    raw_support: np.ndarray  # (n,) the h rows of least determinant
    support: np.ndarray  # (n,) the rows that reweighting kept


class Candidates(NamedTuple):
    """Gaussians fitted to s subsets."""

    mean: np.ndarray  # (s, p)
    root: np.ndarray  # (s, p, p) Cholesky factor of the covariance
    log_det: np.ndarray  # (s,)

    def take(self, chosen: np.ndarray) -> "Candidates":
        return Candidates(self.mean[chosen], self.root[chosen], self.log_det[chosen])

    def best(self, n: int) -> "Candidates":
        """The ``n`` distinct candidates of least determinant."""
        return self.take(np.unique(self.log_det.round(8), return_index=True)[1][:n])


def support_size(fraction: float, n: int) -> int:
    """floor(fraction × n), and two rows if there are two. 0.29 × 100 counts as 29."""
    return max(int(fraction * n + 1e-9), min(n, 2))


def fit_mcd(Z: np.ndarray, h: int, rng: np.random.Generator) -> RobustFit:
    """The reweighted MCD of standardised rows ``Z`` (n, p), consistent at the Gaussian."""
    n, p = Z.shape
    is_short = h < ROWS_PER_COLUMN * p
    ridge = NO_VARIANCE
    if is_short:
        shrinkage = _shrinkage(central_rows(Z, h))
        ridge = shrinkage / max(1 - shrinkage, LEAST_SHRINKAGE)
    # Distances and determinants depend only on the span of the rows, which is smaller for wide data.
    spanned = Z @ np.linalg.qr(Z.T).Q if p > n else Z
    raw_support = np.zeros(n, dtype=bool)
    raw_support[_search(spanned, h, ridge, rng)] = True

    support = _reweight_shrunk(spanned, raw_support, ridge) if is_short else _reweight(Z, raw_support)
    kept = Z[support]
    covariance = _covariance(kept) * _consistency(max(KEPT_MASS, support.mean()), p)
    if len(kept) < ROWS_PER_COLUMN * p:
        shrinkage = _shrinkage(kept)
        covariance = (1 - shrinkage) * covariance + shrinkage * np.eye(p)
    else:
        covariance = _fill_flat_directions(covariance)[0]
    return RobustFit(kept.mean(axis=0), covariance, raw_support, support)


def _search(Z: np.ndarray, h: int, ridge: float, rng: np.random.Generator) -> np.ndarray:
    """Row numbers of the best subset: many starts on a sample, then ever fewer on ever more rows."""
    n, p = Z.shape
    if h == n:
        return np.arange(n)
    order = rng.permutation(n)
    size = max(SAMPLE_ROWS, 2 * ROWS_PER_COLUMN * p * n // h)
    samples = [Z[order[:rows]] for rows in (size, 5 * size) if 2 * rows <= n]
    first = samples[0] if samples else Z

    n_starts = np.clip(START_BUDGET // first.size, FEWEST_STARTS, N_STARTS)
    elemental = rng.random((n_starts, len(first))).argsort(axis=1)[:, : min(p + 1, h)]
    # With many columns hardly any random start is free of outliers, so one starts from the median.
    central = central_rows(first, h * len(first) // n)
    starts = _fit(first[elemental], ridge), _fit(central[None], ridge)
    candidates = Candidates(*map(np.concatenate, zip(*starts, strict=True)))

    for rows in samples:
        for _ in range(2):
            candidates = _concentrate(rows, candidates, h * len(rows) // n, ridge)
        candidates = candidates.best(SURVIVORS)
    if samples:
        candidates = candidates.best(max(2, FINALIST_BUDGET // Z.size))
    candidates = _concentrate(Z, candidates, h, ridge)
    for _ in range(MAX_STEPS):
        improved = _concentrate(Z, candidates, h, ridge)
        fall = candidates.log_det - improved.log_det
        if fall.max() < SETTLED:
            break
        # Steps shrink, so a candidate that trails by many times its last one will not catch up.
        in_reach = improved.log_det - 20 * np.maximum(fall, 0) <= improved.log_det.min()
        candidates = improved.take(in_reach).best(N_STARTS)
    return np.argpartition(_distances(Z, improved.best(1))[0], h - 1)[:h]


def _concentrate(Z: np.ndarray, candidates: Candidates, h: int, ridge: float) -> Candidates:
    """The C-step: refit each candidate to its h nearest rows, which cannot raise its determinant."""
    nearest = np.argpartition(_distances(Z, candidates), h - 1, axis=1)[:, :h]
    return _fit(Z.take(nearest, axis=0), ridge)


def _fit(subsets: np.ndarray, ridge: float) -> Candidates:
    """Fit subsets (s, h, p), which are overwritten."""
    _, h, p = subsets.shape
    mean = np.full(h, 1 / h) @ subsets
    subsets -= mean[:, None]
    covariance = subsets.mT @ subsets / h
    diagonal = np.arange(p)
    # The relative part outweighs the rounding error that a gross outlier brings to its subset.
    covariance[:, diagonal, diagonal] *= 1 + 1e-12
    covariance[:, diagonal, diagonal] += ridge
    root = np.linalg.cholesky(covariance)
    return Candidates(mean, root, 2 * np.log(root[:, diagonal, diagonal]).sum(axis=1))


def _distances(Z: np.ndarray, candidates: Candidates) -> np.ndarray:
    """(s, n) squared Mahalanobis distances."""
    s, p = candidates.mean.shape
    inverse = np.linalg.inv(candidates.root)
    whitened = (inverse.reshape(s * p, p) @ Z.T).reshape(s, p, len(Z))
    whitened -= inverse @ candidates.mean[:, :, None]
    return np.einsum("spn,spn->sn", whitened, whitened)


def central_rows(Z: np.ndarray, h: int) -> np.ndarray:
    """The h rows nearest to the median."""
    distances = np.square(Z - np.median(Z, axis=0)).sum(axis=1)
    return Z[np.argsort(distances)[:h]]


def _reweight(Z: np.ndarray, raw_support: np.ndarray) -> np.ndarray:
    """The rows that the raw fit finds ordinary.

    The cut-off is the F quantile for a row outside the fit. It tends to the usual χ² quantile,
    which in a small class would turn away most of the good rows that trimming left out.
    """
    subset, p = Z[raw_support], Z.shape[1]
    h = len(subset)
    covariance, rank = _fill_flat_directions(_covariance(subset) * _consistency(h / len(Z), p))
    if rank == 0:
        return (np.abs(Z - subset[0]) <= np.sqrt(NO_VARIANCE)).all(axis=1) | raw_support
    raw = Candidates(subset.mean(axis=0)[None], np.linalg.cholesky(covariance)[None], np.zeros(1))
    cutoff = (h * h - 1) * rank / (h * (h - rank)) * fdtri(rank, h - rank, KEPT_MASS)
    return _distances(Z, raw)[0] <= cutoff


def _reweight_shrunk(Z: np.ndarray, raw_support: np.ndarray, ridge: float) -> np.ndarray:
    """The same when no law for the distances holds: rows are compared with the subset's own, held out."""
    h = raw_support.sum()
    distances = _distances(Z, _fit(Z[raw_support][None], ridge))[0]
    own = distances[raw_support]
    held_out = np.log(np.maximum(own * h * h / np.maximum((h - 1) * (h - 1 - own), NO_VARIANCE), NO_VARIANCE))
    # Trimming has removed the upper tail of these, so the largest stands in for the bulk.
    return raw_support | (distances <= np.exp(held_out.max() + ndtri(KEPT_MASS) * held_out.std()))


def _covariance(rows: np.ndarray) -> np.ndarray:
    residuals = rows - rows.mean(axis=0)
    return residuals.T @ residuals / max(len(rows) - 1, 1)


def _consistency(mass: float, p: int) -> float:
    """Undoes the narrowing of a Gaussian that is cut down to its central ``mass``."""
    return 1.0 if mass >= 1 else float(mass / chdtr(p + 2, chdtri(p, 1 - mass)))


def _shrinkage(rows: np.ndarray) -> float:
    """The weight of the identity, by the oracle-approximating rule of Chen et al. (2010)."""
    n, p = rows.shape
    squares = np.linalg.svdvals(rows - rows.mean(axis=0)) ** 2
    total, energy = squares.sum(), np.square(squares).sum()
    excess = n * (energy - total**2 / p)
    if n <= 2 or total <= NO_VARIANCE or excess <= 0:
        return 1.0
    return float(np.clip((energy + total**2) / excess, LEAST_SHRINKAGE, 1))


def _fill_flat_directions(covariance: np.ndarray) -> tuple[np.ndarray, int]:
    """Give unit variance to directions with none (ties, constant or collinear columns); also the rank."""
    variances, directions = np.linalg.eigh(covariance)
    flat = directions[:, variances < NO_VARIANCE * max(1, variances[-1] / len(variances))]
    return covariance + flat @ flat.T * max(1, NO_VARIANCE * variances[-1]), len(flat) - flat.shape[1]
