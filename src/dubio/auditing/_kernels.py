"""Kernel ridge regression on the class indicators, with each group left out in closed form.

For any ridge regression with hat matrix H, leaving out the rows g turns their residuals r into
(I - H_gg)⁻¹ r. Up to `MAX_EXACT_ROWS` every row is a landmark. Past that the fit is confined to the span
of a sample of them (Nyström), and nothing of size n × n is formed.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from ..stats._groups import blocks, spans

MAX_EXACT_ROWS = 2500
N_LANDMARKS, LANDMARK_CELLS = (512, 768), 7_500_000  # at least and at most; rows × landmarks
BAND = 128  # columns of a triangular product that are worked out at once
JITTER = 1e-3  # keeps the landmarks' kernel matrix positive definite in single precision
ROUNDING = 1e-4  # blunts the exponential kernel's cusp, which would magnify rounding errors
FARTHEST = 30.0  # exp(-30) is as good as zero, and smaller numbers are slow to multiply


class Kernel(NamedTuple):
    """exp(-rate × distance^power), where the mean squared distance between rows is 1."""

    power: int  # 1 or 2
    rate: float
    ridge: float


KERNELS = (Kernel(1, 1.0, 0.3), Kernel(2, 2.0, 0.5))


class KernelRidge(NamedTuple):
    """Class shares as a weighted sum of 1 + exp(-rate × distance^power) over the landmarks."""

    power: int
    rate: float
    coefficients: np.ndarray  # (landmarks, k)


def similarity(squared: np.ndarray, power: int, rate: float) -> np.ndarray:
    """The kernel, plus 1 for an intercept."""
    values = squared + ROUNDING
    if power == 1:
        np.sqrt(values, out=values)
    values *= -rate
    np.exp(np.maximum(values, -FARTHEST, out=values), out=values)
    values += 1
    return values


def _inverse_factor(matrix: np.ndarray, ridge: float) -> np.ndarray:
    """The lower triangular R with RᵀR = (matrix + ridge × I)⁻¹. Overwrites the matrix."""
    matrix[np.diag_indices_from(matrix)] += ridge
    potrf, trtri = lapack.get_lapack_funcs(("potrf", "trtri"), (matrix,))
    factor, failed = potrf(matrix.T, lower=True, overwrite_a=True)
    if failed:
        raise np.linalg.LinAlgError("a kernel matrix is not positive definite")
    return trtri(factor, lower=True, overwrite_c=True)[0]


def exact_ridge(
    gram: np.ndarray, targets: np.ndarray, ridge: float, groups: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Coefficients, and predictions with each group left out. Here I - H = ridge × (K + ridge × I)⁻¹."""
    root = _inverse_factor(gram, ridge).T
    coefficients = root @ (root.T @ targets)
    held_out = targets.copy()
    for rows in blocks(groups):
        part = root[rows]
        held_out[rows] -= np.linalg.solve(part @ part.mT, coefficients[rows])
    return coefficients, held_out


def landmark_ridge(
    cross: np.ndarray, landmarks: np.ndarray, targets: np.ndarray, ridge: float, groups: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The same from the (n, m) kernel between all rows and the rows ``landmarks``, which is overwritten."""
    to_features = _inverse_factor(cross[landmarks], JITTER)
    features = _times_upper(cross, to_features.T)
    to_basis = _inverse_factor(features.T @ features, ridge)
    basis = _times_upper(features, to_basis.T)  # H = basis basisᵀ
    weights = basis.T @ targets
    residuals = left_out(basis, targets - basis @ weights, groups)
    return to_features.T @ (to_basis.T @ weights), targets - residuals


def _times_upper(X: np.ndarray, upper: np.ndarray) -> np.ndarray:
    """X @ upper, in place. SciPy's triangular product would hold up all other threads."""
    for rows in spans(len(X), 8 * BAND):
        for band in spans(len(upper), BAND)[::-1]:
            X[rows, band] = X[rows, : band.stop] @ upper[: band.stop, band]
    return X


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


def choose_landmarks(n: int, rng: np.random.Generator) -> np.ndarray:
    size = np.clip(LANDMARK_CELLS // n, *N_LANDMARKS)
    return np.arange(n) if n <= MAX_EXACT_ROWS else rng.choice(n, size, replace=False)


def fit_kernel(
    kernel: Kernel,
    replicates: float,
    squared: np.ndarray,
    landmarks: np.ndarray,
    targets: np.ndarray,
    groups: np.ndarray,
) -> tuple[KernelRidge, np.ndarray]:
    """A fit to (n, k) targets from the squared distances to the landmarks, and its held-out predictions."""
    cross, ridge = similarity(squared, kernel.power, kernel.rate), kernel.ridge * replicates
    if len(landmarks) == len(targets):
        coefficients, held_out = exact_ridge(cross, targets, ridge, groups)
    else:
        coefficients, held_out = landmark_ridge(cross, landmarks, targets, ridge, groups)
    return KernelRidge(kernel.power, kernel.rate, coefficients), held_out
