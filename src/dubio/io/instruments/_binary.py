"""Instruments' own formats. openreadout reads and checks JCAMP-DX, OMNIC, PerkinElmer, OPUS and WDF."""

import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from ..._errors import InputError
from ..._limits import check_cells, check_width
from ..._wording import printable, quote
from .._files import signature
from .._table import Caution
from ._scan import Scan
from ._spc import read_spc

JCAMP_SUFFIXES = {".jdx", ".dx", ".jcm", ".jcamp"}
VENDOR_SUFFIXES = {".spa", ".spg", ".sp", ".wdf"}
VENDOR_SIGNATURES = (b"\n\n\xfe\xfe", b"WDF1")  # Bruker's OPUS, and Renishaw's

_PAIRS_AS_XYDATA = re.compile(rb"##\s*XY\s*DATA\s*=(?=\s*\(XY\.\.XY\))", re.IGNORECASE)
_COMMA_IN_NUMBER = re.compile(rb"(?<=\d),(?=\d)")
_BARE_EXPONENT = re.compile(rb"(\.\d+)[eE](?=\d)")
_TITLE = re.compile(rb"##\s*TITLE", re.IGNORECASE)
_NUMERIC_RECORD = re.compile(
    rb"##\s*(?:[XY]\s*FACTOR|(?:FIRST|LAST|DELTA)\s*[XY])\s*=[^\r\n]*", re.IGNORECASE
)
_TABLE = re.compile(rb"(?i)##\s*(?:XY\s*DATA|DATA\s*TABLE)\s*=.*((?:\n(?!\s*##).*)*)")
_REPEAT = re.compile(rb"(?m)^[^#$\n]*[S-Zs]\d{6}")
_FAULTS = {
    "y_check": "It fails the format's Y check, so some of its values have been altered",
    "truncated": "It has fewer points than its header says, so it may be cut short",
    "npoints_mismatch": "It does not have the number of points that its header says",
}


class MissingExtraError(InputError):
    """The fault lies with the installation, not the file."""


def binary_reader(path: Path) -> Callable[[Path], list[Scan]] | None:
    """The reader for a file in an instrument's own format, as opposed to plain columns of text."""
    start, suffix = signature(path), path.suffix.lower()
    if suffix in VENDOR_SUFFIXES or start in VENDOR_SIGNATURES:
        return _read_vendor_file
    if suffix == ".spc":
        return read_spc
    return _read_jcamp if suffix in JCAMP_SUFFIXES or start.upper() == b"##TI" else None


def read_binary_scans(path: Path, reader: Callable[[Path], list[Scan]]) -> list[Scan]:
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
    return scans


def _read_jcamp(path: Path) -> list[Scan]:
    data = _PAIRS_AS_XYDATA.sub(b"##XYPOINTS=", path.read_bytes())
    data = _NUMERIC_RECORD.sub(lambda record: _COMMA_IN_NUMBER.sub(b".", record[0]), data)
    if any(map(_REPEAT.search, _TABLE.findall(data.replace(b"\r", b"\n")))):
        raise InputError("It repeats a value a million times or more, so it is damaged. Export it again.")
    if not _TITLE.search(data):
        data = b"##TITLE=\n" + data
    try:
        return _read(data, "spectrum.jdx")
    except InputError:
        # A comma separates values, and e is a digit, unless the stated number of points shows otherwise.
        for reading in (_COMMA_IN_NUMBER.sub(b".", data), _BARE_EXPONENT.sub(rb"\1E+", data)):
            with suppress(InputError):
                return _read(reading, "spectrum.jdx")
        raise


def _read_vendor_file(path: Path) -> list[Scan]:
    return _read(path.read_bytes(), path.name)


def _read(data: bytes, name: str) -> list[Scan]:
    try:
        from openreadout import File
    except ImportError as error:
        raise MissingExtraError(
            "This format needs dubio's instruments extra. Install it with: pip install '.[instruments]'"
        ) from error
    with File(data, name=name) as file:
        traces, notes = _finished(file.traces)
        check_width(max((trace["sample_count"] for trace in traces), default=0))
        check_cells(sum(trace["sample_count"] * trace["sweep_count"] for trace in traces))
        notes += _checked(file.check()["findings"])
        scans = []
        for trace in traces:
            index, about = trace["index"], trace["extra"].get("axis", {})
            irregular = about.get("irregular", False)
            channel = trace["channels"][int(irregular)]
            unit = " ".join(filter(None, map(channel.get, ("name", "unit"))))
            for sweep in range(trace["sweep_count"]):
                channels = file.read_trace(index, sweep)
                axis: Any = channels[0] if irregular else file.trace_axis(index)
                scans.append(Scan(axis, channels[int(irregular)], about.get("unit") or "", unit, notes))
        return scans


def _finished(traces: list[dict[str, Any]]) -> tuple[list[dict[str, Any]], tuple[str, ...]]:
    """The spectra, without tables of peaks and the interferogram, background and other steps on the way."""

    def rank(trace: dict[str, Any]) -> tuple[bool, bool, bool]:
        quantity = trace["channels"][-1]["name"]
        return trace["extra"]["spectrum_role"] == "result", quantity == "absorbance", "raman" in quantity

    traces = [
        trace
        for trace in traces
        if not trace["extra"].get("kind", "").startswith("peak")
        and not (trace["index"] and "INTERFEROGRAM" in trace["extra"].get("data_type", ""))
    ]
    if len(traces) < 2 or "spectrum_role" not in traces[0]["extra"]:
        return [trace for trace in traces if not trace["index"] or "spectrum_role" not in trace["extra"]], ()
    best = max((trace for trace in traces if "spectrum_role" in trace["extra"]), key=rank)
    return [best], (f"Of the spectra that a measurement left, {quote(best['name'])} is read.",)


def _checked(findings: list[Any]) -> tuple[str, ...]:
    """Refuse a file that fails its format's own checks. Returns the notes on lesser doubts."""
    for finding in findings:
        if finding["severity"] == "error" and "has no ##END=" not in finding["message"]:  # the count tells
            cause = _FAULTS.get(finding["code"], "It is damaged")
            raise InputError(f"{cause} ({printable(finding['message'][:200])}). Export it again.")
    if any(finding["code"] == "x_sequence" for finding in findings):
        return (Caution("The lines' X values disagree with FIRSTX and LASTX, which give the axis."),)
    return ()
