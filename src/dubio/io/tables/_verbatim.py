from typing import Any

Verbatim = Any


def verbatim(*_: Any) -> None:
    return None
