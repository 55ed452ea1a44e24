"""The verdict in plain words, for the terminal, the page and the workbook alike, from summary.json."""

from types import ModuleType
from typing import Any

from .._wording import count, percent, percent_range
from . import _audit_verdict, _classify_verdict
from ._data import Summary
from ._style import number

STEPS: dict[str, Any] = {
    "crop": lambda ends: f"cropped to {ends[0]:g}–{ends[1]:g}",
    "despike": lambda _: "spikes removed",
    "baseline": lambda width: f"baseline subtracted (width {width:g})",
    "smooth": lambda points: f"smoothed over {points} points",
    "derivative": {1: "first derivative", 2: "second derivative"}.get,
    "normalize": {"vector": "scaled to unit length", "snv": "standard normal variate"}.get,
}


def is_audit(summary: Summary) -> bool:
    return "n_flagged" in summary


def words_of(summary: Summary) -> ModuleType:
    return _audit_verdict if is_audit(summary) else _classify_verdict


def headline(summary: Summary) -> str:
    """The answer, in a sentence or two."""
    return words_of(summary).headline(summary)


def details(summary: Summary) -> list[str]:
    """What stands between the headline and the next steps."""
    found, validation = words_of(summary).details(summary), summary.get("validation")
    return list(filter(None, [*found, validation and accuracy_sentence(validation)]))


def next_steps(summary: Summary) -> list[str]:
    """What to do about it, most pressing first."""
    return words_of(summary).next_steps(summary)


def accuracy_sentence(validation: Summary) -> str:
    if "rmse" in validation:
        r2 = f", R² {validation['r2']:.3g}" if validation.get("r2") is not None else ""
        errors = f"RMSE {number(validation['rmse'])}, bias {number(validation['bias'])}{r2}"
        return f"Held-out predictions of the values that are not flagged: {errors}."
    if "per_tag" in validation:
        return f"Held-out F1: {validation.get('f1', 0):.2f}, against the recorded tags."
    rows = f" of all {count(validation['n_rows'], 'row')}" if "n_rows" in validation else ""
    sentence = (
        f"Held-out accuracy: {percent(validation['accuracy'])} (95% interval "
        f"{percent_range(*validation['interval'])}), against the recorded labels{rows}."
    )
    if "true_accuracy" in validation:
        sentence += (
            f" Against the probable true labels it is {percent(validation['true_accuracy'])} "
            f"({percent_range(*validation['true_interval'])})."
        )
    return sentence


def describe_steps(steps: Summary) -> str:
    """The preprocessing of spectra."""
    return ", then ".join(word(steps[name]) for name, word in STEPS.items() if steps[name]) or "none"
