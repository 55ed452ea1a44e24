"""Instrument files, alone or by the folder, as spectra on one axis."""

from collections import Counter, defaultdict
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from ..._errors import InputError
from ..._wording import count, listing, quote, quote_path
from ...features._spectra import resample
from ...features._units import Units, convert_axis, convert_values
from .._files import list_files, reading
from .._overrides import Reading
from .._table import LABEL_NAMES, Caution, Table
from ._formats import may_be_spectrum, read_scans
from ._openreadout import MissingExtraError
from ._scan import Scan

MIN_OVERLAP = 0.5  # of a typical file's range; less suggests another instrument or another unit
MOST_FAULTS = 5  # unreadable files whose cause is spelled out


def spectra_table(path: Path, labels: Any, how: Reading) -> Table:
    """The same as a table: what is known of each spectrum, then one column for each point."""
    axis, values, about = gather(path, labels, how)
    return about._replace(frame=pl.DataFrame([*about.frame, *points_frame(axis, values)]))


def points_frame(axis: np.ndarray, values: np.ndarray) -> pl.DataFrame:
    # Seven digits are all that an instrument's float32 axis has; take more only to tell points apart.
    names = [f"{x:.7g}" for x in axis]
    if len(set(names)) < len(names):
        names = [repr(x) for x in axis.tolist()]
    return pl.DataFrame(dict(zip(names, np.ascontiguousarray(values.T), strict=True)), nan_to_null=True)


def gather(path: Path, labels: Any, how: Reading) -> tuple[np.ndarray, np.ndarray, Table]:
    """The axis, the values, and a table of everything else."""
    if path.is_dir():
        paths = [
            file
            for file in list_files(path)
            if not (isinstance(labels, Path) and file.resolve() == labels.resolve())
        ]
        (scans, notes), root = _read_folder(path, paths, how), path
    else:
        with reading(path):
            scans, notes, root = {path.name: read_scans(path, how)}, [], path.parent
    scans, units = _in_common_units(scans, root)
    files = list(scans)
    names = [
        f"{file}#{k + 1}" if len(scans[file]) > 1 else file for file in files for k in range(len(scans[file]))
    ]
    with reading(path):
        axis, values, axis_notes = _on_one_axis([scan for file in files for scan in scans[file]], names)
    if several := [file for file in files if len(scans[file]) > 1]:
        notes.append(f"Each of the spectra in {listing(several)} is a row of its own.")
    notes += [*_scan_notes(scans), *axis_notes]
    subfolders, frame = [name.split("/")[0] if "/" in name else None for name in names], pl.DataFrame()
    if labels is None and (classes := dict.fromkeys(filter(None, subfolders))):
        frame = pl.DataFrame({LABEL_NAMES[0]: pl.Series(subfolders, dtype=pl.String)})
        notes.append(f"The labels are the names of the subfolders: {listing(classes)}.")
    read = tuple(root / file for file in files)
    return axis, values, Table(frame, pl.Series("source", names), tuple(notes), read, units=units)


def _in_common_units(scans: dict[str, list[Scan]], root: Path) -> tuple[dict[str, list[Scan]], Units]:
    """The commonest units, as any other would pass for a class. A file that names none is left as it is."""

    def converted(scan: Scan, own: Units) -> Scan:
        changes = [f"{old} to {new}" for old, new in zip(own, units, strict=True) if old and old != new]
        return scan._replace(
            axis=convert_axis(scan.axis, own.axis, units.axis),
            values=convert_values(scan.values, own.values, units.values),
            notes=(
                *scan.notes,
                *(Caution(f"Converted from {change}, as in the other files.") for change in changes),
            ),
        )

    found = {file: scans[file][0].units for file in scans}
    tallies = (Counter(filter(None, kind)) for kind in zip(*found.values(), strict=True))
    units = Units(*(max(sorted(tally), key=tally.__getitem__, default=None) for tally in tallies))
    for file in scans:
        with reading(root / file):
            scans[file] = [converted(scan, found[file]) for scan in scans[file]]
    return scans, units


def _scan_notes(scans: dict[str, list[Scan]]) -> list[str]:
    """Each note once, with its files unless it holds for all."""
    files: dict[str, dict[str, None]] = defaultdict(dict)
    for file in scans:
        for note in (note for scan in scans[file] for note in scan.notes):
            files[note][file] = None
    return [
        note if len(names) == len(scans) else type(note)(f"In {listing(names)}: {note}")
        for note, names in list(files.items())[:MOST_FAULTS]
    ]


def _read_folder(folder: Path, paths: list[Path], how: Reading) -> tuple[dict[str, list[Scan]], list[str]]:
    scans, faults, others = {}, {}, []
    for path in paths:
        name = path.relative_to(folder).as_posix()
        expected = True
        try:
            with reading(path):
                expected = may_be_spectrum(path)
                scans[name] = read_scans(path, how)
        except InputError as error:
            if isinstance(error.__cause__, MissingExtraError):
                raise
            if expected:
                faults[name] = str(error)
            else:
                others.append(name)
    if faults:
        causes = list(faults.values())[:MOST_FAULTS]
        if rest := list(faults)[MOST_FAULTS:]:
            causes.append(f"Nor can {listing(rest, most=20)} be read.")
        causes.append("Move what is not a spectrum out of the folder; give a table of labels with --labels.")
        raise InputError("\n".join(causes))
    if not scans:
        raise InputError(
            f"The folder {quote_path(folder)} holds no spectra. Give a folder of JCAMP-DX, SPC, WDF, "
            "OPUS, OMNIC, PerkinElmer or two-column text files, or the path of a table."
        )
    left_out = Caution(f"Left out, as not in a format of spectra: {listing(others, most=20)}.")
    return scans, [left_out] if others else []


def _on_one_axis(scans: list[Scan], names: list[str]) -> tuple[np.ndarray, np.ndarray, list[str]]:
    axis = scans[0].axis
    if all(np.array_equal(scan.axis, axis) for scan in scans):
        return axis, np.array([scan.values for scan in scans]), []
    lows, highs = np.array([(scan.axis.min(), scan.axis.max()) for scan in scans]).T
    low, high = lows.max(), highs.min()
    axis = axis[(low <= axis) & (axis <= high)]
    if high - low < MIN_OVERLAP * np.median(highs - lows) or len(axis) < 2:
        culprits = dict.fromkeys([lows.argmax(), highs.argmin(), (highs - lows).argmax()])
        ranges = ", ".join(f"{quote(names[i])} covers {lows[i]:g} to {highs[i]:g}" for i in culprits)
        raise InputError(
            f"The spectra overlap too little: {ranges}. Check that they have the same unit, and move the "
            "odd ones out of the folder."
        )
    values = np.concatenate([resample(scan.values[None], scan.axis, axis) for scan in scans])
    note = (
        f"The spectra have different axes, so they are interpolated onto the {count(len(axis), 'point')} of "
        f"{quote(names[0])} that all of them cover, from {axis.min():g} to {axis.max():g}."
    )
    return axis, values, [Caution(note)]
