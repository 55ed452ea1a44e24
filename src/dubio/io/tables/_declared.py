"""Text formats that declare their columns: Weka's ARFF and Orange's tab."""

import re

from ..._errors import InputError
from ..._limits import check_cells
from ._grid import Declared, Grid, text_frame
from ._layout import Row, top_of_table

ARFF_START = re.compile(rb"(?:\s|%[^\n]*\n)*+@relation\b", re.IGNORECASE)

_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(\S.*)", re.IGNORECASE)
_VALUE = re.compile(rf"{_QUOTED}|[^,\s]+")
_ORANGE_TYPE = re.compile(r"[cdst]|continuous|numeric|discrete|string|text|time")
_ORANGE_ROLES = {"c": "class", "m": "meta", "i": "ignore", "w": "weight"}


def read_arff(text: str) -> Grid:
    """The names take the place of the @data line, so that each row keeps its line number."""
    lines = [line.strip() for line in text.split("\n")]
    header = next((i for i, line in enumerate(lines) if line.lower().startswith("@data")), 0)
    attributes = [found.groups() for line in lines[:header] if (found := _ATTRIBUTE.match(line))]
    if not attributes or any(kind.lower().startswith("relational") for _, kind in attributes):
        raise InputError("It is not a flat ARFF table, with @attribute lines and then @data. Save it as CSV.")
    check_cells(len(lines) * len(attributes))
    names = [_unquoted(name) for name, _ in attributes]
    # A sparse row leaves out its zeros, and a nominal attribute's zero is its first value.
    levels = [_VALUE.findall(kind.partition("{")[2].rpartition("}")[0]) for _, kind in attributes]
    zeros = [values[0] if values else "0" for values in levels]
    rows = [list[str]()] * header + [names]
    for number, line in enumerate(lines[header + 1 :], header + 2):
        rows.append(_arff_row(line, number, zeros) if line and not line.startswith("%") else [])
    label = names[-1] if levels[-1] and not {"label", "class"} & set(map(str.casefold, names)) else None
    return Grid(text_frame(rows, len(names)), ",", declared=Declared(header, header + 1, label))


def _arff_row(line: str, number: int, zeros: Row) -> Row:
    line = re.sub(r",\s*\{[\d.]+\}$", "", line)  # the row's weight
    if line.startswith("{"):
        tokens = _VALUE.findall(line.strip("{}"))
        given = dict(zip(tokens[::2], tokens[1::2], strict=False))
        cells = [given.pop(str(j), zero) for j, zero in enumerate(zeros)]
        whole = not given and len(tokens) % 2 == 0 and line.endswith("}")
    else:
        cells = _VALUE.findall(line)
        whole = len(cells) == len(zeros)
    if not whole:
        raise InputError(
            f"Line {number} does not have one value for each of the {len(zeros)} attributes. "
            "Write ? for a missing value, and put quotes around text with spaces."
        )
    return ["" if cell == "?" else _unquoted(cell) for cell in cells]


def _unquoted(token: str) -> str:
    return re.sub(r"\\(.)", r"\1", token[1:-1]) if re.fullmatch(_QUOTED, token) else token


def orange_header(head: list[Row]) -> Declared | None:
    """Orange puts a line of types and a line of roles under the names."""
    top = top_of_table(head)
    filled = [i for i in range(top, len(head)) if any(head[i])]
    if len(filled) < 3:
        return None
    names, types, flags = (head[i] for i in filled[:3])
    roles = [{_ORANGE_ROLES.get(word, word) for word in cell.split() if "=" not in word} for cell in flags]
    start = filled[2] + 1
    if not set().union(*roles) <= set(_ORANGE_ROLES.values()):  # the line of roles may be blank
        roles, start = [], filled[2]
    typed = [cell for cell in types if cell and " " not in cell]  # others list a category's values
    if start == filled[1] + 1 or not typed or not all(map(_ORANGE_TYPE.fullmatch, typed)):
        return None
    if any(
        cell == later
        for row in head[start:]
        for cell, later in zip(types, row, strict=False)
        if cell in typed
    ):
        return None  # these are data
    marked = [(name, role) for name, role in zip(names, roles, strict=False) if role]
    label = next((name for name, role in marked if "class" in role), None)
    return Declared(top, start, label, tuple(name for name, _ in marked if name != label), ("?", "~"))
