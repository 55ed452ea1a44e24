"""Text files of rows: CSV in its dialects, TSV, columns between spaces, Orange's tab and Weka's ARFF."""

import io
import re
from collections import Counter
from collections.abc import Collection
from itertools import chain, islice
from typing import NamedTuple

from ..._errors import InputError
from ..._limits import check_cells, check_width
from ...features._cell_types import is_number
from .._overrides import Reading, text_names
from .._table import LABEL_NAMES
from ._decoding import HEAD_BYTES
from ._layout import Layout, Row, has_name, stated_layout, top_of_table
from ._sheet import UNIT_SEPARATOR, Sheet, as_csv, first_rows

SEPARATORS = ("\t", ";", "|", ",")  # on a tie, the one less likely to stand inside a cell
SPACED_CELL = re.compile(rb'"(?:[^"]|"")*"(?!\S)|\S+')

_SEP_LINE = re.compile(rb'"?sep=([^\w"\r\n])"?[,;\t]*(?=\r?\n)', re.IGNORECASE)
_CELL_WITH_QUOTE = re.compile(rb'(?<![^\t\n])[^"\t\n]*+"[^\t\r\n]*')
_OPEN_QUOTE = re.compile(rb'(?m)(?<![^\t\n])"(?!(?:[^"\t\n]++|"")*+" *(?:\t|\r?$))')

_ORANGE_TYPE = re.compile(r"[cdst]|continuous|numeric|discrete|string|text|time")
_ORANGE_ROLES = {"c": "class", "m": "meta", "i": "ignore", "w": "weight"}

_ARFF_START = re.compile(rb"(?:\s|%[^\n]*\n)*+@relation\b", re.IGNORECASE)
_ARFF_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_ARFF_ATTRIBUTE = re.compile(rf"@attribute\s+({_ARFF_QUOTED}|[^\s{{]+)\s*(\S.*)", re.IGNORECASE)
_ARFF_VALUE = re.compile(rf"{_ARFF_QUOTED}|[^,\s]+")


def text_sheet(data: bytes, how: Reading, *, spaces: bool = True) -> Sheet:
    """``data`` is UTF-8. Unasked, ``spaces`` may separate its cells, or may not."""
    if _ARFF_START.match(data):
        return _arff_sheet(data.decode(), how)
    separator = how.separator
    if stated := _SEP_LINE.match(data):
        data, separator = data[stated.end() :], separator or stated[1].decode()
    separator = separator or _find_separator(data, spaces, text_names(how.text_columns))
    if separator == " ":
        note = "Any run of spaces or tabs is read as one separator."
        sheet = Sheet(b"".join(map(_with_tabs, io.BytesIO(data))), "\t", how, (note,), spaced=True)
    elif separator == "\t" and _has_bare_quotes(data):
        escaped = _CELL_WITH_QUOTE.sub(lambda cell: b'"%b"' % cell[0].replace(b'"', b'""'), data)
        sheet = Sheet(escaped, separator, how, unquoted=True)
    else:
        sheet = Sheet(data, separator, how)
    sheet.is_delimited = True
    if how.header is None and (layout := _orange_layout(sheet.head)):
        sheet.layout = layout
    return sheet


def _with_tabs(line: bytes) -> bytes:
    return b"\t".join(SPACED_CELL.findall(line) if b'"' in line else line.split()) + b"\n"


def _has_bare_quotes(data: bytes) -> bool:
    """Whether it is TSV as the standard has it: a row on each line, and quotes that are just text."""
    if b'"' not in data or not _OPEN_QUOTE.search(data):
        return False
    return len({line.count(b"\t") for line in io.BytesIO(data) if line.strip()}) == 1


class _SeparatorScore(NamedTuple):
    """How well a separator splits the first rows."""

    names: bool  # it sets a known name apart on the first line
    n_digits: int  # in the cells that come out as numbers
    n_rows: int  # that have the usual number of cells
    regular: bool  # all of them do


