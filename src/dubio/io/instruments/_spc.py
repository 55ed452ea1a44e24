"""Galactic SPC files, in the layout of 1996 (version 0x4B, or 0x4C if big-endian) and the older 0x4D.

Each of the libraries refuses or misreads some public files, and the format is two fixed headers.
"""

import struct
from pathlib import Path

import numpy as np

from ..._limits import check_width
from ._scan import Scan

SHORT_VALUES, SEVERAL, OWN_AXES, STORED_AXIS = 0x01, 0x04, 0x40, 0x80  # the header's flags
FLOATS = -128  # in place of an exponent
SUBHEADER_BYTES = 32
AXIS_UNITS = {1: "1/cm", 2: "µm", 3: "nm", 13: "1/cm"}
UNITS = {2: "absorbance", 3: "Kubelka-Munk", 10: "log(1/R)", 128: "transmittance", 129: "reflectance"}


def read_spc(path: Path) -> list[Scan]:
    data = path.read_bytes()
    flags, version = data[:2]
    order, old = ">" if version == 0x4C else "<", version == 0x4D
    if old:
        exponent, n_points, first, last, x, y = struct.unpack_from("<hfffBB", data, 2)
        n_points, n_scans, offset = int(n_points), None, 256 - SUBHEADER_BYTES
    elif version in (0x4B, 0x4C):
        exponent, n_points, first, last, n_scans, x, y = struct.unpack_from(order + "bIddIBB", data, 3)
        offset = 512
    else:
        raise ValueError(f"version {version:#x}")

    def take(dtype: str, n: int) -> np.ndarray:
        nonlocal offset
        array = np.frombuffer(data, order + dtype, n, offset)
        offset += array.nbytes
        return array

    if not flags & OWN_AXES:
        check_width(n_points)
        axis = take("f4", n_points) if flags & STORED_AXIS else np.linspace(first, last, n_points)
    bits = 16 if flags & SHORT_VALUES else 32
    if not flags & SEVERAL:
        n_scans = 1
    elif n_scans is None:  # the old header does not count them
        n_scans = -(-(len(data) - offset) // (SUBHEADER_BYTES + n_points * bits // 8))
    scans = []
    for _ in range(n_scans):
        own_exponent, own_points = struct.unpack_from(order + "xb14xI12x", data, offset)
        offset += SUBHEADER_BYTES
        if flags & OWN_AXES:
            axis = take("f4", own_points)
        power = own_exponent if flags & SEVERAL and exponent != FLOATS else exponent
        if power == FLOATS:
            values = take("f4", len(axis))
        elif old and bits == 32:  # the more significant half comes first
            halves = take("u2", 2 * len(axis)).reshape(-1, 2)
            values = np.ldexp(halves[:, ::-1].copy().view("<i4")[:, 0], power - bits)
        else:
            values = np.ldexp(take(f"i{bits // 8}", len(axis)).astype(np.float64), power - bits)
        scans.append(Scan(axis, values, AXIS_UNITS.get(x, ""), UNITS.get(y, "")))
    return scans
