"""What the default estimators share: everything between a user's table and a matrix."""

import warnings
from dataclasses import dataclass, field
from hashlib import blake2b
from typing import Any, ClassVar

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from .._errors import InputError
from .._runtime import RandomState, seed_of
from .._wording import count, listing
from ..features._alignment import aligned
from ..features._encoder import Encoder
from ..features._labels import Labels, encode_labels, factorise, match_labels
from ..features._training import Training, encode_training
from ..features.blocks._block import Request, Tally
from ..stats._batch import Encoded, unmeasured_rows
from ..stats._groups import random_rows, strata_of, stratified_sample
from ._preprocessor import steps_for

MOST_KEPT_ROWS, MOST_KEPT_CELLS = 25_000, 2**23  # no engine learns from much more
LEAST_KEPT_PER_CLASS = 15
MOST_HELD_ROWS = 200_000  # of a longer table, a classifier holds a sample


def specimen_hashes(groups: Any, salt: int) -> np.ndarray:
    """(n,) uint64, by which a group is known again without its name being kept. A blank is 0."""
    names, codes, _ = factorise(groups, len(groups), "groups")
    texts = [
        str(int(name) if isinstance(name, float) and name.is_integer() else name) for name in names.tolist()
    ]
    digests = [blake2b(text.encode(), digest_size=8, salt=salt.to_bytes(8)).digest() for text in texts]
    return np.frombuffer(b"".join([*digests, bytes(8)]), "<u8")[codes]


