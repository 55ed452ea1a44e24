"""What an xlsx file's own XML must supply, since fastexcel does not tell or cannot bear it."""

import io
import re
import zipfile
from xml.etree import ElementTree

from ..._errors import InputError
from ..._limits import most_bytes
from .._source import check_unpacked
from ._grid import Merge

CELL_BYTES = 32  # what fastexcel takes for each cell of a sheet's rectangle, blank or not

_CELL = rb"([A-Z]{1,3})(\d{1,7})"
_DIMENSION = re.compile(rb'dimension ref="\w+:%s"' % _CELL)
_FILLED = re.compile(rb'c r="%s"[^>/]*>\s*<[^/]' % _CELL)
_MERGE = re.compile(rb'mergeCell ref="%s:%s"' % (_CELL, _CELL))
# fastexcel refuses a whole sheet for one error that is newer than these, such as #SPILL!
_ERROR = re.compile(rb"v>#(?!(?:DIV/0!|N/A|NAME\?|NULL!|NUM!|REF!|VALUE!)<)[A-Z_/]+[!?]?<")


def prepare(data: bytes) -> tuple[bytes, dict[str, list[Merge]]]:
    """A workbook that is safe to load, and each sheet's merged cells. Other formats pass unchanged."""
    if not data.startswith(b"PK"):
        return data, {}
    merges, repaired = {}, {}
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        check_unpacked(sum(member.file_size for member in archive.infolist()))
        for name, member in _sheets(archive).items():
            xml = archive.read(member)
            _check_extent(xml)
            merges[name] = [Merge(*_position(*m[:2]), *_position(*m[2:])) for m in _MERGE.findall(xml)]
            if _ERROR.search(xml):
                repaired[member] = _ERROR.sub(b"v>#N/A<", xml)
        if not repaired:
            return data, merges
        with zipfile.ZipFile(copy := io.BytesIO(), "w") as target:
            for member in archive.namelist():
                target.writestr(member, repaired.get(member) or archive.read(member))
    return copy.getvalue(), merges


def _sheets(archive: zipfile.ZipFile) -> dict[str, str]:
    """Each sheet's name, and its member of the archive."""
    if "xl/workbook.xml" not in archive.namelist():
        return {}
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    targets = {link.get("Id"): link.get("Target", "").removeprefix("/").removeprefix("xl/") for link in links}
    return {
        sheet.attrib["name"]: member
        for sheet in ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet")
        for key, link in sheet.items()
        if key.endswith("}id") and (member := f"xl/{targets.get(link)}") in archive.namelist()
    }


def _position(letters: bytes, digits: bytes) -> tuple[int, int]:
    """Row and column, from 0."""
    return int(digits) - 1, sum((letter - ord("@")) * 26**i for i, letter in enumerate(reversed(letters))) - 1


def _check_extent(xml: bytes) -> None:
    """The stated extent counts cells that are only coloured, and those take no room."""

    def fits(letters: bytes, digits: bytes) -> bool:
        row, column = _position(letters, digits)
        return (row + 1) * (column + 1) * CELL_BYTES <= most_bytes()

    if (stated := _DIMENSION.search(xml, 0, 4096)) and fits(*stated.groups()):
        return
    letters, digits = b"A", b"1"
    for cell in _FILLED.finditer(xml):
        letters, digits = max(letters, cell[1], key=lambda name: (len(name), name)), cell[2]
    if not fits(letters, digits):
        raise InputError(
            f"A sheet reaches to cell {(letters + digits).decode()}, which is past the limit on "
            "unpacked size. Delete the rows and columns beyond the table, or save it as CSV."
        )
