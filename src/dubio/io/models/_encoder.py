"""The encoder as a model file stores it: as it is in format 3, and as one flat record in formats 1 and 2."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ...features._encoder import AnyBlock, Encoder
from ...features._missing import Imputer
from ...features._pixels import SIGNATURE_WIDTH
from ...features.blocks._category import Category
from ...features.blocks._embedded import EmbeddedColumns
from ...features.blocks._image import Images
from ...features.blocks._number import Numbers
from ...features.blocks._spectrum import Spectrum
from ...features.blocks._text import Texts
from ._records import from_plain
from ._shapes import are_numbers, require


def read_encoder(node: Any, version: int, fetch: Callable[[str], np.ndarray]) -> Encoder:
    """From a manifest of that format. Raises a ValueError if its parts do not fit together."""
    encoder = from_plain(node if "blocks" in node else _in_blocks(node), Encoder, fetch)
    for block in encoder.blocks:
        require(bool(block.columns) and _is_sound(block), f"the block of kind {block.kind}")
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


def _is_sound(block: AnyBlock) -> bool:
    p = len(block.columns)
    if isinstance(block, EmbeddedColumns) and not (
        block.means.size and are_numbers(block.means, p, block.means.shape[-1])
    ):
        return False
    match block:
        case Spectrum(input_axis=axis, steps=steps):
            low, high = (steps and steps.crop) or (-np.inf, np.inf)
            fits = len(axis) <= p and are_numbers(axis, len(axis)) and any((low <= axis) & (axis <= high))
            return fits and _fills(block.imputer, p)
        case Numbers():
            return _fills(block.imputer, p)
        case Texts(words=words):
            return all(0 <= n <= words.n_texts < 2**53 for n in (words.rare, *words.common.values()))
        case Images():
            return block.means.shape[1] > SIGNATURE_WIDTH
        case Category():
            return 0 < len(block.levels) == len(set(block.levels))


def _fills(imputer: Imputer, p: int) -> bool:
    mean, scale, loadings, noise = imputer
    fits = are_numbers(mean, p) and are_numbers(scale, p) and are_numbers(loadings, p, loadings.shape[-1])
    return fits and bool(np.all(scale > 0)) and 0 < noise < np.inf
