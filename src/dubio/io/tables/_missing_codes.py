from .._overrides import split_code  # noqa: F401
from ._cells import blank_codes  # noqa: F401
