"""The classifier of model format 1, frozen.

Such a file lacks the rows to fit another from, so it keeps predicting with the one that it stores.
Nothing here may follow a change of engine.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import softmax

from ...stats._neighbours import squared_distances


class Scaling1(NamedTuple):
    low: np.ndarray
    high: np.ndarray
    centre: np.ndarray
    factor: np.ndarray


class Linear1(NamedTuple):
    coefficients: np.ndarray
    intercept: np.ndarray


class Kernel1(NamedTuple):
    power: int
    rate: float
    coefficients: np.ndarray


class Forest1(NamedTuple):
    roots: np.ndarray
    column: np.ndarray
    threshold: np.ndarray
    children: np.ndarray
    starts: np.ndarray
    classes: np.ndarray
    shares: np.ndarray

    def votes(self, Z: np.ndarray, k: int) -> np.ndarray:
        Z, node = Z.astype(np.float32), np.tile(self.roots, (len(Z), 1))
        while (inner := self.column[node] >= 0).any():
            above = np.take_along_axis(Z, self.column[node], 1) > self.threshold[node]
            node = np.where(inner, self.children[node, above.astype(int)], node)
        leaves = sparse.csr_array((self.shares, self.classes, self.starts), (len(self.column), k))
        return np.asarray(sum(leaves[tree].toarray() for tree in node.T)) / len(self.roots)


class Members1(NamedTuple):
    scaling: Scaling1
    linear: tuple[Linear1, ...]
    projection: np.ndarray
    landmarks: np.ndarray
    kernels: tuple[Kernel1, ...]
    forest: Forest1 | None


class Blend1(NamedTuple):
    weights: np.ndarray
    bias: np.ndarray


class Pairs1(NamedTuple):
    source: np.ndarray
    target: np.ndarray
    rates: np.ndarray


class Classifier1(NamedTuple):
    members: Members1
    blend: Blend1
    unmixed: Pairs1

    def proba(self, X: np.ndarray) -> np.ndarray:
        (low, high, centre, factor), linear, projection, landmarks, kernels, forest = self.members
        Z, k = (np.clip(X, low, high) - centre) * factor, len(self.blend.bias)
        terms = [Z @ fit.coefficients + fit.intercept for fit in linear]
        if forest is not None:
            squared = squared_distances(Z @ projection, landmarks.astype(float)) + 1e-4
            shares = [(1 + np.exp(-rate * squared ** (power / 2))) @ fit for power, rate, fit in kernels]
            source, target, rates = self.unmixed
            mixing = np.diag(1.0 - np.bincount(source, rates, k))
            mixing[source, target] = rates
            unmixed = np.array([*shares, forest.votes(Z, k)]) @ np.linalg.inv(mixing)
            terms += list(np.log(np.maximum(unmixed, 0) + 0.1))
        return softmax(np.tensordot(self.blend.weights, terms, 1) + self.blend.bias, axis=1)
