"""DeVries et al. (2023): their summary of the bootstrap, and their optimistic figures."""

from dataclasses import astuple

import numpy as np
import pandas as pd

from radstudy.analyses.base import ValidatedStudy
from radstudy.analyses.core.performance import COLUMNS
from radstudy.analyses.sites.trials import (
    CONSOLIDATED,
    HARMONISED,
    across_sites,
    add_across,
    add_sweep,
)
from radstudy.cohort.outcomes import Binary
from radstudy.runtime.arrays import Bools, Floats, Ints
from radstudy.runtime.workers import Workers
from radstudy.statistics.models.dataset import Dataset
from radstudy.statistics.stats.concordance import concordance
from radstudy.statistics.stats.intervals import Estimate, normal_interval
from radstudy.statistics.stats.operating_point import RATES, error_rates, nearest_top_left
from radstudy.statistics.tuning.search import Search
from radstudy.statistics.validation.engine import Evaluation
from radstudy.statistics.validation.plans import Plan
from radstudy.statistics.validation.summary import held_out, per_split, summarise_632, tested_rows

_THRESHOLD_STEPS = 1000  # the grid on which they place a threshold
_AS_PUBLISHED = ", as published"


def pooled_over_draws(
    evaluation: Evaluation, apparent: Floats, among: Bools | None = None
) -> dict[str, float]:
    """A bootstrap of a diagnosis, with all the draws' predictions as one test set."""
    event, results = evaluation.data.outcome.event, evaluation.results
    unseen = np.concatenate(evaluation.unseen)
    threshold = nearest_top_left(
        event[np.concatenate([result.split.train for result in results])],
        np.floor(unseen * _THRESHOLD_STEPS) / _THRESHOLD_STEPS,
    )
    tests = held_out(evaluation, among)
    truth = np.concatenate([test.outcome.event for test in tests])
    scores = np.vstack([test.scores for test in tests])
    prevalence = event[tested_rows(evaluation, among)].mean()
    rates = error_rates(truth, scores[:, 0], threshold, prevalence)
    return {
        "auc": float(concordance(Binary(truth), scores)[0]),
        "plus_632": summarise_632(evaluation, apparent).value if among is None else np.nan,
        **dict(zip(RATES, 100 * rates, strict=True)),
    }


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
    recipe: Search,
    splits: Plan,
    harmonised: Dataset,
    ranking: Ints,
    workers: Workers,
) -> None:
    """ComBat and the ranking have seen every site, and the best number of features is reported."""
    features = harmonised.select(harmonised.feature_positions)
    versions = dict.fromkeys(splits, features)
    trials = across_sites(HARMONISED + _AS_PUBLISHED, "radiomic", recipe, versions)
    add_across(study, trials, workers)
    ranked = dict.fromkeys(splits, features.select(ranking))
    sweep = add_sweep(study, CONSOLIDATED + _AS_PUBLISHED, recipe, ranked, workers)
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
    first = "as_published" not in set(results.performance["model"])
    row = ("as_published", scheme, "all" if first else "consolidated", metric.name)
    bounded = astuple(estimate.within(*metric.bounds))
    results.add("performance", pd.DataFrame([row + bounded], columns=COLUMNS))
    results.notes.append(f"As published: {why}")
