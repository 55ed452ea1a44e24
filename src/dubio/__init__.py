"""Find wrong labels in a data set, and discover classes that training never showed.

The names in ``__all__`` are the whole public interface. Each is imported on first use, so
that ``dubio --help`` loads no numerical library.
"""

from importlib import import_module as _import_module
from typing import TYPE_CHECKING as _TYPE_CHECKING

if _TYPE_CHECKING:
    from . import plots
    from .features._spectra import SpectraPreprocessor
    from .io._model_file import load, save
    from .io._spectra import read_spectra
    from .io._table import read_table
    from .noise._auditor import LabelAuditor
    from .noise._outlier_net import OutlierNetClassifier
    from .novelty._brand import BrandClassifier
    from .novelty._discovery import Discovery
    from .novelty._open_set import OpenSetClassifier
    from .novelty._robust_covariance import RobustCovariance

__version__ = "1.0.0"

__all__ = [
    "BrandClassifier",
    "Discovery",
    "LabelAuditor",
    "OpenSetClassifier",
    "OutlierNetClassifier",
    "RobustCovariance",
    "SpectraPreprocessor",
    "load",
    "plots",
    "read_spectra",
    "read_table",
    "save",
]

_HOMES = {
    "BrandClassifier": "novelty._brand",
    "Discovery": "novelty._discovery",
    "LabelAuditor": "noise._auditor",
    "OpenSetClassifier": "novelty._open_set",
    "OutlierNetClassifier": "noise._outlier_net",
    "RobustCovariance": "novelty._robust_covariance",
    "SpectraPreprocessor": "features._spectra",
    "load": "io._model_file",
    "read_spectra": "io._spectra",
    "read_table": "io._table",
    "save": "io._model_file",
}


def __getattr__(name: str) -> object:
    if name == "plots":
        return _import_module(".plots", __name__)
    if name in _HOMES:
        return getattr(_import_module(f".{_HOMES[name]}", __name__), name)
    raise AttributeError(f"module 'dubio' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