@dataclass(kw_only=True, eq=False, repr=False)
class TableEstimator(BaseEstimator):
    """A subclass fits `_state`, which a model file caches under the name `_engine`.

    The attributes with an underscore are for `dubio.api`, `dubio.plots` and the model file too.
    """

    preprocess: Any = None
    keep: Any = None
    text: Any = None
    text_model: Any = None
    image: Any = None
    image_model: Any = None
    n_jobs: int | None = None
    random_state: RandomState = None
    verbose: bool = False

    notes_: list[str] = field(init=False)
    _facts: Training = field(init=False)  # the labelled rows or a sample, from which any engine can be fitted
    _seed: int = field(init=False)
    _state: Any = field(init=False)  # plain records and arrays
    _state_type: ClassVar[Any]
    _engine: ClassVar[str]
    __metadata_request__fit: ClassVar = {"groups": True}

    def _read_labels(self, y: Any, n_rows: int) -> Labels:
        return encode_labels(y, n_rows)

    def _training(self, X: Any, y: Any, groups: Any, *, optional: bool = False) -> Training:
        """X may be a `Training` already, from a caller that needs the encoded rows too."""
        if isinstance(X, Training):
            return X
        y, groups = aligned(y, "y", X), aligned(groups, "groups", X, y)
        return encode_training(X, y, groups, self._request()._replace(optional=optional), self._read_labels)

    def _keep(self, data: Training, seed: int) -> None:
        rng, strata = np.random.default_rng(seed), strata_of(data.y)
        most = min(MOST_KEPT_ROWS, MOST_KEPT_CELLS // max(len(data.encoder.names), 1))
        some = random_rows(strata, MOST_HELD_ROWS, most // (int(strata.max()) + 1), rng)
        data = data.take(some[stratified_sample(strata[some], most, LEAST_KEPT_PER_CLASS, rng)])
        salt, specimens, groups = data.salt, data.specimens, data.groups
        if (
            salt is None
        ):  # of the rows, so that it differs between models and the same fit gives the same file
            salt = int.from_bytes(blake2b(data.X[:100].tobytes(), digest_size=6).digest())
        if specimens is None and groups is not None and data.group_names is not None:
            named, specimens = groups < len(data.group_names), np.zeros(len(groups), np.uint64)
            specimens[named] = specimen_hashes(data.group_names[groups[named]], salt)
        y = data.y.astype(np.intp) if data.y.ndim == 1 and data.y.dtype.kind == "i" else data.y
        self._adopt(data._replace(y=y, ids=None, group_names=None, specimens=specimens, salt=salt), seed)

    def _request(self) -> Request:
        return Request(
            steps=None if self.preprocess is None else steps_for(self.preprocess),
            axis=getattr(self.preprocess, "axis", None),
            keep=self.keep,
            text=self.text,
            text_model=self.text_model,
            image=self.image,
            image_model=self.image_model,
            n_jobs=self.n_jobs,
            verbose=self.verbose,
        )

    def _encoder(self) -> Encoder:
        """Once fitted, ``text_model`` may be set to another place that holds the same model."""
        check_is_fitted(self, "_state")
        return self._facts.encoder.moved_to(self._request())

    def _adopt(self, facts: Training, seed: int) -> None:
        self._facts, self._seed = facts, seed
        self.n_features_in_ = len(facts.encoder.columns)
        if len(facts.classes):
            self.classes_ = facts.classes
        if facts.encoder.named:
            self.feature_names_in_ = np.array(facts.encoder.columns, dtype=object)
        elif hasattr(self, "feature_names_in_"):
            del self.feature_names_in_

    def _encode(self, X: Any) -> Encoded:
        """Encode new rows as the training rows were, unless that has been done."""
        encoder, name = self._encoder(), type(self).__name__
        if not encoder.features:
            raise InputError(
                "The fit had no features, so it cannot judge new rows. Fit again with some as X."
            )
        if isinstance(X, Encoded):
            return X
        encoded = encoder.transform(X, name, self._request())
        if encoder.named and len(encoder.columns) > 1 and not hasattr(X, "columns"):
            warnings.warn(
                f"X does not have valid feature names, but {name} was fitted with feature names. Its columns "
                "were taken to be in the order of feature_names_in_.",
                stacklevel=3,
            )
        return encoded

    def _matrix(self, X: Any) -> np.ndarray:
        """`_encode` for a method that returns no notes. It warns of more than a few ordinary blanks."""
        encoded = self._encode(X)
        matrix, missing = encoded.X, encoded.missing
        warned: list[str] = [note for note in encoded.notes if isinstance(note, Tally) and note.cells.subject]
        if missing is not None:
            if n_blank := int(missing.all(axis=1).sum()):
                warned.append(f"The answer for {count(n_blank, 'row')} with no measurements is only a guess.")
            elif len(matrix) > 1 and len(empty := np.flatnonzero(missing.all(axis=0))):
                names = dict.fromkeys(map(self._facts.encoder.column_of, empty.tolist()))
                warned.append(f"No row has a value for {listing(names)}, so those were all filled in.")
        for note in warned:
            warnings.warn(str(note), stacklevel=3)
        return matrix

    def _refit(self) -> None:
        """Fit `_state` from the facts alone."""
        raise NotImplementedError

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags


class TableClassifier(ClassifierMixin, TableEstimator):
    def _prepare(self, X: Any, y: Any, groups: Any) -> Training:
        """Encode, and keep the facts. The rows are in memory: all of them, or a sample of a long table."""
        data, seed = _measured(self._training(X, y, groups)), seed_of(self.random_state)
        self._keep(data, seed)
        if len(data.y) > MOST_HELD_ROWS or not isinstance(data.rows, Encoded):
            least = MOST_KEPT_ROWS // len(data.classes)
            data = data.take(random_rows(data.y + 1, MOST_HELD_ROWS, least, np.random.default_rng(seed)))
        return data._replace(y=data.y.astype(np.intp))

    def _proba(self, X: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def predict_proba(self, X: Any) -> np.ndarray:
        """(n, c) probability of each known class, for each row by itself. Training rows are not held out."""
        return self._proba(self._matrix(X))

    def predict(self, X: Any) -> np.ndarray:
        """The most probable known class of each row."""
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The accuracy of `predict` on the rows whose label is not blank."""
        best = self.predict_proba(X).argmax(axis=1)
        names, codes, _ = factorise(aligned(y, "y", X), len(best), "labels")
        if not (labelled := codes >= 0).any():
            raise InputError("Every label is blank, so there is nothing to score.")
        hits = match_labels(names, self.classes_)[codes] == best
        weights = None if sample_weight is None else np.asarray(sample_weight)[labelled]
        return float(np.average(hits[labelled], weights=weights))


def _measured(data: Training) -> Training:
    """With a blank label where every cell was filled in, or a class would learn the filling."""
    y = data.y.copy()
    y[unmeasured_rows(data.rows)] = -1
    if len(lost := np.setdiff1d(data.y, np.append(y, -1))):
        raise InputError(
            f"No row of {listing(data.classes[lost])} has a measurement that can be read, so there is "
            "nothing to learn it from. Check its cells or files, or leave it out."
        )
    return data._replace(y=y)
