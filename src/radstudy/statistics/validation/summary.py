"""From held-out scores to estimates, each with the interval that suits how the splits were made."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from radstudy.cohort.outcomes import Binary, Outcome
from radstudy.runtime.arrays import Array, Bools, Floats, Ints
from radstudy.statistics.stats.intervals import (
    Estimate,
    corrected_mean,
    delong_difference,
    delong_interval,
    percentile_interval,
    plus_632,
)
from radstudy.statistics.stats.metrics import AUC, HEADLINE, Metric
from radstudy.statistics.validation.engine import Evaluation
from radstudy.statistics.validation.plans import drawn_copies

_TEST_SET_DRAWS = 1000


@dataclass(frozen=True, eq=False)
class HeldOut:
    """The test cases of one split, or a bootstrap draw of them."""

    outcome: Outcome
    scores: Floats  # (case, model)
    site: Ints | None  # a number for each site, if these cases come from several
    rows: Ints  # in the evaluation's data
    kept: Any  # what the split kept of its fit
    split: int  # its place in the plan

    def take(self, places: Array) -> "HeldOut":
        site = None if self.site is None else self.site[places]
        outcome, scores, rows = self.outcome[places], self.scores[places], self.rows[places]
        return HeldOut(outcome, scores, site, rows, self.kept, self.split)


Statistic = Callable[[HeldOut], ArrayLike]
"""One number, or always equally many. It is NaN where the cases do not define it."""


def held_out(evaluation: Evaluation, among: Bools | None = None) -> list[HeldOut]:
    """Each split's test cases. With `among`, only those rows, and only splits that have some."""
    data, tests = evaluation.data, []
    codes = None if data.site is None else np.unique(data.site, return_inverse=True)[1]
    for place, result in enumerate(evaluation.results):
        wanted = slice(None) if among is None else among[result.split.test]
        rows, scores = result.split.test[wanted], result.scores[wanted]
        if len(rows):
            site = codes[rows] if codes is not None and np.ptp(codes[rows]) else None
            tests.append(HeldOut(data.outcome[rows], scores, site, rows, result.kept, place))
    return tests


def tested_rows(evaluation: Evaluation) -> Bools:
    """Whether each row was held out in some split."""
    tested = np.concatenate([result.split.test for result in evaluation.results])
    return np.isin(np.arange(len(evaluation.data)), tested)


def mean_of(evaluation: Evaluation, statistic: Statistic, among: Bools | None = None) -> Floats:
    """The values that `summarise` gives, without the cost of their intervals."""
    tests = held_out(evaluation, among)
    values = np.array([np.ravel(statistic(test)) for test in tests], dtype=float)
    weights = [len(test.rows) if has_fixed_test_sets(evaluation) else 1 for test in tests]
    return _weighted_mean(values, np.array(weights))


def summarise(
    evaluation: Evaluation, statistic: Statistic, among: Bools | None = None
) -> list[Estimate]:
    """An estimate for each number of `statistic`, under any scheme. `among` must be tested."""
    tests = held_out(evaluation, among)
    if not has_fixed_test_sets(evaluation):
        values = np.array([np.ravel(statistic(test)) for test in tests], dtype=float)
        return [mean_over_splits(evaluation, column) for column in values.T]
    means = mean_of(evaluation, statistic, among)
    draws = np.empty((_TEST_SET_DRAWS, len(tests), len(means)))
    for place, test in enumerate(tests):
        patient, cases = evaluation.data.patient[test.rows], np.arange(len(test.rows))
        for draw, copies in enumerate(drawn_copies(patient, _TEST_SET_DRAWS, place)):
            draws[draw, place] = np.ravel(statistic(test.take(cases.repeat(copies))))
    # Test sets that trained each other's models agree by chance, which doubles the variance.
    widening = np.sqrt(2) if len(tests) > 1 else 1.0
    drawn_means = _weighted_mean(draws, np.array([len(test.rows) for test in tests]))
    return [
        percentile_interval(mean, drawn, widening)
        for mean, drawn in zip(means, drawn_means.T, strict=True)
    ]


