"""Standardised columns, their principal axes, and linear maps onto a few directions."""

from dataclasses import dataclass

import numpy as np
from sklearn.utils.extmath import randomized_svd

FARTHEST = 1e100  # standardised values are capped here, so that their squares stay finite
ROUNDING = 1e-10  # a variance this far below the largest is rounding error


@dataclass(frozen=True, eq=False)
class Projection:
    centre: np.ndarray  # (p,)
    scale: np.ndarray  # (p,) infinite for a column that plays no part
    axes: np.ndarray  # (p, d)

    def apply(self, X: np.ndarray) -> np.ndarray:
        return standardise(X, self.centre, self.scale) @ self.axes


def standardise(X: np.ndarray, centre: np.ndarray, scale: np.ndarray, cap: float = FARTHEST) -> np.ndarray:
    with np.errstate(over="ignore"):
        standard = (X - centre) / scale
    return np.clip(standard, -cap, cap, out=standard)


def principal_axes(
    centred: np.ndarray, most: int | None = None, *, iterations: int | None = None, seed: int = 0
) -> tuple[np.ndarray, np.ndarray]:
    """The (d,) sums of squares, falling, and the (p, d) unit directions along which the rows vary most.

    They are exact, by way of the smaller Gram matrix, unless ``iterations`` asks for a randomised SVD
    with so many power iterations. Flat directions are left out, but one direction always remains.
    """
    n, p = centred.shape
    if iterations is None:
        squares, axes = np.linalg.eigh(centred.T @ centred if p <= n else centred @ centred.T)
        squares, axes = squares[::-1][:most], axes[:, ::-1][:, :most]
    else:
        _, lengths, rows = randomized_svd(centred, most, n_iter=iterations, random_state=seed)
        squares, axes = lengths**2, rows.T
    rank = max(1, int(np.sum(squares > ROUNDING * squares[0])))
    squares, axes = np.maximum(squares[:rank], 0), axes[:, :rank]
    if iterations is None and p > n:
        axes = centred.T @ axes / np.sqrt(squares) if squares[0] else np.eye(p, 1)
    return squares, axes


def with_fixed_signs(axes: np.ndarray) -> np.ndarray:
    """Rounding decides an eigenvector's sign, and would otherwise send a seed down another path."""
    return axes * np.sign(axes[np.abs(axes).argmax(axis=0), np.arange(axes.shape[1])])
