"""A folder of pictures as a table of their paths. No picture is opened here, and none is ever changed."""

from collections import Counter
from collections.abc import Collection
from pathlib import Path, PurePosixPath
from typing import Any

import polars as pl

from .._wording import count, listing
from ..features._pixels import SUFFIXES
from ._overrides import Reading
from ._source import LABEL_NAMES, Caution, Table, TextColumns, list_files, natural_order
from .side._labels import labels_of_files

IMAGE, SPLIT = "image", "split"
SPLITS = ("train", "training", "dev", "val", "valid", "validation", "eval", "test", "testing")  # in order
SIDECARS = (".xml", ".xmp", ".json")  # there may be one beside each picture


def pictures_table(
    folder: Path, labels: Any, text_columns: TextColumns, features: Collection[str] = ()
) -> Table | None:
    """One row for each picture, labelled by its subfolder, or None if the folder holds mostly other files.

    If training had one feature, the column of paths takes its name.
    """
    own = labels.resolve() if isinstance(labels, Path) else None
    files = [file.relative_to(folder) for file in list_files(folder) if own is None or file.resolve() != own]
    paths = [file for file in files if file.suffix.lower() in SUFFIXES]
    others = [file for file in files if file.suffix.lower() not in SUFFIXES]
    kinds = Counter(file.suffix.lower() for file in others if file.suffix.lower() not in SIDECARS)
    if len(paths) <= max(kinds.values(), default=0):
        return None
    depth = _class_depth(paths)
    is_split = depth > 0 and all(path.parts[depth - 1].casefold() in SPLITS for path in paths)
    paths.sort(
        key=lambda path: (is_split and SPLITS.index(path.parts[depth - 1].casefold()), natural_order(path))
    )
    (image,), read = features if len(features) == 1 else [IMAGE], tuple(folder / path for path in paths)
    columns: dict[str, list[Any]] = {image: [str(file.absolute()) for file in read]}
    names, notes = [path.as_posix() for path in paths], [f"Read {count(len(paths), 'picture')}."]
    if others:
        notes.append(Caution(f"Left out, as not named like a picture: {listing(others, most=20)}."))
    subfolders = [path.parts[depth] if len(path.parts) > depth + 1 else None for path in paths]
    if labels is None and (classes := dict.fromkeys(filter(None, subfolders))):
        columns[LABEL_NAMES[0]] = subfolders
        notes.append(f"The labels are the names of the subfolders: {listing(classes)}.")
    if is_split:
        columns[SPLIT] = [path.parts[depth - 1] for path in paths]
    frame = pl.DataFrame(columns, dict.fromkeys(columns, pl.String))
    if labels is not None:
        about = labels_of_files(labels, names, Reading(None, text_columns))
        frame, read = frame.hstack(about.frame.drop(frame.columns, strict=False)), read + about.files
        notes += about.notes
    split = SPLIT if is_split else None
    return Table(frame, pl.Series("source", names), tuple(notes), read, image=image, split=split)


def files_to_move(source: pl.Series, label: pl.Series, checked: pl.Series) -> pl.DataFrame:
    """``from`` and ``to``, within the folder, for each picture to which a re-check gave another label.

    No picture is sent to a name that another has.
    """
    paths, taken = [PurePosixPath(name) for name in source], {name.casefold() for name in source}
    depth, moves = _class_depth(paths), []
    for path, old, new in zip(paths, label.cast(pl.String), checked.cast(pl.String), strict=True):
        if new is not None and new != old:
            subfolder = new.replace("/", "_").replace("\\", "_").lstrip(".") or "_"
            target = first = PurePosixPath(
                *path.parts[:depth], subfolder, *(path.parts[depth + 1 :] or [path.name])
            )
            number = 1
            while str(target).casefold() in taken:
                target = first.with_stem(f"{first.stem}-{(number := number + 1)}")
            taken.add(str(target).casefold())
            moves.append((str(path), str(target)))
    return pl.DataFrame(moves, {"from": pl.String, "to": pl.String}, orient="row")


def _class_depth(paths: list[Path] | list[PurePosixPath]) -> int:
    """How many folders lie above those of the classes: any that merely wrap them all, and those of splits."""
    depth = 0
    while all(len(path.parts) > depth + 1 for path in paths):
        names, deeper = (
            {path.parts[depth].casefold() for path in paths},
            [len(path.parts) > depth + 2 for path in paths],
        )
        if names <= set(SPLITS) and any(deeper):
            return depth + 1
        if len(names) > 1 or not all(deeper):
            break
        depth += 1
    return depth
