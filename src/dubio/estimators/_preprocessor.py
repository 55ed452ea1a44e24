"""The preprocessing of spectra, as a scikit-learn transformer."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from .._errors import InputError
from .._wording import quote
from ..features._spectra import (
    MIN_NEIGHBOURS,
    PRESETS,
    Steps,
    axis_value,
    in_crop,
    preprocess,
    spectral_axis,
    stated_axis,
)
from ._settings import check_setting, is_between

AXIS_TOLERANCE = 1e-5  # relative: a name may be rounded to six digits


@dataclass(kw_only=True, eq=False, repr=False)
class SpectraPreprocessor(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """Crop, despike, subtract the baseline, smooth or differentiate, and normalise, in that order.

    The defaults are the ``"raman"`` preset. None or False turns a step off.

    Parameters
    ----------
    crop : (low, high) or None
        The part of the axis to keep, ends included.
    despike : bool
        Remove cosmic spikes of one or two points.
    baseline : float or None
        Subtract an asymmetric least squares baseline (Eilers and Boelens). It follows humps broader
        than about this width, in the units of the axis; raise it for a stiffer baseline.
    smooth : odd int or None
        The points in the window of a quadratic Savitzky-Golay filter.
    derivative : 0, 1 or 2
        Differentiate with respect to the axis, with the same filter.
    normalize : "vector", "snv" or None
        Scale each spectrum to unit length, or to mean 0 and standard deviation 1.
    axis : array of shape (points,) or None
        Each column's wavenumber or wavelength. By default it is read from a frame's column names;
        failing that, the columns count as 0, 1, 2, …

    Attributes
    ----------
    axis_ : ndarray
        The axis of the transformed spectra.
    """

    crop: tuple[float, float] | None = None
    despike: bool = True
    baseline: float | None = 300.0
    smooth: int | None = 7
    derivative: int = 0
    normalize: str | None = "vector"
    axis: ArrayLike | None = None

    def fit(self, X: Any, y: Any = None) -> Self:
        """Note the axis of the (n, points) spectra ``X``."""
        self._steps = steps_for(self)
        named = spectral_axis(getattr(X, "columns", ()))
        axis = named if self.axis is None else self.axis
        self._axis = stated_axis(axis, validate_data(self, X).shape[1])
        self._named = named if named is not None or axis is None else self._axis
        self._kept = in_crop(self._axis, self._steps.crop)
        self.axis_ = self._axis[self._kept]
        return self

    def transform(self, X: Any) -> np.ndarray:
        """The preprocessed spectra, with one column for each point of ``axis_``."""
        check_is_fitted(self)
        values = validate_data(self, X, dtype=[np.float64, np.float32], reset=False)
        self._check_axis(getattr(X, "columns", ()))
        return preprocess(values, self._axis, self._steps)

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> np.ndarray:
        """The names of the columns that cropping keeps."""
        return super().get_feature_names_out(input_features)[self._kept]

    def _check_axis(self, names: Sequence[object]) -> None:
        """scikit-learn compares columns' names only if they are strings."""
        given = np.array([axis_value(name) for name in names], dtype=np.float64)
        if self._named is None or np.array_equal(given, np.arange(len(given))):
            return
        if (differs := abs(given - self._named) > AXIS_TOLERANCE * abs(self._named)).any():
            j = differs.argmax()
            raise InputError(
                f"Column {j + 1} of these spectra is at {given[j]:g}, where it was at {self._named[j]:g} in "
                "fit. Interpolate them onto that axis, or give the preprocessor to an estimator as "
                "preprocess, which does so."
            )

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def steps_for(preprocess: str | SpectraPreprocessor) -> Steps:
    """The checked steps of a preset's name or of a preprocessor, fitted or not."""
    if isinstance(preprocess, str) and preprocess in PRESETS:
        return PRESETS[preprocess]
    if not isinstance(preprocess, SpectraPreprocessor):
        raise InputError(
            f"preprocess is {quote(preprocess)}. Use 'raman', 'nir', a SpectraPreprocessor or None."
        )
    crop, despike, baseline = preprocess.crop, preprocess.despike, preprocess.baseline
    smooth, derivative, normalize = preprocess.smooth, preprocess.derivative, preprocess.normalize
    is_pair = crop is None or (np.shape(crop) == (2,) and all(isinstance(end, Real) for end in crop))
    is_width = not baseline or (baseline is not True and is_between(baseline, 0))
    is_window = not smooth or (isinstance(smooth, Integral) and smooth >= MIN_NEIGHBOURS and smooth % 2 == 1)
    is_norm = normalize in ("vector", "snv", None, False)
    check_setting("crop", crop, is_pair, "a pair (low, high) or None")
    check_setting("despike", despike, despike in (True, False, None), "True or False")
    check_setting("baseline", baseline, is_width, "a width in the units of the axis, such as 300, or None")
    check_setting("smooth", smooth, is_window, "an odd number of points, at least 3, or None")
    check_setting("derivative", derivative, derivative in (0, 1, 2, None), "0, 1 or 2")
    check_setting("normalize", normalize, is_norm, "'vector', 'snv' or None")
    return Steps(
        crop=None if crop is None else (float(min(crop)), float(max(crop))),
        despike=bool(despike),
        baseline=float(baseline) if baseline else None,
        smooth=int(smooth) if smooth else None,
        derivative=int(derivative or 0),
        normalize=normalize or None,
    )
