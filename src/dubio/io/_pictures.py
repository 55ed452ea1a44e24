"""A folder of pictures as a table of their paths. No picture is opened here, and none is ever changed."""

import re
from collections import Counter
from collections.abc import Collection, Iterable
from pathlib import Path, PurePosixPath
from typing import Any

import polars as pl

from .._wording import count, listing
from ..features._pixels import SUFFIXES
from ._files import list_files, natural_order
from ._table import Caution, Table, subfolder_labels

IMAGE, SPLIT = "image", "split"
SPLITS = ("train", "training", "dev", "val", "valid", "validation", "eval", "test", "testing")  # in order
SIDECARS = (".xml", ".xmp", ".json")  # there may be one beside each picture


def pictures_table(folder: Path, labels: Any, features: Collection[str] = ()) -> Table | None:
    """One row for each picture, labelled by its subfolder, or None if the folder holds mostly other files.

    The paths are relative to the folder. If training had one feature, their column takes its name.
    """
    files = [file.relative_to(folder) for file in list_files(folder, but=labels)]
    paths = [file for file in files if file.suffix.lower() in SUFFIXES]
    others = [file for file in files if file.suffix.lower() not in SUFFIXES]
    kinds = Counter(file.suffix.lower() for file in others if file.suffix.lower() not in SIDECARS)
    if len(paths) <= max(kinds.values(), default=0):
        return None
    depth = _class_depth(paths)
    paths.sort(key=natural_order)
    is_split = depth > 0 and all(path.parts[depth - 1].casefold() in SPLITS for path in paths)
    if is_split:
        paths.sort(key=lambda path: SPLITS.index(path.parts[depth - 1].casefold()))
    notes = [f"Read {count(len(paths), 'picture')}."]
    if others:
        notes.append(Caution(f"Left out, as not named like a picture: {listing(others, most=20)}."))
    (image,) = features if len(features) == 1 else [IMAGE]
    names = pl.Series("source", [path.as_posix() for path in paths])
    subfolders = [path.parts[depth] if len(path.parts) > depth + 1 else None for path in paths]
    classes = subfolder_labels(subfolders, notes) if labels is None else pl.DataFrame()
    frame = names.to_frame(image).with_columns(*classes)
    table = Table(frame, names, tuple(notes), label=next(iter(classes.columns), None), image=image)
    if not is_split:
        return table
    splits = pl.Series(SPLIT, [path.parts[depth - 1] for path in paths])
    return table._replace(frame=frame.with_columns(splits), split=SPLIT)


def files_to_move(source: pl.Series, rows: Iterable[int], labels: Iterable[str]) -> pl.DataFrame:
    """``from`` and ``to``, within the folder, for the pictures at ``rows`` to get these labels.

    No picture is sent to a name that another has.
    """
    paths, taken = [PurePosixPath(name) for name in source], {name.casefold() for name in source}
    depth, moves = _class_depth(paths), []
    for row, label in zip(rows, labels, strict=True):
        parts, subfolder = paths[row].parts, re.sub(r"[/\\:]", "_", label).lstrip(".") or "_"
        target = first = PurePosixPath(*parts[:depth], subfolder, *(parts[depth + 1 :] or parts[-1:]))
        number = 1
        while str(target).casefold() in taken:
            number += 1
            target = first.with_stem(f"{first.stem}-{number}")
        taken.add(str(target).casefold())
        moves.append((str(paths[row]), str(target)))
    return pl.DataFrame(moves, {"from": pl.String, "to": pl.String}, orient="row")


def _class_depth(paths: list[Path] | list[PurePosixPath]) -> int:
    """How many folders lie above those of the classes: any that merely wrap them all, and those of splits."""
    depth = 0
    while all(len(path.parts) > depth + 1 for path in paths):
        names = {path.parts[depth].casefold() for path in paths}
        deeper = [len(path.parts) > depth + 2 for path in paths]
        if names <= set(SPLITS) and any(deeper):
            return depth + 1
        if len(names) > 1 or not all(deeper):
            break
        depth += 1
    return depth