def _find_separator(data: bytes, spaces: bool, names: Collection[str]) -> str:
    """The separator that leaves the most digits in cells of their own. " " is any run of white space.

    Prose is full of commas and spaces, so one that sets a known name apart on the first line comes first.
    """
    present = [separator for separator in SEPARATORS if separator.encode() in data[:HEAD_BYTES]]
    heads = {separator: first_rows(io.BytesIO(data), separator) for separator in present}
    scores = {separator: score for separator in heads if (score := _score(heads[separator], names))}
    first_line = first_rows(islice(io.BytesIO(data), 2), UNIT_SEPARATOR)[:1]
    under_title = (row for separator in scores for row in heads[separator][1:3])
    if has_name(chain(*first_line), names) and not has_name(chain(*under_title), names):
        return UNIT_SEPARATOR  # so that there is one column
    best = max(scores, key=scores.__getitem__, default=None)
    spaced = _score(first_rows(map(_with_tabs, io.BytesIO(data)), "\t"), names) if spaces else None
    if spaced is None or spaced.n_digits == 0:
        return best or ","
    if best is None:
        return " "
    score = scores[best]
    if score.regular and (not spaced.regular or score.names > spaced.names):  # a valid file as it stands
        return best
    if best == "\t":  # a space in a name must not pass for a separator, so only stray tabs count
        return " " if spaced.n_rows > score.n_rows and spaced.n_digits >= score.n_digits else best
    return " " if spaced.n_rows >= score.n_rows and spaced.n_digits > score.n_digits else best


def _score(head: list[Row], names: Collection[str]) -> _SeparatorScore | None:
    rows = [row for row in head if any(row)]
    later = Counter(len(row) for row in rows[len(rows) // 2 :])
    width = max(later, key=lambda n: (later[n], n), default=0)
    if width < 2:
        return None
    check_width(width)
    numbers = (cell for row in rows if len(row) > 1 for cell in row if is_number(cell))
    n_digits = sum(len(cell) - cell.count(",") for cell in numbers)
    n_rows = sum(len(row) == width for row in rows)
    return _SeparatorScore(has_name(head[0], names), n_digits, n_rows, n_rows == len(rows))


def _orange_layout(head: list[Row]) -> Layout | None:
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
    typed = {j: cell for j, cell in enumerate(types) if cell and " " not in cell}  # others list their values
    if start == filled[1] + 1 or not typed or not all(map(_ORANGE_TYPE.fullmatch, typed.values())):
        return None
    if any(cell == typed.get(j) for row in head[start:] for j, cell in enumerate(row)):  # they are data
        return None
    marked = {name: role for name, role in zip(names, roles, strict=False) if role}
    label = next((name for name, role in marked.items() if "class" in role), None)
    aside = tuple(name for name in marked if name != label)
    return stated_layout(head, top, start)._replace(label=label, aside=aside, missing=("?", "~"))


def _arff_sheet(text: str, how: Reading) -> Sheet:
    """The names take the place of the @data line, so that each row keeps its line number."""
    lines = [line.strip() for line in text.split("\n")]
    header = next((i for i, line in enumerate(lines) if line.lower().startswith("@data")), 0)
    attributes = [found.groups() for line in lines[:header] if (found := _ARFF_ATTRIBUTE.match(line))]
    if not attributes or any(kind.lower().startswith("relational") for _, kind in attributes):
        raise InputError("It is not a flat ARFF table, with @attribute lines and then @data. Save it as CSV.")
    check_cells(len(lines) * len(attributes))
    names = [_arff_text(name) for name, _ in attributes]
    # A sparse row leaves out its zeros, and a nominal attribute's zero is its first value.
    levels = [_ARFF_VALUE.findall(kind.partition("{")[2].rpartition("}")[0]) for _, kind in attributes]
    zeros = [values[0] if values else "0" for values in levels]
    rows = [list[str]()] * header + [names]
    for number, line in enumerate(lines[header + 1 :], header + 2):
        rows.append(_arff_row(line, number, zeros) if line and not line.startswith("%") else [])
    label = names[-1] if levels[-1] and not has_name(names, LABEL_NAMES) else None
    sheet = Sheet(as_csv(rows, ","), ",", how._replace(header=header + 1))
    sheet.layout = stated_layout(sheet.head, header, header + 1)._replace(label=label)
    return sheet


def _arff_row(line: str, number: int, zeros: Row) -> Row:
    line = re.sub(r",\s*\{[\d.]+\}$", "", line)  # the row's weight
    if line.startswith("{"):
        tokens = _ARFF_VALUE.findall(line.strip("{}"))
        given = dict(zip(tokens[::2], tokens[1::2], strict=False))
        cells = [given.pop(str(j), zero) for j, zero in enumerate(zeros)]
        whole = not given and len(tokens) % 2 == 0 and line.endswith("}")
    else:
        cells = _ARFF_VALUE.findall(line)
        whole = len(cells) == len(zeros)
    if not whole:
        raise InputError(
            f"Line {number} does not have one value for each of the {len(zeros)} attributes. "
            "Write ? for a missing value, and put quotes around text with spaces."
        )
    return ["" if cell == "?" else _arff_text(cell) for cell in cells]


def _arff_text(token: str) -> str:
    return re.sub(r"\\(.)", r"\1", token[1:-1]) if re.fullmatch(_ARFF_QUOTED, token) else token
