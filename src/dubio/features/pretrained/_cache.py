"""Embeddings kept on disk, by model and by a hash of the text or picture, so that none is computed twice."""

import os
import sqlite3
from collections.abc import Iterable, Mapping
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..._wording import quote

FOLDER_VARIABLE, OFF = "DUBIO_CACHE", "off"
WAIT_SECONDS = 60  # for another run or worker to finish writing
OPENING = """PRAGMA page_size = 32768;  -- so that whole vectors fill a page
    CREATE TABLE IF NOT EXISTS embeddings (text_hash BLOB PRIMARY KEY, vector, cut);
    BEGIN;"""


class Embedding(NamedTuple):
    vector: np.ndarray  # (d,) float32
    cut: bool = False  # whether the input was longer than the model reads


class EmbeddingCache:
    """A cache that cannot be used costs only time, so its faults end in ``notes``."""

    def __init__(self, fingerprint: str) -> None:
        self.notes: list[str] = []
        chosen = os.environ.get(FOLDER_VARIABLE)
        usual = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache") / "dubio"
        self._path = Path(chosen or usual) / f"embeddings-{fingerprint}.sqlite"
        self._is_off = chosen == OFF

    def read(self, keys: Iterable[bytes]) -> dict[bytes, Embedding]:
        """Those that it holds."""
        return self._execute("SELECT * FROM embeddings WHERE text_hash = ?", [(key,) for key in keys])

    def write(self, new: Mapping[bytes, Embedding]) -> None:
        rows = [(key, one.vector.astype("<f4").tobytes(), one.cut) for key, one in new.items()]
        self._execute("INSERT OR IGNORE INTO embeddings VALUES (?, ?, ?)", rows)

    def _execute(self, statement: str, rows: list[tuple]) -> dict[bytes, Embedding]:
        """Run it for each row, in one transaction. Returns what it selects."""
        if self._is_off or self.notes or not rows:
            return {}
        try:
            path = self._path.expanduser()
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)  # an embedding can give its text away
            with closing(sqlite3.connect(path, timeout=WAIT_SECONDS)) as database, database:
                database.executescript(OPENING)
                found = [one for row in rows for one in database.execute(statement, row)]
            return {key: Embedding(np.frombuffer(vector, "<f4"), bool(cut)) for key, vector, cut in found}
        except (sqlite3.Error, OSError, RuntimeError, ValueError) as error:
            self.notes.append(
                f"The embeddings could not be cached in {quote(self._path, 300)} ({quote(error)}), so the "
                f"next run will compute them again. Delete that file, or name a folder in {FOLDER_VARIABLE}."
            )
            return {}
