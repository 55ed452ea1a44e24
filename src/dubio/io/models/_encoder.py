"""The encoder as a model file stores it: as it is in format 3, and as one flat record in formats 1 and 2."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ...features._encoder import AnyBlock, Encoder
from ...features.blocks._number import Numbers
from ...features.blocks._spectrum import Spectrum
from ._records import from_plain
from ._shapes import are_numbers, require


def read_encoder(node: Any, version: int, fetch: Callable[[str], np.ndarray]) -> Encoder:
    """From a manifest of that format. Raises a ValueError if its parts do not fit together."""

    def numbers(name: str) -> np.ndarray:
        array = fetch(name)
        require(are_numbers(array, *array.shape), "the encoder's numbers")
        return array

    encoder = from_plain(node if "blocks" in node else _in_blocks(node), Encoder, numbers)
    for block in encoder.blocks:
        require(bool(block.columns) and block.is_sound(), f"the block of kind {block.kind}")
    kinds = [AnyBlock.__args__.index(type(block)) for block in encoder.blocks]
    others = kinds[: len(kinds) - len(encoder.categories)]
    require(kinds == sorted(kinds) and len(set(others)) == len(others), "the blocks")
    used, columns = encoder.features, set(encoder.columns)
    require(len(set(used)) == len(used) and set(used) <= columns, "the columns")
    require(len(columns) == len(encoder.columns), "the columns")
    is_measured = any(isinstance(block, Spectrum | Numbers) for block in encoder.blocks)
    require(0 <= encoder.repeats <= is_measured * encoder.n_embedding_columns, "the repeats")
    return encoder


def _in_blocks(node: dict[str, Any]) -> dict[str, Any]:
    """The flat record as blocks that fill the same columns, so that the stored rows keep their meaning."""
    text, kind = node.get("text"), "number" if node["input_axis"] is None else "spectrum"
    blocks = [node | {"kind": kind, "columns": node["numeric"]}] if node["numeric"] else []
    blocks += [text | {"kind": "text", "card": {}}] if text else []
    blocks += [category | {"kind": "category"} for category in node["categories"]]
    return node | {"blocks": blocks, "repeats": text["repeats"] if text and node["numeric"] else 0}
