"""The tables and figures of a small survival signature, after Duman et al. (2024)."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass
from functools import partial
from typing import Literal

import numpy as np
import pandas as pd
from pydantic import PositiveFloat

from radstudy.analyses.base import Analysis, ValidatedStudy
from radstudy.analyses.comparison.two_cohorts import TwoCohorts, months_in_unit, scores_of_everyone
from radstudy.analyses.results import Results
from radstudy.analyses.survival.hazards import hazards_alone, hazards_together
from radstudy.cohort.outcomes import Survival
from radstudy.cohort.table import Column
from radstudy.runtime.arrays import Floats
from radstudy.runtime.seeds import derive_seed
from radstudy.runtime.workers import Workers
from radstudy.statistics.models.dataset import Dataset
from radstudy.statistics.models.parts import Learner, Step
from radstudy.statistics.models.pipeline import FittedGrid, Grid, Pipeline
from radstudy.statistics.models.refitting import learner_of, transformed
from radstudy.statistics.models.steps.encode import predictor_of
from radstudy.statistics.models.steps.select import Selection
from radstudy.statistics.models.steps.threshold_screen import unit_ranks
from radstudy.statistics.outcomes.survival import Prognosis
from radstudy.statistics.selection.frequency import SelectionFrequency, features_alone, ranking
from radstudy.statistics.stats.censoring import auc_over_time
from radstudy.statistics.stats.concordance import concordance
from radstudy.statistics.tuning.resampling import inner_folds
from radstudy.statistics.validation.engine import evaluate
from radstudy.statistics.validation.plans import Split
from radstudy.statistics.validation.summary import HeldOut, concordance_count, summarise_shares

_MOST_TERMS = 20
_WEAK_CORRELATION = 0.3


class Signature(Analysis):
    """Clinical, radiomic and combined models in both cohorts; each selector with each learner."""

    outcomes = ("survival",)
    name: Literal["signature"] = "signature"
    early_months: PositiveFloat = 11
    """The integrated AUC is also given up to this time."""

    def methods(self) -> str:
        return (
            "Clinical, radiomic and combined models were compared in the training and validation "
            f"cohorts by Cox regression, C-index, and integrated AUC overall and to "
            f"{self.early_months:g} months, with intervals from bootstrap draws of patients."
        )

    def run(self, study: ValidatedStudy, workers: Workers) -> None:
        design, results, cohorts = study.design, study.results, TwoCohorts.of(study)
        seed = derive_seed(
            design.seed, cohorts.split.name
        )  # the one that the model was fitted with
        final = transformed(design.data, cohorts.model.transforms)
        combined = cohorts.model.predictor.score(final.values)
        scores = {}
        if clinical := study.evaluations.get("clinical"):
            scores["clinical"] = clinical.fits[0].model.score(clinical.data.cases)
        if len(final.feature_positions):
            task = learner_of(cohorts.model), features_alone(final)
            scores["radiomic"] = scores_of_everyone(cohorts.split, seed, task)
        if len(scores) == 2:
            scores["combined"] = combined
        results.methods.append(self.methods())
        self._add_scores(study, cohorts, scores)
        _add_hazards(results, cohorts, final, scores.get("radiomic"))
        threshold = study.evaluations["main"].fits[0].readout(Prognosis).threshold
        results.add("signature_curves", cohorts.curves("The signature", combined, threshold))
        _add_selection(study, cohorts, seed, workers)

    def _add_scores(
        self, study: ValidatedStudy, cohorts: TwoCohorts, scores: dict[str, Floats]
    ) -> None:
        measure = partial(_discrimination, months_in_unit(self.early_months, study))
        titles = ("C-index", "Integrated AUC", f"Integrated AUC to {self.early_months:g} months")
        rows = []
        for cohort in cohorts.rows:
            evaluation = cohorts.evaluation(cohort, np.column_stack([*scores.values()]))
            labels = [(cohort, model, title) for model in scores for title in titles]
            estimates = summarise_shares(evaluation, measure, concordance_count(evaluation))
            rows += [label + astuple(e) for label, e in zip(labels, estimates, strict=True)]
        columns = ["cohort", "predictors", "measure", "estimate", "low", "high"]
        study.results.add(
            "signature_scores", pd.DataFrame(rows, columns=columns).dropna(subset="estimate")
        )


def _discrimination(early: float, test: HeldOut) -> Floats:
    assert isinstance(test.outcome, Survival)
    curve = auc_over_time(test.outcome, test.scores, test.site)
    harrell = concordance(test.outcome, test.scores, test.site)
    return np.column_stack([harrell, curve.integrated(), curve.integrated(early)])


def _add_hazards(
    results: Results, cohorts: TwoCohorts, final: Dataset, radiomic: Floats | None
) -> None:
    terms = _as_measured(cohorts.data, final)
    alone = {column: values for column, values in terms.items() if column.clinical}
    if radiomic is not None:
        alone[Column("Radiomic score", "table")] = radiomic
    has_lesions = len(np.unique(final.patient)) < len(final)
    unshown = ["proportional_p"] + ([] if has_lesions else ["cases"])  # to fit the page
    for cohort, rows in cohorts.rows.items():
        tables = {"univariate": hazards_alone(final.with_columns(alone), rows)}
        if len(final.columns) <= _MOST_TERMS:
            tables["multivariate"] = hazards_together(final.with_columns(terms), rows)
        for kind, table in tables.items():
            shown = ["cohort", "analysis", *table.columns.drop(unshown)]
            results.add("signature_hazards", table.assign(cohort=cohort, analysis=kind)[shown])


def _as_measured(raw: Dataset, final: Dataset) -> dict[Column, Floats]:
    """The model's predictors with their gaps: clinical ones raw, and features as transformed."""
    measured = {c.name: (c, values) for c, values in zip(raw.columns, raw.values.T, strict=True)}
    terms = {}
    for column, values in zip(final.columns, final.values.T, strict=True):
        source, original = measured.get(predictor_of(column), (column, values))
        terms[source] = (
            original if source.clinical else np.where(np.isnan(original), np.nan, values)
        )
    return terms


