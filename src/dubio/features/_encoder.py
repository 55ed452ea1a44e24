"""The recipe, learnt from the training table, that turns any table like it into a matrix."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from .._errors import InputError
from .._limits import most_bytes, size_limit
from .._wording import count, listing, quote
from ._columns import Columns, as_columns, as_text
from ._missing import Imputer, fill_gaps, fit_imputer
from ._request import NO_REQUEST, Request
from ._roles import Roles
from ._spectra import MIN_POINTS, Steps, axis_value, preprocess, resample, spectral_axis
from ._text import Embeddings, Text, embed_columns, excerpts

MOST_LEVELS = 50  # of one categorical column; rarer values get no indicator of their own
LEAST_OVERLAP = 0.6  # of the training axis; below this, a batch's spectra would be largely guessed


class Encoded(NamedTuple):
    X: np.ndarray  # (n, p) finite, in the user's units, laid out as in Features
    notes: tuple[str, ...]
    missing: np.ndarray | None = None  # (n, p) the cells that were not measured, if there are any


class Features(NamedTuple):
    """The columns of a matrix: any spectrum, other numbers, embeddings, then 0/1 indicators."""

    names: tuple[str, ...]
    n_numeric: int  # embeddings included
    axis: np.ndarray | None
    categories: tuple[str, ...] = ()  # the user's column behind each indicator
    n_embedded: int = 0

    def column_of(self, j: int) -> str:
        return self.names[j] if j < self.n_numeric else self.categories[j - self.n_numeric]

    @property
    def embedded(self) -> slice:
        """The columns that text adds: repeats of the numbers, then embeddings. None is evidence to show."""
        return slice(self.n_numeric - self.n_embedded, self.n_numeric)


class Gaps(NamedTuple):
    """How many cells were filled in, and in how many rows."""

    cells: int
    rows: int

    def notes(self) -> tuple[str, ...]:
        if not self.cells:
            return ()
        return (
            f"Filled in {count(self.cells, 'missing cell')} in {count(self.rows, 'row')} from the other "
            "values of the same row. Results for those rows are less certain.",
        )


class Category(NamedTuple):
    column: str
    levels: tuple[str, ...]  # in lower case


@dataclass(frozen=True, eq=False)
class Encoder:
    columns: tuple[str, ...]  # of the training table, used or not
    named: bool  # whether a batch is matched by name, or by position
    label_name: str | None  # so that a batch's own labels can be recognised
    numeric: tuple[str, ...]  # the spectrum's columns come first
    categories: tuple[Category, ...]
    ignored: dict[str, str]  # column: reason
    imputer: Imputer
    input_axis: np.ndarray | None  # of the spectrum as measured
    axis: np.ndarray | None  # of the spectrum in the matrix, which fills its first len(axis) columns
    steps: Steps | None
    text: Text | None = None

    @property
    def features(self) -> tuple[str, ...]:
        """The user's columns that are used."""
        return self.numeric + self.text_columns + tuple(category.column for category in self.categories)

    @property
    def text_columns(self) -> tuple[str, ...]:
        return () if self.text is None else self.text.columns

    @property
    def names(self) -> tuple[str, ...]:
        """One name for each column of the matrix."""
        indicators = [f"{column} = {level}" for column, levels in self.categories for level in levels]
        numbers = [name for name, keep in zip(self.numeric, self._uncropped(), strict=True) if keep]
        return (*numbers, *(() if self.text is None else self.text.names(numbers)), *indicators)

    @property
    def n_numeric(self) -> int:
        return len(self.names) - sum(len(category.levels) for category in self.categories)

    def _uncropped(self) -> np.ndarray:
        """A mask of the numeric columns that reach the matrix."""
        kept = np.ones(len(self.numeric), bool)
        if self.input_axis is not None and self.axis is not None:
            kept[: len(self.input_axis)] = np.isin(self.input_axis, self.axis)
        return kept

    def describe(self) -> Features:
        categories = tuple(column for column, levels in self.categories for _ in levels)
        text = self.text
        n_embedded = 0 if text is None else text.repeats * int(self._uncropped().sum()) + text.means.size
        return Features(self.names, self.n_numeric, self.axis, categories, n_embedded)

    def without_embeddings(self, values: np.ndarray) -> np.ndarray:
        """One value for each column of the matrix, with 0 for those that mean nothing to a reader."""
        values = values.copy()
        values[self.describe().embedded] = 0
        return values

    def in_own_columns(self, parts: np.ndarray) -> tuple[np.ndarray, tuple[str, ...]]:
        """Rows of whitened deviations, and their names, with one for each of the user's numbers and texts.

        A number's takes in its repeats', and a text's is the largest of its embedding's.
        """
        if self.text is None:
            return parts, self.names
        features, (n_texts, width) = self.describe(), self.text.means.shape
        first, stop = features.embedded.start, features.n_numeric
        texts = np.abs(parts[:, stop - n_texts * width : stop]).reshape(-1, n_texts, width).max(axis=2)
        parts, names = parts.copy(), list(features.names)
        parts[:, :first] *= np.sqrt(1 + self.text.repeats)
        parts[:, first:stop] = 0
        parts[:, first : first + n_texts], names[first : first + n_texts] = texts, self.text.columns
        return parts, tuple(names)

    def moved_to(self, request: Request) -> "Encoder":
        """With its pretrained models sought where the request says."""
        return self if self.text is None else replace(self, text=self.text.moved_to(request.text_model))

    def texts(self, X: Any) -> pl.Series | None:
        """The rows' texts, for people to read."""
        return None if self.text is None else excerpts(self._as_trained(as_columns(X)), self.text.columns)

    def transform(self, X: Any, owner: str = "the model", run: Request = NO_REQUEST) -> Encoded:
        encoded, gaps = self.encode(as_columns(X), owner, run)
        return encoded._replace(notes=encoded.notes + gaps.notes())

    def _as_trained(self, columns: Columns, owner: str = "the model") -> Columns:
        """The columns under training's names."""
        if columns.only_texts:
            if not self.text_columns:
                raise InputError(f"X is a list of texts, but {owner} was fitted without text. Give a table.")
            return columns.renamed(self.text_columns[:1])
        if not (self.named and columns.named):
            if len(columns.names) != len(self.columns):
                raise InputError(
                    f"X has {len(columns.names)} features, but {owner} is expecting {len(self.columns)} "
                    "features as input. Give the columns of the training data, in the same order."
                )
            return columns.renamed(self.columns)
        names = in_training_case(columns.names, self.columns)
        return columns if names == columns.names else columns.renamed(names)

    def encode(
        self,
        columns: Columns,
        owner: str = "the model",
        run: Request = NO_REQUEST,
        embeddings: Embeddings | None = None,
    ) -> tuple[Encoded, Gaps]:
        """The gaps are reported apart, so that they can be summed over the parts of a batch."""
        columns = self._as_trained(columns, owner)
        spectrum = self._other_spectrum(columns)
        n_points = 0 if spectrum is None or self.input_axis is None else len(self.input_axis)
        notes = self._match(columns.names, self.features[n_points:], spectrum[0] if spectrum else ())
        self._check_size(len(columns.data))
        numbers, strays = columns.numbers(self.numeric[n_points:])
        gaps = np.sum(~np.isfinite(numbers), axis=1)
        if spectrum is not None:
            values, more_strays = columns.numbers(spectrum[0])
            gaps += np.sum(~np.isfinite(values), axis=1)
            values, note = self._interpolate(values, spectrum[1])
            numbers, notes = np.hstack([values, numbers]), [note, *notes, *more_strays]
        absent = [~np.isfinite(numbers)[:, self._uncropped()]]
        if spectrum is not None or gaps.any():
            numbers = fill_gaps(self.imputer, numbers)
        blocks = [self._preprocess(numbers)]
        if self.text is not None:
            embeddings = embeddings or embed_columns(self.text, columns, run)
            blocks += [*[blocks[0]] * self.text.repeats, embeddings.X]
            absent += [*[absent[0]] * self.text.repeats, embeddings.missing]
            notes += embeddings.notes
        for category in self.categories:
            text = _category_text(columns.series(columns.names.index(category.column)))
            blocks.append(_indicators(text, category.levels).astype(numbers.dtype))
            absent.append(np.repeat(text.is_null().to_numpy()[:, None], len(category.levels), axis=1))
            notes += _unseen_levels(text, category)
        matrix = np.hstack([block for block in blocks if block.shape[1]]) if len(blocks) > 1 else blocks[0]
        missing = np.hstack(absent) if any(block.any() for block in absent) else None
        return Encoded(matrix, (*notes, *strays), missing), Gaps(int(gaps.sum()), int(np.count_nonzero(gaps)))

    def _check_size(self, n_rows: int) -> None:
        """A small table of categories can make a huge matrix."""
        width = sum(len(category.levels) for category in self.categories)
        if 8 * n_rows * width > most_bytes():
            widest = sorted(self.categories, key=lambda category: -len(category.levels))
            raise InputError(
                f"The categories make {width:,} columns of indicators, which for {count(n_rows, 'row')} "
                f"is past {size_limit()}. Use fewer rows, or leave out some columns (--ignore), such as "
                f"{listing(category.column for category in widest)}."
            )

    def _other_spectrum(self, columns: Columns) -> tuple[tuple[str, ...], np.ndarray] | None:
        """The batch's spectral columns and their axis, unless they include the training ones."""
        if self.input_axis is None or set(self.numeric[: len(self.input_axis)]) <= set(columns.names):
            return None
        names = sorted((name for name in columns.names if axis_value(name) is not None), key=axis_value)  # type: ignore[arg-type]
        axis = spectral_axis(names)
        return None if axis is None else (tuple(names), axis)

    def _match(self, given: tuple[str, ...], wanted: tuple[str, ...], spectrum: tuple[str, ...]) -> list[str]:
        present = set(given)
        if missing := [name for name in wanted if name not in present]:
            raise InputError(
                f"The batch lacks {count(len(missing), 'column')} that training used: {listing(missing)}. "
                "Add what is missing, or train without it (--ignore)."
            )
        expected = {*self.columns, *spectrum}
        if extra := [name for name in given if name not in expected]:
            return [f"Left out of the batch, since training had no such column: {listing(extra)}."]
        return []

    def _interpolate(self, values: np.ndarray, axis: np.ndarray) -> tuple[np.ndarray, str]:
        """Spectra on the training axis, with gaps where their own axis does not reach."""
        onto = self.input_axis
        assert onto is not None
        slack = np.median(np.diff(axis)) / 2
        covered = (onto >= axis[0] - slack) & (onto <= axis[-1] + slack)
        ranges = f"{axis[0]:g} to {axis[-1]:g}", f"{onto.min():g} to {onto.max():g}"
        if covered.mean() < LEAST_OVERLAP:
            raise InputError(
                f"The batch's spectra ({ranges[0]}) overlap only {covered.mean():.0%} of the training axis "
                f"({ranges[1]}), and {LEAST_OVERLAP:.0%} is needed. Check that both use the same units, "
                "or crop the training spectra to the batch's range."
            )
        note = (
            f"The batch's spectra are on another axis ({len(axis):,} points, {ranges[0]}), so they were "
            f"interpolated onto the overlap with the training axis ({len(onto):,} points, {ranges[1]})."
        )
        if not covered.all():
            note += f" The {count(int(np.sum(~covered)), 'point')} beyond it were estimated from the rest."
        return np.where(covered, resample(values, axis, onto), np.nan), note

    def _preprocess(self, numbers: np.ndarray) -> np.ndarray:
        if self.steps is None or self.input_axis is None:
            return numbers
        n_points = len(self.input_axis)
        spectra, _ = preprocess(numbers[:, :n_points], self.input_axis, self.steps)
        return np.hstack([spectra, numbers[:, n_points:]])


