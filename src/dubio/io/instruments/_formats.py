"""One instrument file to its spectra, in the file's own order."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from ..._errors import InputError
from ..._limits import check_width
from ..._wording import quote
from ...features._spectra import detector_overlap, overlap_note
from .._files import DESCRIPTION, signature
from .._overrides import Reading
from .._table import Caution
from ._openreadout import read_jcamp, read_vendor_file
from ._scan import Scan
from ._spc import read_spc
from ._text import read_text_scan

TEXT_SUFFIXES = {".txt", ".csv", ".tsv", ".dat", ".asc", ".dpt", ".prn", ".xy", ".gz"}
JCAMP_SUFFIXES = {".jdx", ".dx", ".jcm", ".jcamp"}
VENDOR_SUFFIXES = {".spa", ".spg", ".sp", ".wdf"}
VENDOR_SIGNATURES = (b"\n\n\xfe\xfe", b"WDF1")  # Bruker's OPUS, and Renishaw's
MOST_REPEATS = 0.4  # of an axis's points; half would be two spectra, interleaved


def binary_reader(path: Path) -> Callable[[Path], list[Scan]] | None:
    """The reader for a file in an instrument's own format, as opposed to plain columns of text."""
    start, suffix = signature(path), path.suffix.lower()
    if suffix in VENDOR_SUFFIXES or start in VENDOR_SIGNATURES:
        return read_vendor_file
    if suffix == ".spc":
        return read_spc
    return read_jcamp if suffix in JCAMP_SUFFIXES or start.upper() == b"##TI" else None


def may_be_spectrum(path: Path) -> bool:
    """Whether failing to read the file is an error, as it is not for a photograph beside the spectra."""
    is_text = path.suffix.lower() in TEXT_SUFFIXES and not DESCRIPTION.fullmatch(path.name)
    return is_text or path.suffix[1:].isdecimal() or binary_reader(path) is not None


def read_scans(path: Path, how: Reading) -> list[Scan]:
    """Every spectrum in a file."""
    if (reader := binary_reader(path)) is None:
        return [_checked(read_text_scan(path, how))]
    try:
        with np.errstate(all="ignore"):
            scans = reader(path)
    except (InputError, PermissionError):
        raise
    except Exception as error:  # a damaged file has no one error of its own
        raise InputError(
            f"It is damaged, or a kind of {path.suffix} file that dubio does not know "
            f"({quote(str(error) or type(error).__name__)}). Export it again, or as two columns of text."
        ) from error
    if not scans:
        raise InputError("It holds no spectrum. Export it again.")
    return [_checked(scan) for scan in scans]


def _checked(scan: Scan) -> Scan:
    axis, values = np.asarray(scan.axis, dtype=np.float64), np.asarray(scan.values, dtype=np.float64)
    if len(axis) < 2 or axis.shape != values.shape:
        raise InputError(
            f"It has {values.size:,} values for an axis of {axis.size:,} points. Export it again."
        )
    check_width(len(axis))
    notes, values = scan.notes, np.where(np.isfinite(values), values, np.nan)
    if 0 < np.mean(repeats := np.diff(axis) == 0) <= MOST_REPEATS:  # as an axis that was rounded has
        starts = np.flatnonzero(np.append(True, ~repeats))
        axis, values = axis[starts], np.add.reduceat(values, starts) / np.diff(starts, append=len(axis))
        notes += ("Points with the same place on the axis are averaged.",)
    if (overlap := detector_overlap(axis)) is not None and overlap.any():
        notes += (Caution(overlap_note(axis, overlap)),)
        axis, values = axis[~overlap], values[~overlap]
    if not np.isfinite(axis).all() or len(np.unique(axis)) < len(axis):
        raise InputError(
            "Its axis has repeated or missing values. Export one spectrum to a file, with the axis first."
        )
    return scan._replace(axis=axis, values=values, notes=notes)
