"""One instrument file to its spectra, in the file's own order."""

import contextlib
import importlib
import io
import logging
import re
import struct
from collections.abc import Callable, Iterator
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

import numpy as np

from ..._errors import InputError
from ..._wording import quote
from .._source import check_width, signature
from ..tables._delimited import read_text

TEXT_SUFFIXES = {".txt", ".csv", ".tsv", ".dat", ".asc", ".dpt", ".prn", ".xy", ".gz"}
JCAMP_SUFFIXES = {".jdx", ".dx", ".jcm", ".jcamp"}
OPUS_SIGNATURE, WDF_SIGNATURE = b"\n\n\xfe\xfe", b"WDF1"
# The finished spectrum of an OPUS file, by preference; "sm", the raw single channel, is the last resort.
OPUS_BLOCKS = ("a", "ra", "atr", "km", "logr", "t", "r", "e", "pas", "pw", "sm")
MAX_HEADER_PAIRS = 2  # lines of a text file's header that may happen to be two numbers


class Scan(NamedTuple):
    axis: np.ndarray  # (points,)
    values: np.ndarray  # (points,)
    block: str | None = None  # which of an OPUS file's blocks, if it had a choice


class MissingExtraError(InputError):
    """The fault lies with the installation, not the file."""


def binary_reader(path: Path) -> Callable[[Path], list[Scan]] | None:
    """The reader for a file in an instrument's own format, as opposed to plain columns of text."""
    start, suffix = signature(path), path.suffix.lower()
    if start == WDF_SIGNATURE or suffix == ".wdf":
        return _wdf
    if start == OPUS_SIGNATURE:
        return _opus
    if suffix == ".spc":
        return _spc
    return _jcamp if suffix in JCAMP_SUFFIXES or start.upper() == b"##TI" else None


def may_be_spectrum(path: Path) -> bool:
    """Whether failing to read the file is an error, as it is not for a photograph beside the spectra."""
    return (
        path.suffix.lower() in TEXT_SUFFIXES or path.suffix[1:].isdecimal() or binary_reader(path) is not None
    )


def read_scans(path: Path) -> list[Scan]:
    """Every spectrum in a file."""
    reader = binary_reader(path)
    if reader is None:
        scans = [two_columns(read_text(path)[0])]
    else:
        try:
            with _quietly():
                scans = reader(path)
        except (InputError, PermissionError):
            raise
        except Exception as error:  # the libraries have no error of their own for a damaged file
            raise InputError(
                f"It is damaged, or a kind of {path.suffix} file that dubio does not know "
                f"({quote(str(error) or type(error).__name__)}). Export it again, or as two columns of text."
            ) from error
    if not scans:
        raise InputError("It holds no spectrum. Export it again.")
    return [_checked(scan) for scan in scans]


@contextlib.contextmanager
def _quietly() -> Iterator[None]:
    """The libraries print and log their doubts about details that do not matter here, such as dates."""
    logger = logging.getLogger("spc_io")
    level = logger.level
    logger.setLevel(logging.CRITICAL)
    try:
        with contextlib.redirect_stdout(io.StringIO()):
            yield
    finally:
        logger.setLevel(level)


def _checked(scan: Scan) -> Scan:
    axis, values = np.asarray(scan.axis, dtype=np.float64), np.asarray(scan.values, dtype=np.float64)
    if len(axis) < 2 or axis.shape != values.shape:
        raise InputError(
            f"It has {values.size:,} values for an axis of {axis.size:,} points. Export it again."
        )
    check_width(len(axis))
    if not np.isfinite(axis).all() or len(np.unique(axis)) < len(axis):
        raise InputError(
            "Its axis has repeated or missing values. Export one spectrum to a file, with the axis first."
        )
    return Scan(axis, np.where(np.isfinite(values), values, np.nan), scan.block)


def _pair_pattern(mark: str, separators: str) -> re.Pattern[str]:
    number = rf"[-+]?(?:\d+(?:[{mark}]\d*)?|[{mark}]\d+)(?:e[-+]?\d+)?"
    gap = rf'[{separators}\s"]'
    return re.compile(rf'[\s"]*({number}){gap}+({number}|nan|[-+]?inf){gap}*', re.IGNORECASE | re.ASCII)


_PAIRS = (_pair_pattern(".", ",;"), _pair_pattern(",", ";"))


def two_columns(data: bytes) -> Scan:
    """The longest run of lines that hold two numbers, whatever stands above and below it."""
    lines = [(i + 1, line) for i, line in enumerate(data.decode().split("\n")) if line.strip(" \t\r,;")]
    readings = ([pattern.fullmatch(line) for _, line in lines] for pattern in _PAIRS)
    matches = max(readings, key=lambda found: len(found) - found.count(None))
    found = np.flatnonzero([match is not None for match in matches])
    if len(found) < max(2, len(lines) / 10):
        raise InputError(
            "It does not hold a spectrum as two columns of numbers. Export it as the axis and the "
            "intensity, or as JCAMP-DX or SPC."
        )
    run = max(np.split(found, np.flatnonzero(np.diff(found) > 1) + 1), key=len)
    broken = run[-1] + 1 if found[-1] > run[-1] else run[0] - 1
    if found[-1] > run[-1] or len(found) - len(run) > MAX_HEADER_PAIRS:
        number, line = lines[broken]
        raise InputError(f"Line {number}, {quote(line.strip())}, is not two numbers. Correct or remove it.")
    pairs = [[float(cell.replace(",", ".")) for cell in match.groups()] for i in run if (match := matches[i])]
    axis, values = np.array(pairs).T
    return Scan(axis, values)


def _library(name: str) -> ModuleType:
    try:
        return importlib.import_module(name)
    except ImportError as error:
        raise MissingExtraError(
            "This format needs dubio's instruments extra. Install it with: pip install '.[instruments]'"
        ) from error


def _jcamp(path: Path) -> list[Scan]:
    content = _library("jcamp").read(path.read_bytes().splitlines(keepends=True))
    blocks = [
        block for block in content.get("children", [content]) if "xydata" in block or "xypoints" in block
    ]
    if any(len(block["y"]) < block.get("npoints", 0) for block in blocks):
        raise InputError("It has fewer points than its header says, so it may be cut short. Export it again.")
    return [Scan(block["x"], block["y"]) for block in blocks]


def _spc(path: Path) -> list[Scan]:
    with path.open("rb") as stream:
        return [Scan(part.xarray, part.yarray) for part in _library("spc_io").SPC.from_bytes_io(stream)]


def _wdf(path: Path) -> list[Scan]:
    library = _library("wdf")
    with path.open("rb") as stream:
        _check_wdf_blocks(stream)
        file = library.Wdf()
        file.open_fd(stream)
        axis = np.array(file.xlist())
        return [Scan(axis, np.array(spectrum)) for spectrum in file]


def _check_wdf_blocks(stream: io.BufferedReader) -> None:
    """The library never returns from a block of size zero, as in a copy that was cut off and padded."""
    while len(header := stream.read(16)) == 16:
        (size,) = struct.unpack("<8xQ", header)
        if size < len(header):
            raise ValueError("a block has no size")
        stream.seek(size - len(header), io.SEEK_CUR)
    stream.seek(0)


def _opus(path: Path) -> list[Scan]:
    file = _library("brukeropus").read_opus(str(path))
    key = next((key for key in OPUS_BLOCKS if key in file.all_data_keys), None)
    if key is None:
        return []
    block = getattr(file, key)
    name = block.label if len(file.all_data_keys) > 1 else None
    return [Scan(block.x, values, name) for values in np.atleast_2d(block.y)]
