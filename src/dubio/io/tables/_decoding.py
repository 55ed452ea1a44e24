"""A file's bytes as text."""

import codecs
import gzip
import io
import re
import zlib
from itertools import islice
from pathlib import Path

import chardet

from ..._errors import InputError
from ..._limits import check_unpacked
from ..._wording import quote

WESTERN = "cp1252"
WESTERN_ODDS = 1.2  # it wins a tie, as ñ makes with the ń of cp1250
SURE = 0.1  # chardet's confidence. On a few short words it is often wrong below this.
HEAD_BYTES, SAMPLE_LINES = 2**18, 1000

# Numbers, ASCII and the signs in °C, ±, m², m³ and µg say nothing of the alphabet, and would drown what does.
_FOREIGN_WORD = re.compile(rb"(?<![@-\xff])(?:m\xb3\B|[@-~\xb0-\xb2\xb5])*+[\x80-\xff][@-\xff]*")
_MOSTLY_MISREAD = re.compile(rb"[\xd0\xde\xf0\xfe]")  # Icelandic's ð and þ are Turkish's ğ and ş
_CONTROL = re.compile(rb"[\x00-\x08\x0e-\x19]")


def read_text(path: Path, encoding: str | None) -> tuple[bytes, str]:
    """A text file, unpacked if gzipped, as UTF-8 whose lines end in LF or CRLF, and its own encoding."""
    check_unpacked(path.stat().st_size)
    data = path.read_bytes()
    if data.startswith(b"\x1f\x8b"):
        data = _gunzip(data)
    words = b"" if data.isascii() else _foreign_words(data)
    found, is_sure = ("utf-8", not encoding) if data.isascii() else _detect(words)
    # One option serves all of a run's files, of which dubio's own are Unicode.
    if encoding and not (is_sure and found.startswith("utf")):
        found, is_sure = codecs.lookup(encoding).name, True
    try:
        data = data if found == "utf-8" and data.isascii() else data.decode(found).encode()
    except UnicodeError:
        is_sure = False
    if len(_CONTROL.findall(data, 0, HEAD_BYTES)) > 1 + min(len(data), HEAD_BYTES) / 20:
        raise InputError(
            "It is not text, nor another known format. Save it as CSV UTF-8, xlsx or Parquet, or if it is "
            "text name its encoding with --encoding."
        )
    if not is_sure:
        raise InputError(
            f"Its encoding is not certain: as {found} it has {quote(words.decode(found, 'replace'))}. "
            "Name it with --encoding (encoding= in Python), such as cp1250, cp1251 or gbk, or save the "
            "file as CSV UTF-8."
        )
    if b"\r" in data and data.count(b"\r") != data.count(b"\r\n"):
        data = re.sub(rb"\r+\n|\r", b"\n", data)
    return data, found


def _foreign_words(data: bytes) -> bytes:
    lines = b"".join(islice((line for line in io.BytesIO(data) if not line.isascii()), SAMPLE_LINES))
    return b" ".join(dict.fromkeys(_FOREIGN_WORD.findall(lines)))


def _detect(words: bytes) -> tuple[str, bool]:
    """The likeliest encoding, and whether it can be relied on."""
    guesses = chardet.detect_all(
        words,
        ignore_threshold=True,
        encoding_era=chardet.EncodingEra.MODERN_WEB,
        prefer_superset=True,
        compat_names=False,
        empty_input_encoding=WESTERN,
    )
    guess = max(guesses, key=lambda one: one["confidence"] * WESTERN_ODDS ** (one["encoding"] == WESTERN))
    found = guess["encoding"] or WESTERN
    if words.decode(found, "replace") == words.decode(WESTERN, "replace"):  # as é and ü are in several
        return WESTERN, not _MOSTLY_MISREAD.search(words)
    return found, guess["confidence"] >= SURE


def _gunzip(packed: bytes) -> bytes:
    try:
        with gzip.open(io.BytesIO(packed)) as stream:  # measured first, so that a refusal takes no memory
            while stream.read(2**22):
                check_unpacked(stream.tell())
        return gzip.decompress(packed)
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise InputError("The gzip file is damaged or cut short. Copy or pack it again.") from error
