"""The verdict in plain words, for the page and the terminal alike, from the contents of summary.json."""

from collections.abc import Mapping
from typing import Any, TypeAlias

from . import _audit_verdict, _classify_verdict

Summary: TypeAlias = Mapping[str, Any]


def headline(summary: Summary) -> str:
    """The answer in one sentence."""
    return (_audit_verdict if "n_flagged" in summary else _classify_verdict).headline(summary)


def next_steps(summary: Summary) -> list[str]:
    """What to do about it, most pressing first."""
    return (_audit_verdict if "n_flagged" in summary else _classify_verdict).next_steps(summary)
