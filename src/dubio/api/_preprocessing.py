"""The preprocessing that the options ask for: a preset, single steps, or a preset with steps changed."""

from ..estimators._preprocessor import SpectraPreprocessor
from ..features._spectra import PRESETS, Steps
from ._options import Options


def chosen_preprocessing(options: Options) -> str | SpectraPreprocessor | None:
    """As the estimators' ``preprocess``."""
    steps = {name: value for name in Steps._fields if (value := getattr(options, name)) is not None}
    if not steps:
        return options.preprocess
    if steps.get("normalize") == "none":
        steps["normalize"] = None
    preset = PRESETS[options.preprocess] if options.preprocess else Steps()
    return SpectraPreprocessor(**preset._replace(**steps)._asdict())