def fit_encoder(
    columns: Columns, roles: Roles, steps: Steps | None, axis: Any, label_name: str | None
) -> Encoder:
    """Learn the recipe. ``axis`` is that of the numeric columns, where no header gives it."""
    numeric, input_axis = _spectrum_first(roles.numeric)
    if axis is not None or (steps is not None and input_axis is None):
        numeric, input_axis = roles.numeric, _stated_axis(axis, len(roles.numeric))
    numbers, _ = columns.numbers(numeric)
    kept_axis = input_axis
    if steps is not None and input_axis is not None:
        kept_axis = preprocess(np.empty((0, len(input_axis))), input_axis, steps)[1]
    categories = tuple(
        Category(name, _levels(columns.series(columns.names.index(name)))) for name in roles.categorical
    )
    return Encoder(
        columns=columns.names,
        named=columns.named,
        label_name=label_name,
        numeric=numeric,
        categories=categories,
        ignored=roles.ignored,
        imputer=fit_imputer(numbers),
        input_axis=input_axis,
        axis=kept_axis,
        steps=steps,
    )


def _spectrum_first(numeric: tuple[str, ...]) -> tuple[tuple[str, ...], np.ndarray | None]:
    points = [name for name in numeric if axis_value(name) is not None]
    axis = spectral_axis(points)
    if axis is None:
        return numeric, None
    return (*points, *(name for name in numeric if axis_value(name) is None)), axis


