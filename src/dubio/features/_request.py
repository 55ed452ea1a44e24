"""What the user asked of the encoding."""

from typing import Any, NamedTuple

from ._spectra import Steps


class Request(NamedTuple):
    """The estimators' arguments of the same names, with ``preprocess`` as ``steps`` and ``axis``."""

    steps: Steps | None = None
    axis: Any = None
    keep: Any = None
    text: Any = None
    text_model: Any = None
    image: Any = None
    image_model: Any = None
    n_jobs: int | None = None
    verbose: bool = False
    optional: bool = False  # whether there may be no features, as beside votes


NO_REQUEST = Request()
