"""Sizes past which input is refused: far above real use, and well below what would hang a machine."""

MAX_COLUMNS = 100_000
MAX_CLASSES = 5_000
MAX_UNPACKED_BYTES = 4 * 2**30  # of a gzip, xlsx or model file
