"""Embeddings kept on disk, by model and by a hash of the text, so that no text is embedded twice."""

import hashlib
import os
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np

from .._wording import quote
from ._embedder import Embedded

FOLDER_VARIABLE, OFF = "DUBIO_CACHE", "off"
WAIT_SECONDS = 60  # for another run or worker to finish writing


class EmbeddingCache:
    """A cache that cannot be used costs only time, so its faults end in ``notes``."""

    def __init__(self, fingerprint: str, width: int) -> None:
        self.fingerprint, self.width = fingerprint, width
        self.notes: list[str] = []
        self._chosen = os.environ.get(FOLDER_VARIABLE)

    def read(self, texts: Sequence[str]) -> Embedded:
        """Those of the texts that it holds."""
        found = Embedded([], np.empty((len(texts), self.width), np.float32), [])
        if self._in_use():
            with self._faults(), self._connect() as database:
                for position, text in enumerate(texts):
                    query = "SELECT vector, cut FROM embeddings WHERE text_hash = ?"
                    if row := database.execute(query, [_hashed(text)]).fetchone():
                        found.vectors[len(found.positions)] = np.frombuffer(row[0], "<f4")
                        found.positions.append(position)
                        found.cut.append(bool(row[1]))
        return found._replace(vectors=found.vectors[: len(found.positions)])

    def write(self, texts: Sequence[str], vectors: np.ndarray, cut: np.ndarray) -> None:
        if self._in_use():
            rows = zip(map(_hashed, texts), map(bytes, vectors.astype("<f4")), cut.tolist(), strict=True)
            with self._faults(), self._connect() as database:
                database.executemany("INSERT OR IGNORE INTO embeddings VALUES (?, ?, ?)", rows)

    def _in_use(self) -> bool:
        return self._chosen != OFF and not self.notes

    def _path(self) -> Path:
        usual = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache") / "dubio"
        return Path(self._chosen or usual) / f"embeddings-{self.fingerprint}.sqlite"

    @contextmanager
    def _connect(self) -> Iterator[sqlite3.Connection]:
        """One transaction."""
        path = self._path().expanduser()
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
                f"The embeddings could not be cached in {quote(self._path(), 300)} ({quote(error)}), so the "
                f"next run will compute them again. Delete that file, or name a folder in {FOLDER_VARIABLE}."
            )


def _hashed(text: str) -> bytes:
    return hashlib.blake2b(text.encode(), digest_size=16).digest()
