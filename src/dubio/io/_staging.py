"""Writing so that a kill or a full disk never leaves half a file, or files of two runs together.

Everything is first written to a hidden folder on the same file system, and moved into place
by renaming once all of it is on disk. A run holds a lock in that folder, which the system frees if the
run is killed.
"""

import os
import re
import shutil
import sys
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

from .._errors import InputError
from .._wording import quote, quote_path

if sys.platform != "win32":
    import fcntl

PREFIX = ".dubio-partial-"
LOCK, NEW, OLD, REPLACED = ".lock", "new", "old", "replaced"  # within such a folder


@contextmanager
def staged_file(path: Path) -> Iterator[Path]:
    """Yield where to write the file that is to become ``path``."""
    path.parent.mkdir(parents=True, exist_ok=True)
    clear_leftovers(path.parent)
    with _scratch(path.parent) as scratch:
        draft = scratch / NEW
        yield draft
        _flush(draft)
        draft.replace(path)


@contextmanager
def staged_folder(folder: Path, names: Iterable[str]) -> Iterator[Path]:
    """Yield a folder whose contents are to take the place of ``names`` in ``folder``.

    Whatever else ``folder`` holds is left alone, and if it is in the way, nothing changes. ``names`` is
    read just before the swap, so a generator can say what may be replaced at that moment.
    """
    home = _nearest_existing(folder)
    for place in (home, home.parent):
        clear_leftovers(place)
    with _scratch(home) as scratch:
        draft = scratch / NEW
        draft.mkdir()
        yield draft
        for path in draft.rglob("*"):
            if path.is_file():
                _flush(path)
        if not folder.exists():
            folder.parent.mkdir(parents=True, exist_ok=True)
            draft.rename(folder)
            return
        replaced = [name for name in names if os.path.lexists(folder / name)]
        refuse_strangers(folder, (path.name for path in draft.iterdir()), replaced)
        with _scratch(folder) as swap:  # all the old files leave before a new one comes
            draft.rename(swap / NEW)
            (swap / OLD).mkdir()
            for name in replaced:
                (folder / name).rename(swap / OLD / name)
            (swap / OLD).rename(swap / REPLACED)


def refuse_strangers(folder: Path, written: Iterable[str], replaceable: Collection[str]) -> None:
    for name in written:
        if name not in replaceable and os.path.lexists(folder / name):
            raise InputError(
                f"{quote_path(folder / name)} is in the way: it is not an earlier result, or has been "
                "changed since. Move it, or choose another place with --out."
            )


def clear_leftovers(folder: Path) -> None:
    """Clear up after the runs that were killed while they wrote in this folder."""
    for scratch in folder.glob(f"{PREFIX}*"):
        with suppress(OSError):  # such as the lock of a run that is still going
            is_fresh = all(path.name == LOCK and not path.stat().st_size for path in scratch.iterdir())
            if scratch.is_symlink() or is_fresh:  # a fresh one may be just about to be locked
                continue
            if sys.platform == "win32":
                (scratch / LOCK).unlink(missing_ok=True)  # fails while the file is open
                _finish(scratch)
            elif scratch.stat().st_uid == os.getuid():
                with (scratch / LOCK).open("ab") as lock:
                    fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    _finish(scratch)


@contextmanager
def _scratch(home: Path) -> Iterator[Path]:
    scratch = Path(mkdtemp(prefix=PREFIX, dir=home))
    try:
        with (scratch / LOCK).open("ab", buffering=0) as lock:
            if sys.platform != "win32":
                with suppress(OSError):  # where nothing can be locked, nothing is cleared either
                    fcntl.flock(lock, fcntl.LOCK_EX)
            lock.write(b"locked")
            try:
                yield scratch
            finally:
                _settle(scratch)
    finally:
        _finish(scratch)


def _settle(scratch: Path) -> None:
    """Complete a swap that has moved all the old files out, and undo one that has not."""
    source = scratch / (NEW if (scratch / REPLACED).exists() else OLD)
    for path in sorted(source.iterdir()) if source.exists() else ():
        path.rename(scratch.parent / path.name)


def _finish(scratch: Path) -> None:
    _settle(scratch)
    shutil.rmtree(scratch, ignore_errors=True)


def check_writable(folder: Path, names: Iterable[str], inputs: Iterable[Path]) -> None:
    """Refuse, before the work starts, files that could not be written there, or would change an input."""
    if address := re.match(r"[A-Za-z][\w+.-]+:(?=/|$)", folder.as_posix()):
        raise InputError(
            f"{quote(address[0] + '//')} starts an address, and dubio writes only to local paths. "
            "Give a local path, and copy the results afterwards."
        )
    if not (home := _nearest_existing(folder)).is_dir():
        raise InputError(f"{quote_path(home)} is a file, not a folder. Choose another place with --out.")
    try:
        TemporaryDirectory(prefix=PREFIX, dir=home).cleanup()
    except OSError as error:
        raise InputError(
            f"Cannot write in {quote_path(home)}: {error.strerror}. Choose another place with --out."
        ) from error
    for name, source in product(names, inputs):
        if source.exists() and (_holds(folder / name, source) or _holds(source, folder / name)):
            raise InputError(
                f"Writing {quote_path(folder / name)} would change the input {quote_path(source)}. "
                "Choose another place with --out."
            )


def _nearest_existing(path: Path) -> Path:
    return next(place for place in (path.absolute(), *path.absolute().parents) if place.exists())


def _holds(outer: Path, inner: Path) -> bool:
    """Whether ``inner`` is ``outer`` or lies in it, by whatever link or spelling."""
    inner = inner.resolve()
    return outer.exists() and any(path.exists() and path.samefile(outer) for path in (inner, *inner.parents))


def _flush(path: Path) -> None:
    with path.open("rb+") as file:
        os.fsync(file.fileno())
