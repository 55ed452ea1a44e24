"""A pretrained model's files, from a folder or the Hugging Face Hub, and their fingerprint."""

import hashlib
import json
import os
import re
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from fnmatch import filter as matching
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path
from threading import RLock
from typing import Any, NamedTuple, Self, TypeAlias, cast

import numpy as np

from ..._errors import InputError
from ..._wording import listing, quote, quote_path

CARD = "README.md"
TORCH_WEIGHTS = ("model*.safetensors", "pytorch_model*.bin")  # a large model's come in several files
_HUB_NAME = re.compile(r"\w[\w.-]*(/\w[\w.-]*)?")
_LOADING = RLock()  # the threads of a long table all want the model at once

Network: TypeAlias = Callable[[np.ndarray], np.ndarray]  # from a batch of inputs to its outputs


class ModelSource(NamedTuple):
    name: str  # as the user gave it
    folder: str | None = None  # absolute, unless the name is the hub's
    revision: str | None = None  # the hub's commit, once it is known


def source_of(name: Any) -> ModelSource:
    """A folder if there is one of that name, and otherwise a model of the hub."""
    if not isinstance(name, str | os.PathLike):
        raise InputError("A pretrained model is given by its name on the Hugging Face Hub, or by its folder.")
    name = os.fspath(name)
    path = Path(name).expanduser()
    return ModelSource(name, str(path.absolute()) if path.is_dir() or not _HUB_NAME.fullmatch(name) else None)


class Pretrained:
    """A model that embeds one kind of cell, and is safe to share between threads.

    Opening it reads only its settings. The network is loaded when a cell is not found in the cache.
    """

    noun: str  # as in --text-model
    extra: tuple[str, ...]  # its name, and the modules that any such model needs
    weights: tuple[str, ...]  # patterns for the files of each format, the most wanted first
    fingerprint: str  # of all that decides an embedding

    def __init__(self, source: ModelSource, folder: Path) -> None:
        self.source, self.folder = source, folder
        self._network: Network | None = None
        self._threads: Callable[[], Any] = nullcontext

    def __str__(self) -> str:
        return _title(self.noun, self.source)

    @classmethod
    def open(cls, source: ModelSource, fingerprint: str | None = None) -> Self:
        """The model, downloaded if need be, which must have this ``fingerprint`` if one is given."""
        require(f"The {cls.noun} model", *cls.extra)
        with _LOADING, _faults(cls.noun, source):
            if source.folder is None:
                folder = _from_hub(cls.noun, source, cls.weights)
                source = source._replace(revision=folder.name)
            elif not (folder := Path(source.folder)).is_dir():
                raise InputError(
                    f"There is no folder {quote_path(folder)}. Give the folder that holds the {cls.noun} "
                    f"model, or its name on the Hugging Face Hub, with {_option(cls.noun)}."
                )
            model = _opened(cast(Hashable, cls), source, folder, _file_stamps(folder))
        if fingerprint not in (None, model.fingerprint):
            raise InputError(
                f"{model} differs from the one that training used, so its embeddings cannot be compared. "
                f"Give that one with {_option(cls.noun)}, or fit again."
            )
        return model

    @contextmanager
    def running(self) -> Iterator[Network]:
        with _faults(self.noun, self.source):
            with _LOADING:
                self._network = self._network or self.load()
            with self._threads():
                yield self._network

    def load(self) -> Network:
        raise NotImplementedError

    def read(self, name: str) -> Any:
        """A file of settings, or nothing if there is none."""
        return json.loads(path.read_bytes()) if (path := self.folder / name).is_file() else {}

    def torch_weights(self) -> list[Path]:
        return next(filter(None, (sorted(self.folder.glob(pattern)) for pattern in TORCH_WEIGHTS)), [])

    def load_torch(self) -> tuple[Any, bool]:
        """The model as transformers builds it, running none of its own code, and whether it has a pooler."""
        require(str(self), "images", "torch", "transformers")
        from transformers import AutoModel, logging

        verbosity, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
        logging.set_verbosity_error()  # it would list the weights of a classifier's head, which is not used
        logging.disable_progress_bar()
        try:
            network, report = AutoModel.from_pretrained(
                self.folder, dtype="float32", trust_remote_code=False, output_loading_info=True
            )
        finally:
            logging.set_verbosity(verbosity)
            if bars:
                logging.enable_progress_bar()
        absent = report["missing_keys"]  # transformers would draw them at random
        if lacking := [name for name in absent if "pooler" not in name and "mask_token" not in name]:
            raise ValueError(f"it has no weights for {min(lacking)}")
        self._threads = _one_torch_thread
        return network.eval().requires_grad_(False), not any("pooler" in name for name in absent)


