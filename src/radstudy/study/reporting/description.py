"""Result tables and Methods sentences that describe a study's cases and settings."""

import json
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from radstudy.analyses.results import Results
from radstudy.cohort.case_list import CaseList
from radstudy.cohort.table import FeatureTable
from radstudy.imaging.extraction.cohort import MeasuredCase
from radstudy.report.table import Table
from radstudy.report.tumours import typical_tumours
from radstudy.runtime.errors import listing
from radstudy.statistics.models.profile import extreme_share
from radstudy.study.file.schema import Study
from radstudy.study.reporting.drafts import describe_drafts, drafts_methods

_SOURCES = {"image": "extracted features", "table": "ready-made features", "clinical": "clinical"}
_FILE_KEYS = ("images.", "cohort.table", "cohort.feature_tables", "mask.path")

TYPICAL_CASES = Table(
    "typical_cases",
    "score id",
    "Typical tumours",
    "The cases at the 10th and 90th percentiles of held-out score: a slice, and the first "
    "region's surface from above, both surfaces to one scale.",
    "cases",
)
TYPICAL_CASES.figure(size=(10.5, 3.0))(typical_tumours)


def describe_cohort(
    results: Results, case_list: CaseList, table: FeatureTable, measured: Mapping[str, MeasuredCase]
) -> None:
    """Who was left out and why, what was measured, and which cases deserve a look."""
    results.add("exclusions", pd.DataFrame(case_list.excluded.items(), columns=["id", "reason"]))
    flow = [("in the sheet", "", len(table.ids) + len(case_list.excluded))]
    flow += [
        ("left out", *counted) for counted in Counter(case_list.excluded.values()).most_common()
    ]
    flow.append(("analysed", "", len(table.ids)))
    results.add("flow", pd.DataFrame(flow, columns=["stage", "reason", "cases"]))
    if case_list.lost:
        results.warnings.append(
            f"{len(case_list.lost)} of the cases that the study asked for had to be left out; the "
            "section on the cohort gives each reason."
        )
    sources, missing = np.array([c.source for c in table.columns]), np.isnan(table.values)
    predictors = [
        (title, (sources == source).sum(), missing[:, sources == source].sum())
        for source, title in _SOURCES.items()
        if source in sources
    ]
    results.add(
        "predictors", pd.DataFrame(predictors, columns=["kind", "columns", "missing_values"])
    )
    if measured:
        _describe_images(results, table, measured)


def _describe_images(
    results: Results, table: FeatureTable, measured: Mapping[str, MeasuredCase]
) -> None:
    checks = [
        (case, check.sequence, check.step, check.measure, check.value, check.doubtful)
        for case, result in measured.items()
        for check in result.pictures.bare_checks
    ]
    results.add(
        "preprocessing",
        pd.DataFrame(checks, columns=["id", "sequence", "step", "measure", "value", "doubtful"]),
    )
    cases = pd.DataFrame(
        {
            "id": table.ids,
            "doubtful_steps": [
                sum(check.doubtful for check in measured[case].pictures.bare_checks)
                for case in table.ids
            ],
            "extreme_share": extreme_share(table.without_clinical().values),
            "notes": ["; ".join(measured[case].notes) for case in table.ids],
        }
    )
    order = ["doubtful_steps", "extreme_share"]
    if any(drafts := [measured[case].draft for case in table.ids]):
        cases["doubtful_mask"] = [bool(draft and draft.doubts) for draft in drafts]
        order.insert(0, "doubtful_mask")
    results.add("cases", cases.sort_values(order, ascending=False, kind="stable"))
    describe_drafts(results, measured)
    if doubtful := list(cases["id"][cases["doubtful_steps"] > 0]):
        results.warnings.append(
            f"Preprocessing looks doubtful for {listing(doubtful)}. See the pictures under Cases."
        )
    results.add("acquisition", _acquisition(measured))
    results.add(TYPICAL_CASES, _typical_cases(results.tables["predictions"]))


