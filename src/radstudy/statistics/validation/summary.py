"""From held-out scores to estimates."""

import numpy as np

from radstudy.runtime.arrays import Floats
from radstudy.statistics.stats.intervals import Estimate, corrected_mean
from radstudy.statistics.stats.metrics import Metric
from radstudy.statistics.validation.engine import Evaluation


def per_split(evaluation: Evaluation, metric: Metric, within_site: bool = False) -> Floats:
    """(split, model). It is NaN for a split whose test rows hold no pair to compare."""
    data = evaluation.data
    strata = data.site if within_site else None
    return np.array(
        [
            metric.compute(
                data.outcome[rows], result.scores, None if strata is None else strata[rows]
            )
            for result in evaluation.results
            for rows in [result.split.test]
        ]
    )


def mean_over_splits(evaluation: Evaluation, values: Floats) -> Estimate:
    """The mean of one value for each split, with an interval that allows for their overlap."""
    splits = [result.split for result in evaluation.results]
    test_to_train = sum(len(s.test) for s in splits) / sum(len(s.train) for s in splits)
    return corrected_mean(values[~np.isnan(values)], test_to_train)
