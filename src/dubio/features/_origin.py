"""What a model remembers of its training table, besides the features."""

from typing import NamedTuple


class TableOrigin(NamedTuple):
    """A later batch is read in the same way, unless its options say otherwise."""

    id: str | None = None  # the names of columns, never their values
    group: str | None = None
    ignore: tuple[str, ...] = ()
    units: tuple[str | None, str | None] = (None, None)  # of a spectrum's axis, and of its values
