"""What the report keeps of a batch's own cells, so that rows named in it can be added to a model."""

import polars as pl

from ..features._columns import spread_vectors
from ..features._encoder import Encoder, in_training_case
from ..features._spectra import axis_value
from ._samples import Layout


def original_cells(frame: pl.DataFrame, layout: Layout, encoder: Encoder) -> pl.DataFrame:
    """The ID, the group, and the columns that the model reads."""
    own = [name for name in dict.fromkeys([layout.id, layout.group]) if name and name in frame.columns]
    features = spread_vectors(frame[[name for name in frame.columns if name not in layout.not_features]])
    if encoder.named:
        trained, used = in_training_case(tuple(features.columns), encoder.columns), set(encoder.features)
        is_spectra = encoder.input_axis is not None
        features = features[
            [
                name
                for name, spelling in zip(features.columns, trained, strict=True)
                if spelling in used or (is_spectra and axis_value(name) is not None)
            ]
        ]
    return pl.DataFrame([*(frame[name] for name in own), *features])
