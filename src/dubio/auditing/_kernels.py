"""Kernel ridge regression with each group left out in closed form, under a metric that uses no label.

For any ridge regression with hat matrix H, leaving out the rows g turns their residuals r into
(I - H_gg)⁻¹ r. Up to `MAX_EXACT_ROWS` every row is a landmark. Past that the fit is confined to the span
of a sample of them (Nyström), and nothing of size n × n is formed.
"""

import numpy as np
from scipy.linalg import lapack

from ..stats._groups import blocks, spans
from ..stats._neighbours import nearest_among
from ..stats._projection import principal_axes

MAX_COMPONENTS = 512
MAX_EXACT_RANK = 1500  # an eigendecomposition of this size takes about half a second
METRIC_COMPONENTS = 64  # more add noise to distances, and the linear members still see the rest
METRIC_NEIGHBOURS, MAX_QUERIES, MAX_CANDIDATES = 5, 1000, 10_000
METRIC_SHRINKAGE = 0.1  # of the mean variance between neighbours
MAX_EXACT_ROWS = 2500
N_LANDMARKS, LANDMARK_CELLS = (512, 768), 7_500_000  # at least and at most; rows × landmarks
BAND = 128  # columns of a triangular product that are worked out at once
JITTER = 1e-3  # keeps the landmarks' kernel matrix positive definite in single precision
ROUNDING = 1e-4  # blunts the exponential kernel's cusp, which would magnify rounding errors
FARTHEST = 30.0  # exp(-30) is as good as zero, and smaller numbers are slow to multiply


def leading_axes(Z: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """(p, d) principal axes, from a sample of the rows if the exact ones would be slow."""
    if min(Z.shape) <= MAX_EXACT_RANK:
        return principal_axes(Z, MAX_COMPONENTS)[1]
    sample = Z[:: 1 + len(Z) // 4000].astype(np.float32)
    return principal_axes(sample, MAX_COMPONENTS, iterations=1, seed=int(rng.integers(2**31)))[1]


def local_metric(points: np.ndarray, groups: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A (d, d) map that whitens the steps between neighbours, and makes the mean squared distance 1.

    Neighbours are mostly of one class, so this is close to whitening within classes.
    """
    pool = rng.permutation(len(points))[:MAX_CANDIDATES]
    queries, k = pool[:MAX_QUERIES], min(METRIC_NEIGHBOURS, len(pool) - 1)
    near = nearest_among(points[queries], points[pool], k, groups[queries], groups[pool])
    steps = (points[queries, None] - points[pool[near.positions]]).reshape(-1, points.shape[1])
    values, vectors = np.linalg.eigh(steps.T @ steps / len(steps))
    floor = METRIC_SHRINKAGE * values.mean() + 1e-6  # all steps are zero when every row has many copies
    whiten = vectors / np.sqrt(values + floor)
    return whiten / (np.sqrt(2 * (points @ whiten).var(axis=0).sum()) or 1)


def choose_landmarks(n: int, rng: np.random.Generator) -> np.ndarray:
    size = np.clip(LANDMARK_CELLS // n, *N_LANDMARKS)
    return np.arange(n) if n <= MAX_EXACT_ROWS else rng.choice(n, size, replace=False)


def similarity(squared: np.ndarray, power: int, rate: float) -> np.ndarray:
    """exp(-rate × distance^power) from squared distances, plus 1 for an intercept. The power is 1 or 2."""
    values = squared + ROUNDING
    if power == 1:
        np.sqrt(values, out=values)
    values *= -rate
    np.exp(np.maximum(values, -FARTHEST, out=values), out=values)
    values += 1
    return values


def kernel_ridge(
    cross: np.ndarray, landmarks: np.ndarray, targets: np.ndarray, ridge: float, groups: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """(m, k) coefficients, and (n, k) predictions of the targets with each group left out.

    ``cross`` is the (n, m) kernel between all rows and the rows ``landmarks``. It is overwritten.
    """
    if len(landmarks) == len(targets):
        root = _inverse_factor(cross, ridge).T  # I - H = ridge × root rootᵀ
        coefficients, held_out = root @ (root.T @ targets), targets.copy()
        for rows in blocks(groups):
            part = root[rows]
            held_out[rows] -= np.linalg.solve(part @ part.mT, coefficients[rows])
        return coefficients, held_out
    to_features = _inverse_factor(cross[landmarks], JITTER)
    features = _times_upper(cross, to_features.T)
    to_basis = _inverse_factor(features.T @ features, ridge)
    basis = _times_upper(features, to_basis.T)  # H = basis basisᵀ
    weights = basis.T @ targets
    residuals = left_out(basis, targets - basis @ weights, groups)
    return to_features.T @ (to_basis.T @ weights), targets - residuals


def left_out(basis: np.ndarray, residuals: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """The (n, k) residuals had each group been left out, where H = basis basisᵀ. They are overwritten."""
    for rows in blocks(groups):
        if rows.shape[1] == 1:
            residuals[rows] /= 1 - np.vecdot(basis, basis)[rows, None]
            continue
        part, left = basis[rows], residuals[rows]
        size, m = part.shape[1:]
        if size <= m:
            residuals[rows] = np.linalg.solve(np.eye(size) - part @ part.mT, left)
        else:  # Woodbury's identity
            residuals[rows] = left + part @ np.linalg.solve(np.eye(m) - part.mT @ part, part.mT @ left)
    return residuals


def _inverse_factor(matrix: np.ndarray, ridge: float) -> np.ndarray:
    """The lower triangular R with RᵀR = (matrix + ridge × I)⁻¹. Overwrites the matrix."""
    matrix[np.diag_indices_from(matrix)] += ridge
    potrf, trtri = lapack.get_lapack_funcs(("potrf", "trtri"), (matrix,))
    factor, failed = potrf(matrix.T, lower=True, overwrite_a=True)
    if failed:
        raise np.linalg.LinAlgError("a kernel matrix is not positive definite")
    return trtri(factor, lower=True, overwrite_c=True)[0]


def _times_upper(X: np.ndarray, upper: np.ndarray) -> np.ndarray:
    """X @ upper, in place. SciPy's triangular product would hold up all other threads."""
    for rows in spans(len(X), 8 * BAND):
        for band in spans(len(upper), BAND)[::-1]:
            X[rows, band] = X[rows, : band.stop] @ upper[: band.stop, band]
    return X
