"""Immutable records to JSON and plain arrays, and back.

Reading is led by the records' type annotations, never by the file: a file cannot name a class,
so it can build nothing but the records that its reader asked for.
"""

import dataclasses
import math
from collections.abc import Callable
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

import numpy as np

Fetch = Callable[[str], np.ndarray]  # an array by its name


def to_plain(value: Any, store: Callable[[np.ndarray], str]) -> Any:
    """What JSON can hold. Each array is handed to ``store``, which returns its name."""
    if isinstance(value, np.ndarray):
        return {"array": store(value)}
    if isinstance(value, np.generic):
        value = value.item()
    if _is_record(type(value)):
        value = {name: getattr(value, name) for name in get_type_hints(type(value))}
    if isinstance(value, dict):
        return {name: to_plain(item, store) for name, item in value.items()}
    if isinstance(value, tuple | list):
        return [to_plain(item, store) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return str(value)
    return value


def from_plain(node: Any, hint: Any, fetch: Fetch, **ready: Any) -> Any:
    """Rebuild a value of type ``hint``, or raise TypeError if the node is not one.

    The fields of a record that are ``ready`` are not read.
    """
    origin, args = get_origin(hint), get_args(hint)
    if origin in (Union, UnionType):
        for option in args[:-1]:
            if _fits(node, option):
                return from_plain(node, option, fetch)
        return from_plain(node, args[-1], fetch)
    if not _fits(node, hint):
        raise TypeError(f"expected {getattr(hint, '__name__', hint)}, found {type(node).__name__}")
    if hint is np.ndarray:
        return fetch(node["array"])
    if _is_record(hint):
        fields = [(name, kind) for name, kind in get_type_hints(hint).items() if name in node.keys() - ready]
        return hint(**ready, **{name: from_plain(node[name], kind, fetch) for name, kind in fields})
    if origin is dict:
        return {name: from_plain(item, args[1], fetch) for name, item in node.items()}
    if origin in (tuple, list):
        kinds = [args[0]] * len(node) if origin is list or args[-1] is ... else args
        return origin(from_plain(item, kind, fetch) for item, kind in zip(node, kinds, strict=True))
    return float(node) if hint is float else node


def layout(hint: Any) -> str:
    """The names and types of every field that a value of this type holds."""
    if _is_record(hint):
        return ",".join(f"{name}({layout(kind)})" for name, kind in get_type_hints(hint).items())
    return "|".join(map(layout, get_args(hint))) or getattr(hint, "__name__", str(hint))


def _fits(node: Any, hint: Any) -> bool:
    """Whether the node has the outward form of that type."""
    origin = get_origin(hint)
    if hint is np.ndarray:
        return isinstance(node, dict) and set(node) == {"array"}
    if _is_record(hint):
        tag = get_type_hints(hint).get("kind")  # tells the records of a union apart
        return isinstance(node, dict) and (get_origin(tag) is not Literal or _fits(node.get("kind"), tag))
    if origin is Literal:
        return node in get_args(hint)
    if origin in (tuple, list, dict):
        return isinstance(node, dict if origin is dict else list)
    if hint is float:
        return isinstance(node, int | float) or node in ("inf", "-inf", "nan")
    return hint in (bool, int, str, NoneType) and isinstance(node, hint)


def _is_record(kind: Any) -> bool:
    return isinstance(kind, type) and (dataclasses.is_dataclass(kind) or hasattr(kind, "_fields"))
