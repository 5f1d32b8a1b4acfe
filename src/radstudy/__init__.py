"""Brain-tumour MRI radiomics: from scans and a spreadsheet to a validated model and a report."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

# Each name is imported on first use, so that a command loads only the libraries it needs.
_HOMES = {
    "RadstudyError": "radstudy.runtime.errors",
    "demo": "radstudy.study.demo",
    "extract": "radstudy.study.extract",
    "predict": "radstudy.study.predict",
    "run": "radstudy.study.run",
}
__all__ = sorted(_HOMES)

if TYPE_CHECKING:
    from radstudy.runtime.errors import RadstudyError as RadstudyError
    from radstudy.study.demo import demo as demo
    from radstudy.study.extract import extract as extract
    from radstudy.study.predict import predict as predict
    from radstudy.study.run import run as run


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'radstudy' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