def _stated_axis(axis: Any, n_points: int) -> np.ndarray:
    if axis is None:
        if n_points < MIN_POINTS:
            raise InputError(
                f"Preprocessing is for spectra, and this table has only {count(n_points, 'numeric column')}. "
                "Leave out the preprocess option."
            )
        return np.arange(n_points, dtype=np.float64)
    axis = np.asarray(axis, dtype=np.float64)
    if axis.shape != (n_points,) or len(np.unique(axis[np.isfinite(axis)])) < n_points:
        raise InputError(f"axis must hold {n_points:,} different finite numbers, one per numeric column.")
    return axis


def in_training_case(given: tuple[str, ...], trained: tuple[str, ...]) -> tuple[str, ...]:
    """The batch's names, with training's for those that match just one of them in all but case."""
    if given == trained:
        return given
    spelling = {name.casefold(): name for name in trained}
    ours, theirs = (Counter(map(str.casefold, names)) for names in (trained, given))
    return tuple(
        spelling[key] if ours[key := name.casefold()] == theirs[key] == 1 else name for name in given
    )


def _category_text(column: pl.Series) -> pl.Series:
    return as_text(column).str.to_lowercase()


def _levels(column: pl.Series) -> tuple[str, ...]:
    counts = _category_text(column).drop_nulls().rename("level").value_counts()
    commonest = counts.sort("count", "level", descending=[True, False]).head(MOST_LEVELS)
    return tuple(sorted(commonest["level"]))


def _indicators(text: pl.Series, levels: tuple[str, ...]) -> np.ndarray:
    """A blank or unseen value switches none of them on."""
    return np.column_stack([text.eq_missing(level).to_numpy() for level in levels])


def _unseen_levels(text: pl.Series, category: Category) -> list[str]:
    unseen = text.filter(~text.is_in(category.levels)).unique().sort()
    if unseen.is_empty():
        return []
    return [f"In {quote(category.column)}, rare or unseen values were read as blank: {listing(unseen)}."]
