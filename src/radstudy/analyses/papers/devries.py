"""DeVries et al. (2023): their summary of the bootstrap, and their optimistic figures."""

import numpy as np

from radstudy.analyses.base import ValidatedStudy
from radstudy.analyses.results import Results
from radstudy.analyses.sites.transfer import add_sweep
from radstudy.analyses.sites.trials import CONSOLIDATED, HARMONISED, LINES, Label, add_across
from radstudy.cohort.outcomes import Binary
from radstudy.report.table import Table
from radstudy.runtime.arrays import Bools, Floats, Ints
from radstudy.runtime.workers import Workers
from radstudy.statistics.models.dataset import Dataset
from radstudy.statistics.models.steps.combat import Combat
from radstudy.statistics.stats.concordance import concordance
from radstudy.statistics.stats.intervals import Estimate, normal_interval
from radstudy.statistics.stats.operating_point import error_rates, nearest_top_left
from radstudy.statistics.validation.engine import Evaluation
from radstudy.statistics.validation.plans import Plan
from radstudy.statistics.validation.summary import held_out, per_split, summarise_632, tested_rows

_THRESHOLD_STEPS = 1000  # the grid on which they place a threshold
_AS_PUBLISHED = ", as published"

POOLED_DRAWS = Table(
    "multi_centre_pooled_draws",
    "part train test features auc plus_632 mcr fnr fpr",
    "The bootstrap, as DeVries et al. summarise it",
    "All draws' predictions count as one test set, with one threshold and all pairs of patients.",
    "sites",
    LINES.headings,
)


def add_pooled_draws(
    results: Results,
    label: Label,
    evaluation: Evaluation,
    apparent: Floats | None,
    among: Bools | None = None,
) -> None:
    """A line, if this is a bootstrap (which has `apparent` scores) of an outcome without times."""
    data = evaluation.data
    if apparent is None or data.kind.follow_up(data.outcome) is not None:
        return
    event = Binary.of(data.outcome).event
    unseen = np.concatenate(evaluation.unseen)
    threshold = nearest_top_left(
        event[np.concatenate([result.split.train for result in evaluation.results])],
        np.floor(unseen * _THRESHOLD_STEPS) / _THRESHOLD_STEPS,
    )
    tests = held_out(evaluation, among)
    truth = event[np.concatenate([test.rows for test in tests])]
    scores = np.vstack([test.scores for test in tests])
    (auc,) = concordance(Binary(truth), scores)
    plus_632 = summarise_632(evaluation, apparent).value if among is None else np.nan
    rates = error_rates(
        truth, scores[:, 0], threshold, event[tested_rows(evaluation, among)].mean()
    )
    results.add(POOLED_DRAWS, [(*label, auc, plus_632, *100 * rates)])


def audit_bootstrap(study: ValidatedStudy) -> None:
    """The study's own bootstrap, summarised as the paper's headline is."""
    main, data = study.evaluations["main"], study.design.data
    value = summarise_632(main, study.model.score(data.cases)).value
    draws = per_split(main, data.kind.headline)[:, 0]
    _add_as_published(
        study,
        "bootstrap",
        normal_interval(value, np.nanvar(draws) / len(draws)),
        "the paper's headline is the 0.632+ estimate over all pairs, which gives credit for "
        "telling sites apart and never counts a draw as below chance. Its interval is the standard "
        "error of the draws, which shrinks with computing time and not with patients.",
    )


def audit_consolidation(
    study: ValidatedStudy,
    encoded: Dataset,
    combat: Combat,
    splits: Plan,
    top: Ints,
    workers: Workers,
) -> None:
    """ComBat and the `top` features have seen every site, and their best number is reported."""
    features = combat.fit(encoded, 0).on_dataset(encoded).select(encoded.feature_positions)
    versions, ranked = (dict.fromkeys(splits, data) for data in (features, features.select(top)))
    add_across(study, HARMONISED + _AS_PUBLISHED, "radiomic", versions, workers)
    sweep = add_sweep(study, CONSOLIDATED + _AS_PUBLISHED, ranked, workers)
    best = int(np.nan_to_num([estimate.value for estimate in sweep]).argmax())
    _add_as_published(
        study,
        "leave-one-site-out",
        sweep[best],
        f"consolidation across sites reaches {sweep[best].value:.2f} with the top {best + 1}, "
        "but both the features and their number were chosen with the test sites' own outcomes.",
    )


def _add_as_published(study: ValidatedStudy, scheme: str, estimate: Estimate, why: str) -> None:
    """The first such figure stands beside the headline."""
    results, metric = study.results, study.design.data.kind.headline
    subset = "consolidated" if "as_published" in set(results.performance["model"]) else "all"
    bounded = estimate.within(*metric.bounds)
    results.add_estimate(metric.name, bounded, model="as_published", scheme=scheme, subset=subset)
    results.notes.append(f"As published: {why}")
