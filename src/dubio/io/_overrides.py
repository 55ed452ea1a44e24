"""What the user says of a file, so that it need not be guessed. This module imports nothing heavy."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import NamedTuple

from .._errors import InputError
from .._wording import quote

SEPARATOR_NAMES = {"tab": "\t", r"\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}
MARK_NAMES = {".": ".", ",": ",", "point": ".", "comma": ","}


@dataclass(frozen=True)
class Overrides:
    """None leaves a matter to the reader."""

    separator: str | None = None  # " " is any run of white space
    decimal: str | None = None
    header: int | None = None  # its line from 1, or 0 for none
    missing: tuple[str, ...] = ()  # each CODE or COLUMN=CODE
    samples_in_columns: bool | None = None
    encoding: str | None = None  # of the files that are not plainly Unicode

    @classmethod
    def parse(
        cls,
        separator: str | None,
        decimal: str | None,
        header: int | None,
        missing: object,
        samples_in_columns: bool | None,
        encoding: str | None = None,
    ) -> "Overrides":
        """From the words of the command line or the arguments of `read_table`."""
        if separator is not None:
            separator = SEPARATOR_NAMES.get(separator.lower(), separator)
            if len(separator.encode()) != 1 or separator.isalnum() or separator in '"\r\n\0':
                raise InputError(
                    f"{quote(separator)} cannot be the separator. Give one ASCII symbol, or tab or space."
                )
        if decimal is not None and (decimal := MARK_NAMES.get(decimal.lower())) is None:
            raise InputError("The decimal mark is '.' or ','. Give one of them.")
        if header is not None and (not isinstance(header, int) or header < 0):
            raise InputError("The header is a line number from 1, or 0 if there is none.")
        try:
            "a".encode(encoding or "utf-8")
        except (LookupError, ValueError) as error:
            raise InputError(f"{quote(encoding)} is no encoding. Give one such as cp1250 or gbk.") from error
        codes = missing if isinstance(missing, list | tuple | set) else [missing]
        return cls(separator, decimal, header, tuple(map(str, codes)), samples_in_columns, encoding)


NO_OVERRIDES = Overrides()


class Reading(NamedTuple):
    """All that decides how a file is read."""

    sheet: str | int | None = None
    text_columns: Collection[str | int] = ()  # which keep their spelling: names, or numbers from 1
    overrides: Overrides = NO_OVERRIDES


def split_code(entry: str) -> tuple[str | None, str]:
    """The column, if one is named, and the code for a missing value."""
    name, _, code = entry.rpartition("=")
    return (name, code) if name.strip("<> ") else (None, entry)