def _acquisition(measured: Mapping[str, MeasuredCase]) -> pd.DataFrame:
    """Each header fact over the cohort: its range if it is a number, or else its counts."""
    facts: dict[tuple[str, str], list[Any]] = {}
    for case in measured.values():
        for sequence, header in case.acquisition.items():
            for fact, value in header.items():
                facts.setdefault((sequence, fact), []).append(value)
    rows = []
    for (sequence, fact), values in facts.items():
        if any(isinstance(value, str) for value in values):
            summary = listing(
                f"{value} ({count})" for value, count in Counter(values).most_common()
            )
        else:
            low, middle, high = np.percentile(values, [0, 50, 100])
            summary = f"{middle:.4g}" + (f" ({low:.4g} to {high:.4g})" if low < high else "")
        rows.append((sequence, fact.replace("_", " "), summary, len(values)))
    return pd.DataFrame(rows, columns=["sequence", "fact", "values", "cases"])


def _typical_cases(predictions: pd.DataFrame) -> pd.DataFrame:
    """The cases at the 10th and the 90th percentile of held-out score."""
    main = predictions[predictions["model"] == "main"]
    standing = (
        main.groupby("split")["score"]
        .rank(pct=True)
        .groupby(main["id"])
        .mean()
        .sort_values(kind="stable")
    )
    tenth = len(standing) // 10
    return pd.DataFrame({"score": ["low", "high"], "id": standing.index[[tenth, -1 - tenth]]})


def describe_methods(
    results: Results,
    study: Study,
    resolved: dict[str, Any],
    measured: Mapping[str, MeasuredCase],
    tested_only: bool,
) -> None:
    """Begin and end the Methods paragraph, and list the settings, less those that name files."""
    settings = study.settings
    everyone = results.tables["cohort"].iloc[0]
    opening = [f"We analysed {everyone['cases']} cases from {everyone['patients']} patients."]
    if (recipe := settings.image_recipe()) is not None:
        opening += [
            f"The sequences {', '.join(recipe.sequences)} were measured in the regions "
            f"{', '.join(recipe.region_names)}.",
            *drafts_methods(measured),
            recipe.preprocess.methods(),
            recipe.features.methods(),
        ]
    if settings.cohort.feature_columns or settings.cohort.feature_tables:
        opening.append("Ready-made features were taken from tables.")
    if settings.cohort.clinical:
        opening.append(f"The clinical predictors were {', '.join(settings.cohort.clinical)}.")
    versions = resolved["versions"]
    results.methods[:] = [
        *opening,
        *results.methods,
        f"The analysis used radstudy {versions['radstudy']} on Python "
        f"{versions['python']}, with the seed {settings.seed}.",
    ]
    results.add(
        "pipeline", pd.DataFrame(_stages(results, study, tested_only), columns=["stage", "what"])
    )
    hidden = (*_FILE_KEYS, *(f"preprocess.{key}" for key in settings.preprocess.support_files()))
    if recipe is None:
        hidden += ("preprocess.", "features.")
    if tested_only:
        hidden += ("model.", "validation.")
    rows = [row for row in _flattened(resolved) if not row[0].startswith(hidden)]
    results.add("settings", pd.DataFrame(rows, columns=["key", "value"]))


def _stages(results: Results, study: Study, tested_only: bool) -> Iterator[tuple[str, str]]:
    settings = study.settings
    if (recipe := settings.image_recipe()) is not None:
        yield "Images", f"{', '.join(recipe.sequences)} in {', '.join(recipe.region_names)}"
    predictors = results.tables["predictors"].itertuples()
    yield "Predictors", ", ".join(f"{row.columns:,} {row.kind}" for row in predictors)
    if tested_only:
        yield "Scoring", "the locked model, unchanged"
    else:
        yield "Split by patient", settings.validation.scheme
        parts = (*settings.model.steps, *settings.model.learner)
        yield "On training rows", ", ".join(part.name for part in parts)
    yield "On held-out rows", "discrimination and calibration"


def _flattened(settings: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    for section, keys in settings.items():
        for key, value in keys.items() if isinstance(keys, dict) else [("", keys)]:
            if value not in ([], {}):
                text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
                yield f"{section}.{key}".rstrip("."), text
