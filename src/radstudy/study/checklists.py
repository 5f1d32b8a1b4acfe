"""Fills in the reporting checklists from what a run did. An author's item is never ticked."""

import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd

from radstudy.statistics.protocols.findings import Findings
from radstudy.study.schema import StudySettings

MET, NOT_MET, AUTHOR, NOT_APPLICABLE = "met", "not met", "needs the author", "does not apply"
Verdict: TypeAlias = tuple[str, str]  # a status, and its evidence or how to mend it

_EVENTS_PER_TERM = 10
_BY_SITE_SCHEMES = ("external", "leave-one-site-out")
_REDUNDANCY_STEPS = {"correlation-filter", "cluster-filter", "linear-combinations", "pca"}


def add_checklists(findings: Findings, settings: StudySettings, tested_only: bool) -> None:
    run = _Run(findings.tables, settings, tested_only)
    verdicts = _of_the_data(run) | _of_the_model(run) | _of_the_testing(run)
    checklists = tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))
    for name, items in checklists.items():
        rows = [_row(number, item, verdicts) for number, item in items.items()]
        findings.add(f"checklist_{name}", pd.DataFrame(rows))


def _row(number: str, item: dict[str, Any], verdicts: Mapping[str, Verdict]) -> dict[str, Any]:
    status, text = verdicts.get(item.get("shown_by") or item.get("evidence", ""), (AUTHOR, ""))
    weight = {"weight": item["weight"]} if "weight" in item else {}
    status = status if "shown_by" in item else AUTHOR
    return {"item": number, "question": item["asks"], **weight, "status": status, "evidence": text}


@dataclass(frozen=True, eq=False)
class _Run:
    tables: Mapping[str, pd.DataFrame]
    settings: StudySettings
    tested_only: bool  # a locked model was tested, and none was developed

    def has(self, *tables: str) -> bool:
        return any(len(self.tables.get(name, ())) for name in tables)

    @property
    def steps(self) -> set[str]:
        """Those of the locked model."""
        return set(self.tables["columns_left"]["step"]) if self.has("columns_left") else set()

    @property
    def sites(self) -> int:
        return len(self.tables["cohort"]) - 1


def _either(holds: bool, evidence: str, mend: str, otherwise: str = NOT_MET) -> Verdict:
    return (MET, evidence) if holds else (otherwise, mend)


def _of_the_data(run: _Run) -> dict[str, Verdict]:
    settings, everyone = run.settings, run.tables["cohort"].iloc[0]
    assert settings.outcome is not None
    cohort, images = settings.cohort, bool(settings.images)
    ready_made = bool(cohort.feature_columns or cohort.feature_tables)
    elsewhere = "Features came from tables: describe how they were made."
    own_features = images and not ready_made
    normalised = any(
        settings.preprocess.normalisation_of(name) != "none" for name in settings.images
    )
    preprocessing = _either(
        normalised and settings.preprocess.spacing is not False,
        "Scans were normalised and resampled; see Methods.",
        "Normalise and resample in [preprocess], or say why that is not needed.",
    )
    predictors = ", ".join(
        f"{row.columns} {row.kind}" for row in run.tables["predictors"].itertuples()
    )
    return {
        "checklists": (MET, "This report fills in three; cite those that you submit."),
        "sites": _either(
            run.sites > 1, f"{run.sites} sites.", "Add another centre, and set cohort.site."
        ),
        "size": (
            MET,
            f"{everyone['patients']} patients and {everyone['cases']} cases, "
            f"{everyone['events']} with the outcome.",
        ),
        "outcome": (MET, f"The outcome is read from {', '.join(settings.outcome.columns)}."),
        "predictors": (MET, f"Predictors: {predictors}."),
        "acquisition": _either(images, "See the table of acquisition.", ""),
        "overlays": _either(images, "Every mask is shown under Cases.", ""),
        "preprocessing": preprocessing if own_features else (AUTHOR, elsewhere),
        "image_settings": _either(own_features, "See Methods and the settings.", elsewhere, AUTHOR),
        "standard": _either(
            own_features,
            "radstudy, which is tested against IBSI's reference values.",
            elsewhere,
            AUTHOR,
        ),
        "flow": (MET, "See the figure of patient flow, which begins at the sheet."),
        "pipeline": (MET, "See the figure under Methods."),
        "characteristics": _either(
            run.has("cohort_by_outcome", "cohort_by_site"),
            "See the tables under Cohort.",
            "List age and sex in cohort.clinical or cohort.subgroups.",
        ),
        "feature_file": _either(not run.tested_only, "features.csv can be shared.", ""),
        "study_file": _either(not run.tested_only, "study.resolved.toml repeats the study.", ""),
    }