@contextmanager
def _one_torch_thread() -> Iterator[None]:
    """Whole batches on threads scale better than parts of one."""
    import torch

    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


def require(purpose: str, extra: str, *modules: str) -> None:
    if lacking := [name for name in modules if not find_spec(name)]:
        remedy = f'Install the extra dubio[{extra}]: pip install ".[{extra}]".'
        if "torch" in lacking:
            remedy += " Without a GPU, first install torch's far smaller CPU build (see pytorch.org)."
        raise InputError(f"{purpose} needs {listing(lacking)}. {remedy}")


def unit_length(vectors: np.ndarray) -> np.ndarray:
    if not np.isfinite(vectors).all():
        raise ValueError("it gives values that are not finite")
    return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)


def fingerprint_of(settings: object, files: Iterable[Path]) -> str:
    digest = hashlib.sha256(json.dumps(settings).encode())
    for path in files:
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()[:32]


def _file_stamps(folder: Path) -> tuple[tuple[int, int], ...]:
    """So that a model is opened anew when one of its files has changed."""
    stats = [path.stat() for path in sorted([*folder.glob("*"), *folder.glob("*/*")]) if path.is_file()]
    return tuple((stat.st_mtime_ns, stat.st_size) for stat in stats)


@lru_cache(maxsize=3)
def _opened(kind: Any, source: ModelSource, folder: Path, file_stamps: object) -> Any:
    return kind(source, folder)


@lru_cache
def _from_hub(noun: str, source: ModelSource, weights: tuple[str, ...]) -> Path:
    """The folder of its settings, its card and one format of its weights. A whole one needs no network."""
    import huggingface_hub as hub

    def snapshot(files: Sequence[str], *others: str, offline: bool) -> Path:
        wanted = ["*.json", *others, *[pattern for pattern in weights if matching(files, pattern)][:1]]
        options: dict = {"revision": source.revision, "allow_patterns": wanted, "local_files_only": offline}
        return Path(hub.snapshot_download(source.name, **options))

    with suppress(Exception):  # the errors of the hub's client share no base
        cached = hub.get_cached_repo_tree(source.name, revision=source.revision)
        return snapshot([file.path for file in cached], CARD, offline=True)
    try:
        return snapshot(hub.list_repo_files(source.name, revision=source.revision), CARD, offline=False)
    except Exception as error:
        with suppress(Exception):  # other programs fetch no card, and older ones no list of files
            folder = snapshot((), offline=True)
            if any(file for pattern in weights for file in folder.glob(pattern)):
                return folder
        raise InputError(
            f"{_title(noun, source)} is not a folder here, and could not be downloaded "
            f"from the Hugging Face Hub ({type(error).__name__}). Check the name and the network, or give "
            f"a folder that holds the model with {_option(noun)}."
        ) from error


@contextmanager
def _faults(noun: str, source: ModelSource) -> Iterator[None]:
    """The libraries raise bare exceptions on a file that they cannot use."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    except ImportError as error:
        lack = quote(str(error).strip().partition(". ")[0], 200)
        raise InputError(
            f"{_title(noun, source)} needs another library ({lack}). Install that, or choose another model."
        ) from error
    except Exception as error:
        raise InputError(
            f"{_title(noun, source)} is damaged, or is not a model that embeds {noun}s "
            f"({quote(error, 200)}). Copy it again, or choose another with {_option(noun)}."
        ) from error


def _title(noun: str, source: ModelSource) -> str:
    return f"The {noun} model {quote(source.name, 200)}"


def _option(noun: str) -> str:
    return f"--{noun}-model ({noun}_model= in Python)"
