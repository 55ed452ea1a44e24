"""Small pieces of English for notes, verdicts and errors."""

import math
from collections import defaultdict
from collections.abc import Iterable
from os.path import commonprefix

LONGEST_QUOTE = 80


def count(n: int, noun: str, plural: str | None = None) -> str:
    """``count(1200, "row")`` is "1,200 rows"."""
    return f"{n:,} {noun if n == 1 else plural or noun + 's'}"


def quote(value: object, longest: int = LONGEST_QUOTE) -> str:
    """A user's label, name or cell in quotes, with control characters spelled out."""
    text = str(value)
    return repr(abbreviations([text], longest)[text])


def listing(values: Iterable[object], most: int = 6) -> str:
    """Quote the first few values: "'a', 'b' and 3 more"."""
    values = list(values)
    texts = [str(value) for value in values[:most]]
    parts = [repr(abbreviations(texts, LONGEST_QUOTE)[text]) for text in texts]
    if len(values) > most:
        parts.append(f"{len(values) - most:,} more")
    return " and ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))


def placed(notes: Iterable[tuple[str, Iterable[str]]]) -> list[str]:
    """Each of the named files' notes once, with the files that gave it unless all did."""
    names, givers = set(), defaultdict[str, dict[str, None]](dict)
    for name, own in notes:
        names.add(name)
        for note in own:
            givers[note][name] = None
    return [
        note if len(some) == len(names) else f"In {listing(some, 3)}: {note}" for note, some in givers.items()
    ]


def line_list(lines: Iterable[int], most: int = 5) -> str:
    """ "line 3", "lines 3 and 4" or "lines 3, 4, 5, 6, 7 and 2 more"."""
    parts = [str(line) for line in lines]
    if len(parts) == 1:
        return f"line {parts[0]}"
    if len(parts) > most:
        parts[most:] = [f"{len(parts) - most:,} more"]
    return f"lines {', '.join(parts[:-1])} and {parts[-1]}"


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


def probability(value: float) -> str:
    """A percentage that never rounds to certainty."""
    if value < 0.01:
        return "<1%"
    return ">99%" if value > 0.99 else f"{value:.0%}"


def percent_range(low: float, high: float) -> str:
    """An interval of shares, such as "2.1% to 24%". Ends that would read alike are rounded outwards."""
    ends = percent(low), percent(high)
    if math.isclose(low, high):
        return ends[0]
    if ends[0] == ends[1] or ">99%" in ends:
        ends = f"{math.floor(1000 * low + 1e-9) / 10:g}%", f"{math.ceil(1000 * high - 1e-9) / 10:g}%"
    return " to ".join(ends)


def abbreviations(names: Iterable[str], longest: int) -> dict[str, str]:
    """Each name in about ``longest`` characters: its two ends, and the part that tells it from the others."""
    alike, half = defaultdict(list), longest // 2
    for name in dict.fromkeys(names):
        alike[name if len(name) <= longest else f"{name[:half]}…{name[1 - half :]}"].append(name)
    short = {clash[0]: ends for ends, clash in alike.items() if len(clash) == 1}
    for clash in (clash for clash in alike.values() if len(clash) > 1):
        end = max(2, longest // 4)  # characters kept at each end, and at most so many around the difference
        start = max(1, len(commonprefix(clash)) - end // 2)  # noqa: RUF071
        tail = max(1, len(commonprefix([name[start:][::-1] for name in clash])) - end // 2)  # noqa: RUF071
        middles = abbreviations((name[start:-tail] for name in clash), max(half, 12))
        short |= {name: f"{name[:end]}…{middles[name[start:-tail]]}…{name[-end:]}" for name in clash}
    return short if len(set(short.values())) == len(short) else {name: name for name in short}