@dataclass(frozen=True, eq=False)
class _Selector:
    """A frequency step, the training rows that reach it, and the tuned learners that follow."""

    step: SelectionFrequency
    data: Dataset
    learners: Sequence[Learner]


def _add_selection(study: ValidatedStudy, cohorts: TwoCohorts, seed: int, workers: Workers) -> None:
    """What each reducer picks, and how each does with each learner inside the training rows."""
    results, tuned = study.results, cohorts.model.tuning_scores
    candidates = study.design.model.recipe(cohorts.data.kind).candidates(cohorts.data.columns)
    pipelines = candidates.pipelines
    own = cohorts.model.settings["entry"]
    places: dict[str, dict[str, list[int]]] = {}
    for place, pipeline in enumerate(pipelines):
        entry = pipeline.entry
        if entry.feature_set == own["feature_set"] and isinstance(
            pipeline.steps[-1], SelectionFrequency
        ):
            places.setdefault(entry.reducer, {}).setdefault(entry.learner, []).append(place)
    if not places:
        why = "no recipe of the study ends in the step 'selection-frequency'"
        results.went_without("the comparison of selectors", why)
        return
    training = cohorts.data.rows(cohorts.split.train)
    reaching: dict[tuple[Step, ...], Dataset] = {}
    for reducer, by_learner in places.items():
        best = [
            among[0] if tuned is None else candidates.best(tuned, cohorts.data.kind, among)
            for among in by_learner.values()
        ]
        *before, step = pipelines[best[0]].steps
        assert isinstance(step, SelectionFrequency)
        if (steps := tuple(before)) not in reaching:
            head = Grid([Pipeline(steps, pipelines[0].learner)])
            reaching[steps] = next(head.leaves(training, seed)).data
        selector = _Selector(step, reaching[steps], [pipelines[place].learner for place in best])
        picked, scores = _runs(selector, derive_seed(seed, step.name), workers)
        results.add("signature_features", picked.assign(selector=reducer)[["selector", *picked]])
        panels = {"CV training": scores[0], "CV validation": scores[1]}
        if tuned is not None and candidates.metric(cohorts.data.kind).name == "c_index":
            by_draws = candidates.tuning.tuning_bootstraps is not None
            panels["Bootstrap out-of-bag" if by_draws else "Tuning folds"] = tuned[best]
        for panel, values in panels.items():
            grid = {"panel": panel, "selector": reducer, "learner": list(by_learner)}
            results.add("signature_grid", pd.DataFrame(grid).assign(c_index=values))
    results.add("clinical_correlations", _clinical_correlations(next(iter(reaching.values()))))


def _runs(selector: _Selector, seed: int, workers: Workers) -> tuple[pd.DataFrame, Floats]:
    """The step's runs once more, each now also scoring the features that it alone picked."""
    step, data = selector.step, selector.data
    plan = inner_folds(data, step.folds, step.repeats, seed)
    runs = workers.map(partial(_run, selector, seed), plan, "Comparing selectors")
    order, frequency = ranking([votes for votes, _ in runs])
    top = order[: step.k[0]]
    names = [data.columns[place].name for place in data.feature_positions[top]]
    picked = {"feature": names, "frequency": frequency[top], "pool": np.count_nonzero(frequency)}
    scores = np.ma.masked_invalid([scores for _, scores in runs]).mean(axis=0)
    return pd.DataFrame(picked), scores.filled(np.nan)


def _run(selector: _Selector, seed: int, split: Split) -> tuple[Floats, Floats]:
    """One run's votes, and each learner's C-index on its training and its held-out rows."""
    step, data = selector.step, selector.data
    votes = step.votes(features_alone(data).rows(split.train), derive_seed(seed, split.name))
    picked = Selection.of_features(data, ranking([votes])[0][: step.k[0]]).on_dataset(data)
    grid = Grid([Pipeline((), learner) for learner in selector.learners])
    (result,) = evaluate(grid, picked, (split,), seed, measure=_apparent).results
    return votes, np.array([result.measured, concordance(data.outcome[split.test], result.scores)])


def _apparent(fitted: FittedGrid, training: Dataset) -> Floats:
    return concordance(training.outcome, fitted.score(training.cases))


def _clinical_correlations(data: Dataset) -> pd.DataFrame:
    """Whether the features merely repeat a clinical predictor, such as age."""
    ranks, features = unit_ranks(data.values), data.feature_positions
    rows = []
    for place in np.flatnonzero(data.clinical) if len(features) else ():
        strength = np.abs(ranks[:, place] @ ranks[:, features])
        closest, related = data.columns[features[strength.argmax()]], strength >= _WEAK_CORRELATION
        rows.append((data.columns[place].name, closest.name, strength.max(), related.sum()))
    return pd.DataFrame(rows, columns=["predictor", "closest_feature", "correlation", "related"])
