"""Model files: one zip of versioned JSON and plain arrays. docs/model-files.md gives the format."""

import json
import os
import tokenize
import zipfile
import zlib
from collections.abc import Iterable
from inspect import signature
from numbers import Integral
from pathlib import Path
from types import NoneType
from typing import Any

import numpy as np

from ... import __version__
from ..._errors import InputError
from ..._limits import check_unpacked
from ..._wording import listing, quote, quote_path
from ...estimators._auditor import LabelAuditor
from ...estimators._base import TableEstimator
from ...estimators._open_set import OpenSetClassifier, OpenSetState
from ...estimators._preprocessor import SpectraPreprocessor
from ...estimators._tag_auditor import TagAuditor
from ...estimators._value_auditor import ValueAuditor
from ...features._training import Training
from ...stats._batch import Encoded
from .._files import reading, starts_as_model
from .._staging import check_writable, staged_file
from ._classifier_1 import Classifier1
from ._migrations import from_format_1, from_format_2
from ._records import from_plain, layout, to_plain
from ._schema import Settings, StoredModel, StoredRows, check_model, read_encoder, require

FORMAT, VERSION = "dubio-model", 3
MANIFEST = "dubio-model.json"
MOST_MANIFEST_BYTES = 2**27  # the names of 100,000 columns, several times over

# What zipfile, json, NumPy and from_plain raise between them on a file that is not as written.
_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    ArithmeticError,
    AttributeError,
    LookupError,
    TypeError,
    ValueError,
    RuntimeError,
    MemoryError,
    tokenize.TokenError,
)
ESTIMATORS: dict[str, Any] = {
    kind.__name__: kind for kind in (LabelAuditor, ValueAuditor, TagAuditor, OpenSetClassifier)
}


def save(estimator: TableEstimator, path: str | os.PathLike[str]) -> None:
    """Write a fitted auditor or `OpenSetClassifier` to a file that every later release opens.

    The file holds training rows: share it only as you would the data. It replaces only a model file.
    """
    if type(estimator) not in ESTIMATORS.values():
        raise InputError(f"save cannot take a {type(estimator).__name__}. It takes {listing(ESTIMATORS)}.")
    if getattr(estimator, "estimator", None) is not None:
        raise InputError("A model file cannot hold your own estimator. Fit again with estimator=None.")
    model = _to_schema(estimator)
    check_model_path(Path(path))
    with staged_file(Path(path)) as draft, zipfile.ZipFile(draft, "w") as archive:

        def store(array: np.ndarray) -> str:
            name = f"arrays/{len(archive.filelist)}.npy"
            with archive.open(_entry(name), "w", force_zip64=True) as file:
                np.lib.format.write_array(file, array, allow_pickle=False)
            return name

        manifest: dict[str, Any] = {
            "format": FORMAT,
            "version": VERSION,
            "written_by": f"dubio {__version__}",
            **to_plain(model, store),
        }
        if model.classifier_1 is None:
            manifest["cache"] = {"engine": _tag(type(estimator)), "state": to_plain(estimator._state, store)}
            manifest["cache"]["checksum"] = _checksum(manifest, archive)
        archive.writestr(_entry(MANIFEST), json.dumps(manifest, allow_nan=False))
        check_model_path(Path(path))  # again, at the moment of the swap


def check_model_path(path: Path, inputs: Iterable[Path] = ()) -> None:
    """Refuse a place that cannot be written, or where a model would destroy something else."""
    if path.is_dir():
        raise InputError(f"{quote_path(path)} is a folder. Give the model a file name, such as model.dubio.")
    check_writable(path.parent, [path.name], inputs)
    if path.exists() and not (path.is_file() and (not path.stat().st_size or starts_as_model(path))):
        raise InputError(
            f"{quote_path(path)} is not a dubio model, so it stays. Move it, or choose another name."
        )


def load(path: str | os.PathLike[str]) -> Any:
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


