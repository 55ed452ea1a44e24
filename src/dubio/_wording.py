"""Small pieces of English for notes, verdicts and errors."""

from collections.abc import Iterable


def count(n: int, noun: str, plural: str | None = None) -> str:
    """``count(1200, "row")`` is "1,200 rows"."""
    return f"{n:,} {noun if n == 1 else plural or noun + 's'}"


def quote(value: object, longest: int = 60) -> str:
    """A user's label, name or cell in quotes, with control characters spelled out."""
    text = str(value)
    return repr(text if len(text) <= longest else text[: longest - 1] + "…")


def listing(values: Iterable[object], most: int = 6) -> str:
    """Quote the first few values: "'a', 'b' and 3 more"."""
    values = list(values)
    parts = [quote(value) for value in values[:most]]
    if len(values) > most:
        parts.append(f"{len(values) - most:,} more")
    return " and ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))


def quote_path(path: object) -> str:
    """A path in quotes, whole, since the user has to find it."""
    return f"'{printable(str(path))}'"


def printable(text: str) -> str:
    """The text with its control characters spelled out, so that a terminal shows and does not obey them."""
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)


def percent(share: float) -> str:
    """A share, with a decimal only where it is small."""
    if 0 < share < 0.0005:
        return "<0.1%"
    if 0.99 < share < 1:
        return ">99%"
    return f"{share:.1%}" if 0 < share < 0.0995 else f"{share:.0%}"
