"""The verdict in plain words, for the page and the terminal alike, from the contents of summary.json."""

from collections.abc import Mapping
from typing import Any, TypeAlias

from . import _audit_verdict, _classify_verdict
from ._preprocessing import describe_steps as describe_steps
from ._validation import accuracy_sentence

Summary: TypeAlias = Mapping[str, Any]


def headline(summary: Summary) -> str:
    """The answer in one sentence."""
    return (_audit_verdict if "n_flagged" in summary else _classify_verdict).headline(summary)


def next_steps(summary: Summary) -> list[str]:
    """What to do about it, most pressing first."""
    return (_audit_verdict if "n_flagged" in summary else _classify_verdict).next_steps(summary)


def details(summary: Summary) -> list[str]:
    """What stands between the headline and the next steps."""
    if "n_flagged" in summary:
        found = [_audit_verdict.rate_sentence(summary), _audit_verdict.outlier_sentence(summary)]
    else:
        found = [summary.get("groups") and _classify_verdict.specimens_sentence(summary["groups"])]
    if validation := summary.get("validation"):
        found.append(accuracy_sentence(validation))
    return list(filter(None, found))
