"""Embeddings kept on disk, by model and by a hash of the text or picture, so that none is computed twice."""

import os
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..._wording import quote

FOLDER_VARIABLE, OFF = "DUBIO_CACHE", "off"
WAIT_SECONDS = 60  # for another run or worker to finish writing


class Embedding(NamedTuple):
    vector: np.ndarray  # (d,) float32
    cut: bool = False  # whether the input was longer than the model reads


class EmbeddingCache:
    """A cache that cannot be used costs only time, so its faults end in ``notes``."""

    def __init__(self, fingerprint: str) -> None:
        self.notes: list[str] = []
        self._chosen = os.environ.get(FOLDER_VARIABLE)
        usual = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache") / "dubio"
        self._path = Path(self._chosen or usual) / f"embeddings-{fingerprint}.sqlite"

    def read(self, keys: Sequence[bytes]) -> dict[bytes, Embedding]:
        """Those that it holds."""
        found = {}
        if self._in_use():
            with self._faults(), self._connect() as database:
                for key in keys:
                    query = "SELECT vector, cut FROM embeddings WHERE text_hash = ?"
                    if row := database.execute(query, [key]).fetchone():
                        found[key] = Embedding(np.frombuffer(row[0], "<f4"), bool(row[1]))
        return found

    def write(self, new: Mapping[bytes, Embedding]) -> None:
        if new and self._in_use():
            rows = ((key, vector.astype("<f4").tobytes(), cut) for key, (vector, cut) in new.items())
            with self._faults(), self._connect() as database:
                database.executemany("INSERT OR IGNORE INTO embeddings VALUES (?, ?, ?)", rows)

    def _in_use(self) -> bool:
        return self._chosen != OFF and not self.notes

    @contextmanager
    def _connect(self) -> Iterator[sqlite3.Connection]:
        """One transaction."""
        path = self._path.expanduser()
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)  # an embedding can give its text away
        with closing(sqlite3.connect(path, timeout=WAIT_SECONDS)) as database, database:
            database.execute("PRAGMA page_size = 32768")  # so that whole vectors fill a page
            database.execute(
                "CREATE TABLE IF NOT EXISTS embeddings (text_hash BLOB PRIMARY KEY, vector, cut)"
            )
            database.execute("BEGIN")
            yield database

    @contextmanager
    def _faults(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError, RuntimeError, ValueError) as error:
            self.notes.append(
                f"The embeddings could not be cached in {quote(self._path, 300)} ({quote(error)}), so the "
                f"next run will compute them again. Delete that file, or name a folder in {FOLDER_VARIABLE}."
            )
