"""The one rule by which a name that someone wrote is a class, a slip for one, or no answer."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from difflib import SequenceMatcher, get_close_matches
from unicodedata import normalize

from .._errors import InputError
from .._wording import listing, quote
from ._cell_types import MISSING_NUMBER

NO_ANSWER = frozenset({*MISSING_NUMBER, "unknown", "unsure", "not sure", "don't know", "skip", "tbd"})
AGREEMENT = frozenset({"ok", "okay", "yes", "y", "correct", "right", "same", "confirmed", "x", "✓", "✔"})
REMARKS = AGREEMENT | {"no", "n", "wrong", "incorrect", "✗", "✘"}  # on a label, in place of a class
EXACT = "--exact-labels (in Python, give the labels as a polars Enum)"
UNLABELLED = re.compile(r"-(1|9+)")  # the codes that programs write for no label
LIKE_A_TYPO = 0.75  # the similarity to a class past which a new name is suspect

_NARROW = {0xFEE0 + code: code for code in range(0x21, 0x7F)}  # as East Asian keyboards type ASCII
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = rf"(?:{'|'.join(_MONTHS)})"
_WHOLE = re.compile(r"(-?\d+)[.,]0{1,2}|(-?\d+|.+:\d\d)\.0{4,}")  # or a whole second; 1.000 may be a thousand
_NUMBER = re.compile(r"[-+]?\d*[.,]?\d+(e[-+]?\d+)?")
_DATE = re.compile(rf"\d+[-/.]\d+[-/.]\d+|\d+[-. ]+{_MONTH}([-. ]+\d+)?|{_MONTH}[-. ]+\d+")
_BECOMES_DATE = re.compile(rf"\d+[-/.]\d+([-/.]\d+)?|{_MONTH}[a-z]*[- ]?\d+|\d+[- ]?{_MONTH}[a-z]*")
_TIME = re.compile(r"\d+:\d+(:\d+)?( am)?")
_TRUTHS = {  # as spreadsheets translate them
    "true": "wahr vrai verdadero verdadeiro vero waar sand sant sann tosi prawda pravda igaz истина",
    "false": "falsch faux falso onwaar falsk falskt usann epätosi fałsz nepravda hamis ложь",
}


class ClassNames:
    """Reads the names that people give beside the ``classes``. ``what`` gave them: "A re-check"."""

    def __init__(self, classes: Iterable[object], what: str = "", *, exact: bool = False) -> None:
        self._classes, self._what, self._exact = [*map(str, classes)], what, exact
        self._new: dict[str, str] = {}  # the first spelling of each new class
        self._by_name = {name: k for k, name in enumerate(self._classes)}
        self._by_key, self._by_number = defaultdict[str, list[int]](list), defaultdict[str, list[int]](list)
        for k, key in enumerate(map(spelling_key, self._classes)):
            self._by_key[key].append(k)
            for form in _number_forms(key):
                self._by_number[form].append(k)
        self._like_dates = [key for key in self._by_key if _BECOMES_DATE.fullmatch(key)]

    def candidates(self, name: str) -> list[int]:
        """The classes that it may be, of the first of these kinds that has any.

        They are spelt exactly so; they have its `spelling_key`; a spreadsheet would have made it of them.
        """
        if (k := self._by_name.get(name, self._by_name.get(name.strip()))) is not None:
            return [k]
        key = spelling_key(name)
        dates = (k for one in self._like_dates if _as_date(key, one) for k in self._by_key[one])
        return self._by_key.get(key) or self._by_number.get(_unpadded(key)) or list(dates)

    def meaning(self, name: str) -> str | None:
        """A class as the table spells it, a new class, or None for no answer. Anything unsure is refused."""
        found, name = [self._classes[k] for k in self.candidates(name)], name.strip()
        if not found and is_no_answer(name):
            return None
        if self._exact:
            return next((one for one in found if one.strip() == name), name)
        if len(found) == 1:
            return found[0]
        if len(set(map(spelling_key, found))) != 1:  # or else the table itself tells such spellings apart
            self._refuse_slip(name, found)
        return self._new.setdefault(spelling_key(name), name)

    def _refuse_slip(self, name: str, found: list[str]) -> None:
        gives = f"{self._what} gives {quote(name)}"
        if found := found or [one for one in self._classes if may_become(one, name)]:
            options = f"any of {listing(found)}" if len(found) > 1 else listing(found)
            raise InputError(
                f"{gives}, which could be {options}. Write it as the table does. "
                "In a spreadsheet, format the cells as text first."
            )
        insist = f"If it is a new class, say so with {EXACT}."
        if spelling_key(name) in REMARKS and min(map(len, self._classes), default=0) > 1:
            raise InputError(
                f"{gives}, which is no class. Write the class itself, also where the label is right. {insist}"
            )
        if (meant := _likely_meant(name, self._classes)) is not None:
            raise InputError(
                f"{gives}, which is no class but is like {quote(meant)}. Correct the spelling. {insist}"
            )


def spelling_key(text: str) -> str:
    """What is left of a label once case, spacing, letters' width and a whole number's .0 are set aside."""
    key = " ".join(normalize("NFC", text).translate(_NARROW).casefold().split())
    return (whole[1] or whole[2]) if (whole := _WHOLE.fullmatch(key)) else key


def is_no_answer(name: object) -> bool:
    """Ask this only of a name that is no class: "NA" and "none" may be real ones."""
    key = spelling_key(str(name))
    return key in NO_ANSWER or not key.strip("?") or UNLABELLED.fullmatch(key) is not None


def unlabelled_code(names: Sequence[str]) -> int | None:
    """Where a lone -1 or -999 is, if it stands for no label. -1, 0 and 1 are a scale, and so are -1 and 1."""
    keys = [spelling_key(name) for name in names]
    negative = [k for k, key in enumerate(keys) if re.match(r"-\d", key)]
    is_lone = len(negative) == 1 and len(keys) > 2 and set(keys) != {"-1", "0", "1"}
    return negative[0] if is_lone and UNLABELLED.fullmatch(keys[negative[0]]) else None


def _likely_meant(name: str, classes: Sequence[str]) -> str | None:
    """The one class that the name resembles more than the classes resemble each other."""

    def likeness(one: str, other: str) -> float:
        return SequenceMatcher(None, one, other).ratio()

    name, keys = spelling_key(name), [spelling_key(str(one)) for one in classes]
    swapped = [key for key in keys if sorted(key) == sorted(name) and not re.search(r"\d", key)]
    close = swapped[:1] or get_close_matches(name, keys, n=2, cutoff=LIKE_A_TYPO)
    if not close or re.findall(r"\d+", name) != re.findall(r"\d+", close[0]):
        return None
    tied = len(close) > 1 and likeness(name, close[0]) <= likeness(name, close[1]) <= likeness(*close)
    return None if tied else str(classes[keys.index(close[0])])


def may_become(name: str, written: str) -> bool:
    """Whether a spreadsheet could have made that of the name, in any language. It may be true of several."""
    name, written = spelling_key(name), spelling_key(written)
    if _NUMBER.fullmatch(name) and _NUMBER.fullmatch(written):
        before, after = (float(one.replace(",", ".")) for one in (name, written))
        return abs(after - before) <= (5e-3 if "e" in written else 1e-14) * abs(after)
    if name in _TRUTHS:
        return written in (name, *_TRUTHS[name].split())
    if _TIME.fullmatch(name) and _TIME.fullmatch(written):
        return _seconds(name) == _seconds(written)
    is_date = re.fullmatch(r"\d+[-/. ]+(\w+\.?|\d+[-/.]\d+[ :\dt]*)|[^\W\d]+[-. ]+\d+|\d{5}", written)
    return name == written or bool(is_date and _BECOMES_DATE.fullmatch(name))


def _seconds(time: str) -> int:
    return sum(int(part) * unit for part, unit in zip(re.findall(r"\d+", time), (3600, 60, 1), strict=False))


def _unpadded(key: str) -> str:
    return re.sub(r"^\+?0*(?=\d)", "", key).replace(",", ".")


def _number_forms(key: str) -> set[str]:
    """007 comes back as 7, and 1.50 as 1.5."""
    return {_unpadded(key), f"{float(_unpadded(key)):.15g}"} if _NUMBER.fullmatch(key) else set()


def _as_date(written: str, name: str) -> bool:
    """Whether that is the name as a date: 1-2 as 02-Jan or 2024-02-01, and 10-20 as Oct-20."""

    def numbers(text: str) -> list[int]:
        parts = re.findall(rf"\d+|{_MONTH}", text)
        return [int(part) % 100 if part.isdecimal() else _MONTHS.index(part) + 1 for part in parts]

    if not _DATE.fullmatch(written := re.sub(r"[ t]00:00[:.0]*$", "", written)):
        return False
    given, own = numbers(written), numbers(name)
    if len(own) == 3:  # a date already, whose day and month must keep their order
        return given == own
    if len(given) == 3:  # the spreadsheet added the year, or else the first of the month
        year = given.pop(0 if re.match(r"\d{4}", written) else -1)
        if own[1] == year > 12 and sorted(given) == [1, own[0]]:
            return True
    return sorted(given) == sorted(own)
