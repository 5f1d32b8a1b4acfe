"""Brain-tumour MRI radiomics: from scans and a spreadsheet to a validated model and a report."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from radstudy.runtime.version import __version__ as __version__

# Each name is imported on first use, so that a command loads only the libraries it needs.
_HOMES = {
    "Classifier": "radstudy.study.estimators",
    "RadstudyError": "radstudy.runtime.errors",
    "Transformer": "radstudy.study.estimators",
    "adapt": "radstudy.study.adapt",
    "check": "radstudy.study.check",
    "convert": "radstudy.study.convert",
    "demo": "radstudy.study.demo",
    "evaluate": "radstudy.study.evaluate",
    "extract": "radstudy.study.extract",
    "init": "radstudy.study.init",
    "predict": "radstudy.study.predict",
    "preprocess": "radstudy.study.preprocess",
    "progressed": "radstudy.cohort.progression",
    "run": "radstudy.study.run",
    "segment": "radstudy.study.segment",
    "validate": "radstudy.study.validate",
}
__all__ = sorted(_HOMES)

if TYPE_CHECKING:
    from radstudy.cohort.progression import progressed as progressed
    from radstudy.runtime.errors import RadstudyError as RadstudyError
    from radstudy.study.adapt import adapt as adapt
    from radstudy.study.check import check as check
    from radstudy.study.convert import convert as convert
    from radstudy.study.demo import demo as demo
    from radstudy.study.estimators import Classifier as Classifier
    from radstudy.study.estimators import Transformer as Transformer
    from radstudy.study.evaluate import evaluate as evaluate
    from radstudy.study.extract import extract as extract
    from radstudy.study.init import init as init
    from radstudy.study.predict import predict as predict
    from radstudy.study.preprocess import preprocess as preprocess
    from radstudy.study.run import run as run
    from radstudy.study.segment import segment as segment
    from radstudy.study.validate import validate as validate


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'radstudy' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
