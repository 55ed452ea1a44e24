"""Writing so that a kill or a full disk leaves what was there before whole.

Everything is first written to a hidden folder on the same file system, and moved into place
by renaming once all of it is on disk.
"""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from .._errors import InputError
from .._wording import quote_path

PREFIX = ".dubio-partial-"


@contextmanager
def staged_file(path: Path) -> Iterator[Path]:
    """Yield where to write the file that is to become ``path``."""
    with TemporaryDirectory(prefix=PREFIX, dir=path.parent) as scratch:
        draft = Path(scratch, path.name)
        yield draft
        _flush(draft)
        draft.replace(path)


@contextmanager
def staged_folder(folder: Path, names: Iterable[str]) -> Iterator[Path]:
    """Yield a folder whose contents are to take the place of ``names`` in ``folder``.

    Whatever else ``folder`` holds is left alone.
    """
    home = next(path for path in (folder.absolute(), *folder.absolute().parents) if path.exists())
    with TemporaryDirectory(prefix=PREFIX, dir=home) as scratch:
        draft = Path(scratch, "new")
        draft.mkdir()
        yield draft
        for path in draft.rglob("*"):
            if path.is_file():
                _flush(path)
        if not folder.exists():
            folder.parent.mkdir(parents=True, exist_ok=True)
            draft.rename(folder)
            return
        for name in names:
            new, old = draft / name, folder / name
            if old.is_dir() or (old.exists() and not new.exists()):
                old.rename(Path(scratch, name))
            if new.exists():
                new.replace(old)


def protect_inputs(outputs: Iterable[Path], inputs: Iterable[Path]) -> None:
    """Refuse to write over an input, or into a folder that is one."""
    sources = [path for path in inputs if path.exists()]
    for output in outputs:
        for source in sources:
            if _holds(output, source) or _holds(source, output):
                raise InputError(
                    f"Writing {quote_path(output)} would change the input {quote_path(source)}. "
                    "Choose another place with --out."
                )


def _holds(outer: Path, inner: Path) -> bool:
    """Whether ``inner`` is ``outer`` or lies in it, by whatever link or spelling."""
    inner = inner.resolve()
    return outer.exists() and any(path.exists() and path.samefile(outer) for path in (inner, *inner.parents))


def _flush(path: Path) -> None:
    with path.open("rb+") as file:
        os.fsync(file.fileno())
