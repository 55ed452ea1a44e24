"""Model files: one zip of versioned JSON and plain arrays. docs/model-files.md gives the format.

The field names of every record reachable from STATE are part of that format. To change one,
raise VERSION and migrate older files in `load`.
"""

import json
import os
import zipfile
import zlib
from numbers import Integral
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from sklearn.utils.validation import check_is_fitted

from ... import __version__
from ..._errors import InputError
from ..._wording import quote
from ...audit._audit import Classifier
from ...estimators._auditor import LabelAuditor
from ...estimators._batch_result import OpenSetModel
from ...estimators._open_set import OpenSetClassifier
from ...features._encoder import Encoder
from ...features._inputs import record_columns
from ...features._spectra import SpectraPreprocessor
from .._source import check_unpacked, reading
from .._staging import staged_file
from ._records import from_plain, to_plain

FORMAT, VERSION = "dubio-model", 1
MANIFEST = "dubio-model.json"
MOST_MANIFEST_BYTES = 2**27  # the names of 100,000 columns, several times over

# What zipfile, json, NumPy and from_plain raise between them on a file that is not as written.
_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    LookupError,
    TypeError,
    ValueError,
    RuntimeError,
    MemoryError,
)

COMMON = {"_encoder": Encoder, "classes_": np.ndarray, "notes_": list[str]}
STATE: dict[type, dict[str, Any]] = {  # each fitted attribute and its type
    OpenSetClassifier: COMMON | {"_model": OpenSetModel},
    LabelAuditor: COMMON
    | dict.fromkeys(
        ["_recorded", "mislabel_proba_", "flagged_", "disputed_", "suggested_labels_", "flip_matrix_"],
        np.ndarray,
    )
    | {
        "_model": Classifier,
        "noise_rate_": float,
        "noise_rate_interval_": tuple[float, float],
        "verdict_": str,
    },
}


class Settings(NamedTuple):
    """The constructor's arguments."""

    preset: str | None  # a SpectraPreprocessor is rebuilt from the encoder, which holds its steps
    axis: np.ndarray | None  # the SpectraPreprocessor's own argument
    keep: list[str] | None
    n_jobs: int | None
    random_state: int | None
    verbose: bool


def save(estimator: LabelAuditor | OpenSetClassifier, path: str | os.PathLike[str]) -> None:
    """Write a fitted `LabelAuditor` or `OpenSetClassifier` to a file that every later release opens.

    The file holds training rows: share it only as you would the data.
    """
    if type(estimator) not in STATE:
        raise InputError(
            f"save takes a LabelAuditor or an OpenSetClassifier, not {type(estimator).__name__}."
        )
    if getattr(estimator, "estimator", None) is not None:
        raise InputError("A model file cannot hold your own estimator. Fit again with estimator=None.")
    check_is_fitted(estimator)
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    with staged_file(Path(path)) as draft, zipfile.ZipFile(draft, "w") as archive:

        def store(array: np.ndarray) -> str:
            name = f"arrays/{len(archive.filelist)}.npy"
            with archive.open(_entry(name), "w", force_zip64=True) as file:
                np.lib.format.write_array(file, array, allow_pickle=False)
            return name

        manifest = {
            "format": FORMAT,
            "version": VERSION,
            "written_by": f"dubio {__version__}",
            "estimator": type(estimator).__name__,
            "settings": to_plain(_settings(estimator), store),
            "state": {
                name.strip("_"): to_plain(getattr(estimator, name), store) for name in STATE[type(estimator)]
            },
        }
        archive.writestr(_entry(MANIFEST), json.dumps(manifest, allow_nan=False))


def load(path: str | os.PathLike[str]) -> LabelAuditor | OpenSetClassifier:
    """Read the estimator that `save` or ``dubio fit`` wrote. Nothing in the file is ever run."""
    with reading(Path(path)), Path(path).open("rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                return _rebuild(_manifest(archive), archive)
        except InputError:
            raise
        except _DAMAGE as error:
            raise InputError(
                f"It is cut short, damaged or not a dubio model ({quote(error)}). "
                "Copy it again, or fit again."
            ) from error


def looks_like_model(path: Path) -> bool:
    """Whether this is a model and not a table, told so that a damaged model is refused as a model."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        start = file.read(64)  # a zip opens with its first entry's name
    return path.suffix == ".dubio" or (
        start.startswith(b"PK") and (b"arrays/" in start or MANIFEST.encode() in start)
    )


def _entry(name: str) -> zipfile.ZipInfo:
    """With no date of its own, so that the same model gives the same bytes."""
    entry = zipfile.ZipInfo(name)
    entry.compress_type = zipfile.ZIP_DEFLATED
    return entry


def _settings(estimator: Any) -> Settings:
    axis, keep, seed = getattr(estimator.preprocess, "axis", None), estimator.keep, estimator.random_state
    return Settings(
        preset=estimator.preprocess if isinstance(estimator.preprocess, str) else None,
        axis=None if axis is None else np.asarray(axis, np.float64),
        keep=None if keep is None else [keep] if isinstance(keep, str) else [*map(str, keep)],
        n_jobs=estimator.n_jobs,
        random_state=int(seed) if isinstance(seed, Integral) else None,
        verbose=bool(estimator.verbose),
    )


def _manifest(archive: zipfile.ZipFile) -> dict[str, Any]:
    check_unpacked(sum(entry.file_size for entry in archive.infolist()))
    is_ours = MANIFEST in archive.namelist() and archive.getinfo(MANIFEST).file_size <= MOST_MANIFEST_BYTES
    manifest = json.loads(archive.read(MANIFEST)) if is_ours else {}
    if not isinstance(manifest, dict) or manifest.get("format") != FORMAT:
        raise InputError("It is not a dubio model. Give a file that dubio fit or dubio.save wrote.")
    if manifest["version"] > VERSION:
        raise InputError(
            f"It is in model format {manifest['version']}, from a newer dubio, and this one ({__version__}) "
            f"reads up to format {VERSION}. Upgrade dubio."
        )
    return manifest


def _rebuild(manifest: dict[str, Any], archive: zipfile.ZipFile) -> Any:
    def fetch(name: str) -> np.ndarray:
        with archive.open(name) as file:
            return np.lib.format.read_array(file, allow_pickle=False)

    kind = {kind.__name__: kind for kind in STATE}[manifest["estimator"]]
    state = {
        name: from_plain(manifest["state"][name.strip("_")], hint, fetch)
        for name, hint in STATE[kind].items()
    }
    settings = from_plain(manifest["settings"], Settings, fetch)._asdict()
    preprocess, axis, steps = settings.pop("preset"), settings.pop("axis"), state["_encoder"].steps
    if preprocess is None and steps is not None:
        preprocess = SpectraPreprocessor(**steps._asdict(), axis=axis)
    estimator = kind(preprocess=preprocess, **settings)
    vars(estimator).update(state)
    record_columns(estimator, state["_encoder"])
    return estimator