def _of_the_model(run: _Run) -> dict[str, Verdict]:
    everyone = run.tables["cohort"].iloc[0]
    binary = run.settings.outcome is not None and run.settings.outcome.label is not None
    events = (
        min(everyone["events"], everyone["cases"] - everyone["events"])
        if binary
        else everyone["events"]
    )
    if run.has("coefficients"):
        terms = int((run.tables["coefficients"]["term"] != "(intercept)").sum())
    else:
        terms = (
            int(run.tables["columns_left"]["columns"].iloc[-1]) if run.has("columns_left") else 0
        )
    size = f"{terms} terms for {events} {'cases in the rarer class' if binary else 'events'}."
    developed = {
        "recipe": (MET, "See Methods. Every choice was made on training rows alone."),
        "missing": _either(
            "impute" in run.steps or not run.tables["predictors"]["missing_values"].any(),
            "They are counted under Predictors, and any is imputed from the training rows.",
            "Add the step 'impute'.",
        ),
        "stability": _either(
            "icc-filter" in run.steps,
            "Features were filtered by their ICC over perturbed masks.",
            "Set features.perturbations, and add the step 'icc-filter'.",
        ),
        "redundancy": _either(
            bool(run.steps & _REDUNDANCY_STEPS),
            f"By {', '.join(sorted(run.steps & _REDUNDANCY_STEPS))}.",
            "Add the step 'correlation-filter'.",
        ),
        "dimension": _either(
            terms * _EVENTS_PER_TERM <= events,
            size,
            f"{size} Aim for one to {_EVENTS_PER_TERM}, as with the step 'top-k'.",
        ),
        "explanation": _either(
            run.has("coefficients", "importance"),
            "See the section on the model.",
            "Add 'importance' to analyses.",
        ),
        "imbalance": (MET, "Cases were neither resampled nor weighted to balance the outcomes."),
    }
    if run.tested_only:
        developed = dict.fromkeys(developed, (AUTHOR, "See the report of the model's development."))
    output = "A probability" if binary else "A risk score, a risk group and survival probabilities"
    return developed | {
        "deep_learning": (NOT_APPLICABLE, "The features are hand-crafted."),
        "updating": (NOT_APPLICABLE, "The model was not updated after testing."),
        "model_file": (
            MET,
            "The locked model holds every step and parameter, for `radstudy predict`.",
        ),
        "output": (MET, f"{output}. Thresholds are fixed on training rows."),
        "unusual_input": (MET, "`radstudy predict` flags cases that are unlike the training data."),
    }


def _of_the_testing(run: _Run) -> dict[str, Verdict]:
    settings, performance = run.settings, run.tables["performance"]
    models = set(performance["model"])
    by_site = settings.validation.scheme in _BY_SITE_SCHEMES
    scheme = " ".join(run.tables["scheme"]["description"])
    internal = _either(not by_site, scheme, "Run the study again with cross-validation.")
    external = _either(
        by_site or run.has("multi_centre"),
        "Whole sites were held out.",
        'Use the scheme "external", or `radstudy validate` on another centre\'s cohort.',
    )
    if run.tested_only:
        internal = external = (AUTHOR, "Say whether this cohort is from the model's own centres.")
    sequences = len(settings.images)
    return {
        "splits": (MET, f"{scheme} No patient is on both sides."),
        "internal": internal,
        "external": external,
        "metrics": (MET, "Discrimination and calibration; see Performance."),
        "interval": _either(
            bool(pd.notna(performance["low"].iloc[0])),
            "See Performance, with 95% intervals.",
            "Test on more patients.",
        ),
        "calibration": _either(
            run.has("calibration", "survival_calibration"),
            "See Performance.",
            "It needs more events, or earlier outcome.horizons.",
        ),
        "single_sequence": _either(
            sequences == 1 or len(settings.model.feature_sets) > 1,
            "One sequence was used." if sequences == 1 else "Feature sets were compared.",
            "Compare each sequence alone with model.feature_sets." if sequences else "",
            NOT_MET if sequences else AUTHOR,
        ),
        "clinical_baseline": _either(
            "clinical" in models,
            "See the baselines.",
            "List clinical predictors in cohort.clinical.",
        ),
        "simple_baseline": _either(
            bool(models & {"clinical", "volume"}),
            "Paired differences from plain regression baselines.",
            "Set cohort.clinical or cohort.volume.",
        ),
        "confounders": _either(
            "site" in models,
            "Site alone is a baseline, and the headline compares within sites.",
            "",
        ),
        "by_site": _either(run.sites > 1, "See Sites.", "There is one site.", NOT_APPLICABLE),
        "subgroups": _either(
            bool(settings.cohort.subgroups),
            "Results are given by subgroup.",
            "cohort.subgroups gives results by group.",
        ),
    }