def summarise_metric(
    evaluation: Evaluation, metric: Metric, within_site: bool = False, among: Bools | None = None
) -> list[Estimate]:
    """An estimate for each model. `within_site` counts only pairs of cases from one site."""
    if suited := _suited_to_delong(evaluation, metric, within_site, among):
        return [delong_interval(suited[0], score) for score in suited[1].T]
    estimates = summarise(evaluation, metric_of(metric, within_site), among)
    return [estimate.within(*metric.bounds) for estimate in estimates]


def summarise_differences(
    evaluation: Evaluation, metric: Metric, within_site: bool = False
) -> list[Estimate]:
    """The first model's metric less that of each other model, paired on the same cases."""

    def differences(test: HeldOut) -> Floats:
        values = metric_of(metric, within_site)(test)
        return np.asarray(values[0] - values[1:])

    if suited := _suited_to_delong(evaluation, metric, within_site, None):
        outcome, (first, *others) = suited[0], suited[1].T
        gains = [delong_difference(outcome, first, other)[0] for other in others]
    else:
        gains = summarise(evaluation, differences)
    widest = metric.bounds[1] - metric.bounds[0]
    return [gain.within(-widest, widest) for gain in gains]


def summarise_632(evaluation: Evaluation, apparent: Floats, within_site: bool = False) -> Estimate:
    """The headline metric of a bootstrap, corrected for its smaller training sets.

    `apparent` is each case's score from the model that was fitted on all of them.
    """
    data = evaluation.data
    metric = HEADLINE[data.outcome.kind]
    (fitted,) = metric.compute(data.outcome, apparent[:, None], data.site if within_site else None)
    corrected = plus_632(fitted, per_split(evaluation, metric, within_site)[:, 0])
    return mean_over_splits(evaluation, corrected).within(*metric.bounds)


def side_by_side(evaluations: Sequence[Evaluation]) -> Evaluation:
    """Evaluations on one plan as one, with all their columns of scores and the first's fits."""
    results = [
        replace(alike[0], scores=np.hstack([result.scores for result in alike]))
        for alike in zip(*(evaluation.results for evaluation in evaluations), strict=True)
    ]
    return Evaluation(evaluations[0].data, results)


def metric_of(metric: Metric, within_site: bool = False) -> Callable[[HeldOut], Floats]:
    """The metric as a statistic."""
    return lambda test: metric.compute(
        test.outcome, test.scores, test.site if within_site else None
    )


def per_split(evaluation: Evaluation, metric: Metric, within_site: bool = False) -> Floats:
    """(split, model). It is NaN for a split whose test rows hold no pair to compare."""
    return np.array(list(map(metric_of(metric, within_site), held_out(evaluation))))


def has_fixed_test_sets(evaluation: Evaluation) -> bool:
    """Whether the splits are too few or too unlike for their spread to give an interval."""
    return len(evaluation.results) == 1 or evaluation.results[0].split.chosen == "by site"


def mean_over_splits(evaluation: Evaluation, values: Floats) -> Estimate:
    """The mean of one value for each random split, with an interval that allows for overlap.

    For any scheme, use `summarise`.
    """
    splits = [result.split for result in evaluation.results]
    test_to_train = sum(len(s.test) for s in splits) / sum(len(s.train) for s in splits)
    if splits[0].chosen == "with replacement":
        test_to_train = 1.0  # the spread of bootstrap draws is itself the standard error
    return corrected_mean(values[~np.isnan(values)], test_to_train)


def _weighted_mean(values: Floats, cases: Ints) -> Floats:
    """Over the test sets that have a value; they are the last axis but one."""
    weights = (cases[:, None] * ~np.isnan(values)).sum(axis=-2)
    totals = np.nansum(cases[:, None] * values, axis=-2)
    return np.where(weights > 0, totals / np.maximum(weights, 1), np.nan)


def _suited_to_delong(
    evaluation: Evaluation, metric: Metric, within_site: bool, among: Bools | None
) -> tuple[Binary, Floats] | None:
    """The one test set, if this is an AUC over all pairs of its independent cases."""
    if metric is not AUC or not has_fixed_test_sets(evaluation):
        return None
    test, *others = held_out(evaluation, among)
    independent = len(np.unique(evaluation.data.patient[test.rows])) == len(test.rows)
    all_pairs = not within_site or test.site is None
    if others or not (independent and all_pairs and isinstance(test.outcome, Binary)):
        return None
    enough = np.bincount(test.outcome.event, minlength=2).min() > 1
    return (test.outcome, test.scores) if enough else None
