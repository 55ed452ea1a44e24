"""Instrument files, alone or by the folder, as spectra on one axis."""

from collections import Counter, defaultdict
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from ..._errors import InputError
from ..._wording import count, listing, quote, quote_path
from ...features._spectra import resample
from ...features._units import Units
from .._files import DESCRIPTION, list_files, reading
from .._overrides import Reading
from .._table import Caution, Table, subfolder_labels
from ._binary import MissingExtraError, binary_reader, read_binary_scans
from ._scan import Scan
from ._text import read_text_scan

TEXT_SUFFIXES = {".txt", ".csv", ".tsv", ".dat", ".asc", ".dpt", ".prn", ".xy", ".gz"}
MIN_OVERLAP = 0.5  # of a typical file's range; less suggests another instrument or another unit
MOST_FAULTS = 5  # unreadable files whose cause is spelled out


def gather_spectra(path: Path, labels: Any, how: Reading) -> tuple[np.ndarray, np.ndarray, Table]:
    """The axis, the values, and a table of everything else."""
    notes: list[str] = []
    root = path if path.is_dir() else path.parent
    files = _read_folder(path, labels, how, notes) if path.is_dir() else {path.name: _read_file(path, how)}
    units = _commonest_units([scans[0].units for scans in files.values()])
    spectra: dict[str, Scan] = {}
    noted: dict[str, dict[str, None]] = defaultdict(dict)  # the files of each note
    for file, scans in files.items():
        own = scans[0].units
        with reading(root / file):
            for k, scan in enumerate(scans, 1):
                axis, values = own.convert(scan.axis, scan.values, units)
                spectra[f"{file}#{k}" if len(scans) > 1 else file] = Scan(axis, values)
        for note in (note for scan in scans for note in scan.notes):
            noted[note][file] = None
        if changes := own.changes(units):
            noted[Caution(f"Converted {changes}, as in the other files.")][file] = None
    if several := [file for file, scans in files.items() if len(scans) > 1]:
        notes.append(f"Each of the spectra in {listing(several)} is a row of its own.")
    for note, names in list(noted.items())[:MOST_FAULTS]:
        notes.append(note if len(names) == len(files) else type(note)(f"In {listing(names)}: {note}"))
    with reading(path):
        axis, values = _on_one_axis(spectra, notes)
    subfolders = [name.split("/")[0] if "/" in name else None for name in spectra]
    frame = subfolder_labels(subfolders, notes) if labels is None else pl.DataFrame()
    paths = tuple(root / file for file in files)
    return axis, values, Table(frame, pl.Series("source", list(spectra)), tuple(notes), paths, units=units)


def _read_file(path: Path, how: Reading) -> list[Scan]:
    with reading(path):
        reader = binary_reader(path)
        scans = read_binary_scans(path, reader) if reader else [read_text_scan(path, how)]
        return [scan.checked() for scan in scans]


def _read_folder(folder: Path, labels: Any, how: Reading, notes: list[str]) -> dict[str, list[Scan]]:
    files, faults, others = {}, {}, []
    for path in list_files(folder, but=labels):
        name = path.relative_to(folder).as_posix()
        try:
            files[name] = _read_file(path, how)
        except InputError as error:
            if isinstance(error.__cause__, MissingExtraError):
                raise
            if isinstance(error.__cause__, OSError) or not path.is_file() or _may_be_spectrum(path):
                faults[name] = str(error)
            else:
                others.append(name)
    if faults:
        causes = list(faults.values())[:MOST_FAULTS]
        if rest := list(faults)[MOST_FAULTS:]:
            causes.append(f"Nor can {listing(rest, most=20)} be read.")
        causes.append("Move what is not a spectrum out of the folder; give a table of labels with --labels.")
        raise InputError("\n".join(causes))
    if not files:
        raise InputError(
            f"The folder {quote_path(folder)} holds no spectra. Give a folder of JCAMP-DX, SPC, WDF, "
            "OPUS, OMNIC, PerkinElmer or two-column text files, or the path of a table."
        )
    if others:
        notes.append(Caution(f"Left out, as not in a format of spectra: {listing(others, most=20)}."))
    return files


def _may_be_spectrum(path: Path) -> bool:
    """Whether failing to read the file is an error, as it is not for a photograph beside the spectra."""
    is_text = path.suffix.lower() in TEXT_SUFFIXES and not DESCRIPTION.fullmatch(path.name)
    return is_text or path.suffix[1:].isdecimal() or binary_reader(path) is not None


def _commonest_units(found: list[Units]) -> Units:
    """All files are put in these, as any others would pass for a class."""
    tallies = (Counter(filter(None, kind)) for kind in zip(*found, strict=True))
    return Units(*(max(sorted(tally), key=tally.__getitem__, default=None) for tally in tallies))


def _on_one_axis(spectra: dict[str, Scan], notes: list[str]) -> tuple[np.ndarray, np.ndarray]:
    names, scans = list(spectra), list(spectra.values())
    axis = scans[0].axis
    if all(np.array_equal(scan.axis, axis) for scan in scans):
        return axis, np.array([scan.values for scan in scans])
    lows, highs = np.array([(scan.axis.min(), scan.axis.max()) for scan in scans]).T
    low, high = lows.max(), highs.min()
    shared = [scan.axis[(low <= scan.axis) & (scan.axis <= high)] for scan in scans]
    sizes = list(map(len, shared))
    typical = sizes.index(sorted(sizes)[len(sizes) // 2])  # one coarse file must not blur all the others
    axis = shared[typical]
    if high - low < MIN_OVERLAP * np.median(highs - lows) or len(axis) < 2:
        culprits = dict.fromkeys([lows.argmax(), highs.argmin(), (highs - lows).argmax()])
        ranges = ", ".join(f"{quote(names[i])} covers {lows[i]:g} to {highs[i]:g}" for i in culprits)
        raise InputError(
            f"The spectra overlap too little: {ranges}. Check that they have the same unit, and move the "
            "odd ones out of the folder."
        )
    note = (
        f"The spectra have different axes, so they are interpolated onto the {count(len(axis), 'point')} of "
        f"{quote(names[typical])} that all of them cover, from {axis.min():g} to {axis.max():g}."
    )
    notes.append(Caution(note))
    return axis, np.concatenate([resample(scan.values[None], scan.axis, axis) for scan in scans])
