"""Spectra of different quantities in one folder, where the unit would pass for a class."""

import re
from collections import defaultdict

from ..._wording import count, listing
from .._source import Caution
from ._scan import Scan

# Each format has its own words for these. Others, such as counts and arbitrary units, say nothing.
QUANTITIES = {
    "absorbance": r"\babs",
    "transmittance": r"transm|%\s*t",
    "log(1/R)": r"log\W*1/r",
    "reflectance": r"reflect|%\s*r\b",
    "Kubelka-Munk units": "kubelka",
    "single-channel intensity": r"single.(channel|beam)",
}


def unit_notes(scans: dict[str, list[Scan]]) -> list[str]:
    files: dict[str, dict[str, None]] = defaultdict(dict)
    for file in scans:
        for unit in {scan.unit or "" for scan in scans[file]}:
            if name := next(
                (name for name in QUANTITIES if re.search(QUANTITIES[name], unit, re.IGNORECASE)), None
            ):
                files[name][file] = None
    if len(files) < 2:
        return []
    usual, *odd = sorted(files, key=lambda name: (-len(files[name]), name))
    others = "; ".join(f"{name} in {listing(files[name], most=20)}" for name in odd)
    return [
        Caution(
            f"The spectra have different units: {usual} in {count(len(files[usual]), 'file')}, but {others}. "
            "They are not converted, so those will stand out. Export them all in one unit."
        )
    ]
