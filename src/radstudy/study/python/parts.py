"""`radstudy.parts`: all that a study file can name."""

import inspect
from collections.abc import Mapping
from typing import Any

import pandas as pd

from radstudy.analyses.base import Analysis, load_analyses
from radstudy.imaging.features.catalogue import families
from radstudy.imaging.features.filters import FILTERS
from radstudy.runtime.settings import Settings
from radstudy.statistics.models.parts import Learner, Step


def parts() -> pd.DataFrame:
    """List every step, learner, analysis, filter and feature family, those of plug-ins too.

    Returns
    -------
    DataFrame
        A row for each: its `kind`, its `name` in a study file, a `summary`, the `package` that
        gives it, and its `settings` as a JSON schema, from which a form can be made.

    Examples
    --------
    >>> listed = radstudy.parts()
    >>> "ridge" in set(listed.query("kind == 'learner'")["name"])
    True
    """
    load_analyses()
    classes: dict[str, Mapping[str, type[Settings]]] = {
        "step": Step.known,
        "learner": Learner.known,
        "analysis": Analysis.known,
        "filter": FILTERS,
    }
    rows = [
        (kind, name, *_described(part))
        for kind, known in classes.items()
        for name, part in sorted(known.items())
    ]
    rows += [("family", one.name, one.title, one.package, {}) for one in families()]
    table = pd.DataFrame(rows, columns=["kind", "name", "summary", "package", "settings"])
    return table.drop_duplicates(["kind", "name"], ignore_index=True)


def _described(part: type[Settings]) -> tuple[str, str, dict[str, Any]]:
    summary = (inspect.getdoc(part) or "").partition("\n")[0]
    return summary, part.__module__.partition(".")[0], part.model_json_schema()
