"""The preprocessing of spectra in words, for the page and the terminal alike."""

from collections.abc import Mapping
from typing import Any

WORDS: dict[str, Any] = {
    "crop": lambda ends: f"cropped to {ends[0]:g}–{ends[1]:g}",
    "despike": lambda _: "spikes removed",
    "baseline": lambda width: f"baseline subtracted (width {width:g})",
    "smooth": lambda points: f"smoothed over {points} points",
    "derivative": {1: "first derivative", 2: "second derivative"}.get,
    "normalize": {"vector": "scaled to unit length", "snv": "standard normal variate"}.get,
}


def describe_steps(steps: Mapping[str, Any]) -> str:
    """From the key ``preprocessing`` of summary.json."""
    return ", then ".join(word(steps[name]) for name, word in WORDS.items() if steps[name]) or "none"
