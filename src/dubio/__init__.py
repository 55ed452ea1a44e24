"""Find wrong labels in a data set, and discover classes that training never showed.

The names in ``__all__`` are the whole public interface. Each is imported on first use, so
that ``dubio --help`` loads no numerical library.
"""

import typing as _typing
from importlib import import_module as _import_module

if _typing.TYPE_CHECKING:
    from . import plots as plots
    from .api._audit import audit as audit
    from .api._classify import classify as classify
    from .api._fit import fit as fit
    from .api._result import Result as Result
    from .estimators._auditor import LabelAuditor as LabelAuditor
    from .estimators._brand import BrandClassifier as BrandClassifier
    from .estimators._discovery import Discovery as Discovery
    from .estimators._open_set import OpenSetClassifier as OpenSetClassifier
    from .estimators._outlier_net import OutlierNetClassifier as OutlierNetClassifier
    from .estimators._preprocessor import SpectraPreprocessor as SpectraPreprocessor
    from .estimators._robust_covariance import RobustCovariance as RobustCovariance
    from .estimators._tag_auditor import TagAuditor as TagAuditor
    from .estimators._value_auditor import ValueAuditor as ValueAuditor
    from .io._readers import read_spectra as read_spectra
    from .io._readers import read_table as read_table
    from .io.models._file import load as load
    from .io.models._file import save as save

__version__ = "2.0.1"

_HOMES = {
    "BrandClassifier": "estimators._brand",
    "Discovery": "estimators._discovery",
    "LabelAuditor": "estimators._auditor",
    "OpenSetClassifier": "estimators._open_set",
    "OutlierNetClassifier": "estimators._outlier_net",
    "Result": "api._result",
    "RobustCovariance": "estimators._robust_covariance",
    "SpectraPreprocessor": "estimators._preprocessor",
    "TagAuditor": "estimators._tag_auditor",
    "ValueAuditor": "estimators._value_auditor",
    "audit": "api._audit",
    "classify": "api._classify",
    "fit": "api._fit",
    "load": "io.models._file",
    "read_spectra": "io._readers",
    "read_table": "io._readers",
    "save": "io.models._file",
}
__all__ = [*_HOMES, "plots"]


def __getattr__(name: str) -> object:
    if name == "plots":
        return _import_module(".plots", __name__)
    if name in _HOMES:
        return getattr(_import_module(f".{_HOMES[name]}", __name__), name)
    raise AttributeError(f"module 'dubio' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
