"""What the user says of a file, so that it need not be guessed. This module imports nothing heavy."""

from collections.abc import Collection
from typing import Any, NamedTuple

from .._errors import InputError
from .._wording import quote

SEPARATOR_NAMES = {"tab": "\t", r"\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}
MARK_NAMES = {".": ".", ",": ",", "point": ".", "comma": ","}


class Reading(NamedTuple):
    """All that decides how a file is read. None leaves a matter to the reader."""

    sheet: str | int | None = None
    text_columns: Collection[str | int] = ()  # which keep their spelling: names, or numbers from 1
    separator: str | None = None  # " " is any run of white space
    decimal: str | None = None
    header: int | None = None  # its line from 1, or 0 for none
    missing: Any = ()  # each CODE or COLUMN=CODE
    samples_in_columns: bool | None = None
    encoding: str | None = None  # of the files that are not plainly Unicode

    def parsed(self) -> "Reading":
        """From the words of the command line or the arguments of `read_table`."""
        if (separator := self.separator) is not None:
            separator = SEPARATOR_NAMES.get(separator.lower(), separator)
            if len(separator.encode()) != 1 or separator.isalnum() or separator in '"\r\n\0':
                raise InputError(
                    f"{quote(separator)} cannot be the separator. Give one ASCII symbol, or tab or space."
                )
        if (decimal := self.decimal) is not None and (decimal := MARK_NAMES.get(decimal.lower())) is None:
            raise InputError("The decimal mark is '.' or ','. Give one of them.")
        if self.header is not None and (not isinstance(self.header, int) or self.header < 0):
            raise InputError("The header is a line number from 1, or 0 if there is none.")
        try:
            "a".encode(self.encoding or "utf-8")
        except (LookupError, ValueError) as error:
            raise InputError(
                f"{quote(self.encoding)} is no encoding. Try cp1250, gbk or the like."
            ) from error
        codes = self.missing if isinstance(self.missing, list | tuple | set) else [self.missing]
        return self._replace(separator=separator, decimal=decimal, missing=tuple(map(str, codes)))


DEFAULTS = Reading()


def split_code(entry: str) -> tuple[str | None, str]:
    """The column, if one is named, and the code for a missing value."""
    name, _, code = entry.rpartition("=")
    return (name, code) if name.strip("<> ") else (None, entry)
