"""What every survival study reports beyond its C-index, and what its `predict` gives."""

from functools import partial
from typing import Literal

import numpy as np

from radstudy.analyses.base import Analysis, Design, ValidatedStudy
from radstudy.analyses.survival.scores import add_survival_results
from radstudy.cohort.outcomes import Survival
from radstudy.report.table import Table
from radstudy.runtime.arrays import Floats, Ints
from radstudy.runtime.seeds import derive_seed
from radstudy.runtime.workers import Workers
from radstudy.statistics.models.dataset import Dataset
from radstudy.statistics.models.fitted import Model
from radstudy.statistics.models.learners.linear import Linear
from radstudy.statistics.models.learners.score_search import GroupingScore
from radstudy.statistics.models.prognosis import Prognosis
from radstudy.statistics.stats.cox import fit_cox
from radstudy.statistics.tuning.out_of_fold import unseen_scores
from radstudy.statistics.validation.plans import scarcest_count

_FEWEST_TO_REFIT = 10  # patients with an event

RISK_THRESHOLD = Table(
    "risk_threshold",
    "threshold source",
    "Risk threshold",
    "A patient whose score is above the threshold is at high risk.",
    "model",
)
BASELINE_SURVIVAL = Table(
    "baseline_survival",
    "horizon survival centre slope",
    "Baseline survival",
    "A patient's chance of surviving to the horizon is the baseline survival raised to the power "
    "exp(slope \N{MULTIPLICATION SIGN} (score \N{MINUS SIGN} centre)).",
    "model",
    {"survival": "Baseline survival"},
)


class PrognosisReport(Analysis):
    """Risk groups, chances of survival and their accuracy. Every survival study runs it."""

    name: Literal["prognosis"] = "prognosis"
    outcomes = ("survival",)

    @classmethod
    def is_automatic(cls, design: Design) -> bool:
        return True

    def run(self, study: ValidatedStudy, workers: Workers) -> None:
        design, results = study.design, study.results
        horizons, seed = _horizons(study), derive_seed(design.seed, self.name)
        fit = partial(prognosis_of, design.data, horizons, seed)
        fits = [(r.kept.model, r.split.train) for r in study.evaluations["main"].results]
        if len(fits) > 1:
            fits.append((study.model, study.training_rows))
        linear = all(_is_log_hazard_ratio(model) for model, _ in fits)
        prognoses = list(map(fit, fits)) if linear else workers.map(fit, fits, "Calibrating")
        add_survival_results(
            results,
            study.evaluations,
            prognoses[: len(study.plan)],
            design.outcome.unit,
            design.volume,
        )
        study.readouts.append(prognoses[-1])
        _describe(study, prognoses[-1], linear)


def _is_log_hazard_ratio(model: Model) -> bool:
    return isinstance(model.predictor, Linear) and not model.needs_calibration


def threshold_of(model: Model, training_scores: Floats) -> float:
    """The score above which risk is high: the learner's own, or else the training median."""
    if isinstance(model.predictor, GroupingScore):
        return model.predictor.threshold
    return float(np.median(training_scores))


def prognosis_of(
    data: Dataset, horizons: Floats, seed: int, fitted: tuple[Model, Ints]
) -> Prognosis:
    """The readout of a model, learned from the rows of `data` that the model was fitted on."""
    model, training = fitted[0], data.rows(fitted[1])
    assert isinstance(training.outcome, Survival)
    scores, slope = model.score(training.cases), 1.0
    threshold = threshold_of(model, scores)
    if not _is_log_hazard_ratio(model):
        # Such a score is no log hazard ratio, and on its own training rows it looks too sure.
        if scarcest_count(training) >= _FEWEST_TO_REFIT:
            scores = unseen_scores(model, training, seed)
        (estimate,) = fit_cox(scores[:, None], training.outcome).coefficients
        slope = float(estimate) if estimate > 0 else 0.0
    return Prognosis.of(training.outcome, scores, slope, threshold, horizons)


def _horizons(study: ValidatedStudy) -> Floats:
    """The study's horizons that lie within follow-up or, if it names none, a typical time."""
    outcome, unit = study.training.outcome, study.design.outcome.unit
    assert isinstance(outcome, Survival)
    asked, longest = np.unique(study.design.outcome.horizons), outcome.time.max()
    if not len(asked):
        typical = min(float(f"{np.median(outcome.time[outcome.event]):.2g}"), longest)
        study.results.notes.append(
            f"The study names no outcome.horizons, so survival is predicted at {typical:g} {unit}, "
            "about the median time of an event."
        )
        return np.array([typical])
    for horizon in asked[asked > longest]:
        study.results.warnings.append(
            f"The horizon of {horizon:g} {unit} is beyond follow-up: the longest among the "
            f"training patients is {longest:g} {unit}. Survival is neither predicted nor judged "
            "there. Choose an earlier time in outcome.horizons."
        )
    return np.asarray(asked[asked <= longest], dtype=float)


def _describe(study: ValidatedStudy, prognosis: Prognosis, linear: bool) -> None:
    """The tables and Methods from which someone else could apply the locked model."""
    results, own = study.results, isinstance(study.model.predictor, GroupingScore)
    source = "chosen with the score" if own else "the median training score"
    results.add(RISK_THRESHOLD, [(prognosis.threshold, source)])
    baseline = {"horizon": prognosis.horizons, "survival": np.exp(-prognosis.hazards)}
    results.add(
        BASELINE_SURVIVAL, baseline | {"centre": prognosis.centre, "slope": prognosis.slope}
    )
    calibrated = (
        "" if linear else ", after a Cox model on out-of-bag or cross-validated training scores"
    )
    results.methods.append(
        f"Patients were split into risk groups at a threshold ({source}) that was fixed before "
        f"testing. Survival probabilities came from Breslow's baseline hazard{calibrated}. Uno's "
        "C, the cumulative/dynamic AUC and the Brier score were weighted by the inverse "
        "probability of censoring. Hazard ratios came from Cox models with Efron's handling of "
        "ties, and proportional hazards were checked by the Grambsch-Therneau test."
    )