def _entry(name: str) -> zipfile.ZipInfo:
    """With no date of its own, so that the same model gives the same bytes."""
    entry = zipfile.ZipInfo(name)
    entry.compress_type = zipfile.ZIP_DEFLATED
    return entry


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

    kind, cache, state = ESTIMATORS[manifest["estimator"]], manifest.get("cache", {}), None
    if manifest["version"] < VERSION:
        model = {1: from_format_1, 2: from_format_2}[manifest["version"]](manifest, fetch)
    else:
        encoder = read_encoder(manifest["encoder"], fetch)
        summary = from_plain(manifest["summary"], getattr(kind, "_summary_type", NoneType), fetch)
        model = from_plain(manifest, StoredModel, fetch, encoder=encoder, summary=summary)
        if cache.get("engine") == _tag(kind):
            require(cache["checksum"] == _checksum(manifest, archive), "its arrays' checksum")
            state = from_plain(cache["state"], kind._state_type, fetch)
    check_model(model)
    return _to_estimator(model, state)


def _checksum(manifest: dict[str, Any], archive: zipfile.ZipFile) -> int:
    """Ties the cache, whose shapes only its engine knows, to the arrays that it was saved with."""
    arrays = {entry.filename: entry.CRC for entry in archive.infolist() if entry.filename.endswith(".npy")}
    return zlib.crc32(json.dumps([manifest["cache"]["state"], arrays], sort_keys=True).encode())


def _tag(kind: type[TableEstimator]) -> str:
    """Renaming a cached field makes the cache stale, whether or not the engine's name was changed."""
    return f"{kind._engine} {zlib.crc32(layout(kind._state_type).encode()):08x}"


def _to_schema(estimator: TableEstimator) -> StoredModel:
    encoder, facts, state = estimator._encoder(), estimator._facts, estimator._state
    axis, keep, seed = getattr(estimator.preprocess, "axis", None), estimator.keep, estimator.random_state
    keep = [keep] if isinstance(keep, str) else keep
    classifier = getattr(state, "classifier", state)
    return StoredModel(
        estimator=type(estimator).__name__,  # type: ignore[arg-type]
        settings=Settings(
            preset=estimator.preprocess if isinstance(estimator.preprocess, str) else None,
            axis=None if axis is None else np.asarray(axis, np.float64),
            keep=None if keep is None else [*map(str, keep)],
            n_jobs=estimator.n_jobs,
            random_state=int(seed) if isinstance(seed, Integral) else None,
            verbose=bool(estimator.verbose),
            alpha=float(getattr(estimator, "alpha", 0.05)),
            audit=bool(getattr(estimator, "audit", True)),
            text=None if estimator.text is None else list(encoder.text_columns),
            text_model=None if estimator.text_model is None else os.fspath(estimator.text_model),
            image=None if estimator.image is None else list(encoder.image_columns),
            image_model=None if estimator.image_model is None else os.fspath(estimator.image_model),
        ),
        encoder=encoder,
        classes=facts.classes,
        notes=estimator.notes_,
        rows=StoredRows(facts.X, facts.y, *(getattr(facts, name) for name in StoredRows._fields[2:])),
        seed=estimator._seed,
        audit=getattr(estimator, "_result", None),
        summary=getattr(estimator, "_summary", None),
        classifier_1=classifier if isinstance(classifier, Classifier1) else None,
        origin=facts.origin,
    )


def _to_estimator(model: StoredModel, state: Any) -> TableEstimator:
    """Without a cached ``state``, one is fitted."""
    kind, settings, steps = ESTIMATORS[model.estimator], model.settings, model.encoder.steps
    preprocess: Any = settings.preset
    if preprocess is None and steps is not None:
        preprocess = SpectraPreprocessor(**steps._asdict(), axis=settings.axis)
    arguments = {
        name: value for name, value in settings._asdict().items() if name in signature(kind).parameters
    }
    estimator, rows = kind(preprocess=preprocess, **arguments), model.rows._asdict()
    batch = Encoded(rows.pop("values"), missing=rows.pop("missing"))
    facts = Training(
        batch, rows.pop("labels"), model.classes, encoder=model.encoder, origin=model.origin, **rows
    )
    estimator._adopt(facts, model.seed)
    if model.audit is not None:
        estimator._publish(model.audit, model.summary)
    estimator._state = state
    if state is None and len(facts.y):
        estimator._refit()
    if model.classifier_1 is not None and model.audit is None:
        state = estimator._state or OpenSetState(None)
        estimator._state = state._replace(classifier=model.classifier_1, scored=None)
    elif model.classifier_1 is not None:
        estimator._state = model.classifier_1
    estimator.notes_ = model.notes
    return estimator
