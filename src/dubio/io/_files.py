"""Files and folders: what they are, what they hold, and their names in a fault."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .._errors import InputError
from .._wording import quote_path

DESCRIPTION = re.compile(r"(readme|licen[cs]e|notice)\b.*|.*\.(md|json|ya?ml|crc|log)", re.IGNORECASE)
_CLUTTER = {"thumbs.db", "desktop.ini", "__macosx", "dubio-audit", "dubio-classify"}
_RESULTS = ("summary.json", "report.html")


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Put the file's name to any fault met while reading it."""
    name = quote_path(path)
    try:
        yield
    except FileNotFoundError as error:
        raise InputError(f"{name} does not exist. Check the path.") from error
    except OSError as error:
        raise InputError(
            f"Cannot read {name}: {error.strerror or error}. Check the path and its permissions."
        ) from error
    except InputError as error:
        raise InputError(f"Cannot read {name}. {error}") from error


def signature(path: Path) -> bytes:
    """A file's first bytes, which tell its format more surely than its name."""
    if path.exists() and not path.is_file():  # a pipe would lose these bytes
        raise InputError("It is not an ordinary file. Save the data to a file, and give its path.")
    with path.open("rb") as stream:
        return stream.read(4)


def looks_like_model(path: Path) -> bool:
    """Whether this is a model and not a table, told so that a damaged model is refused as a model."""
    return path.is_file() and (path.suffix == ".dubio" or starts_as_model(path))


def starts_as_model(path: Path) -> bool:
    with path.open("rb") as file:  # a zip opens with its first entry's name
        return re.match(rb"(?s)PK.*(arrays/|dubio-model\.json)", file.read(64)) is not None


def list_files(folder: Path, but: object = None) -> list[Path]:
    """The files in and below a folder, by name, ``but`` for that path, clutter and dubio's results."""
    files, seen = [], {folder.resolve()}

    def visit(directory: Path) -> None:
        for path in sorted(directory.iterdir()):
            if path.name.startswith((".", "~$")) or path.name.casefold() in _CLUTTER:
                continue
            if not path.is_dir():
                files.append(path)
            elif path.resolve() not in seen and not all((path / name).exists() for name in _RESULTS):
                seen.add(path.resolve())
                visit(path)

    with reading(folder):
        visit(folder)
    return [file for file in files if not (isinstance(but, Path) and file.resolve() == but.resolve())]


def natural_order(path: Path) -> list[str]:
    """A key that sorts the numbers in a path by their value."""
    return [re.sub(r"[0-9]+", lambda digits: digits[0].zfill(32), name) for name in path.parts]
