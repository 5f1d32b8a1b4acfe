"""The lottery's result tables."""

from collections.abc import Mapping, Sequence
from itertools import combinations

import numpy as np
import pandas as pd

from radstudy.analyses.comparison.split_variability.draws import Draws
from radstudy.statistics.stats.differences import benjamini_hochberg, standard_error, two_sided_p
from radstudy.statistics.validation.engine import Evaluation
from radstudy.statistics.validation.summary import mean_over_splits, summarise_concordance


def splits_table(condition: str, draws: Draws) -> pd.DataFrame:
    """Each split's scores. The test score has the interval that it would have as the only one."""
    data = draws.evaluation.data
    table = pd.DataFrame({"condition": condition, "cv": draws.cv[:, 0], "test": draws.test[:, 0]})
    table.insert(1, "split", [result.split.name for result in draws.evaluation.results])
    each = (summarise_concordance(Evaluation(data, [r]), True) for r in draws.evaluation.results)
    table[["low", "high"]] = [(test.low, test.high) for test, *_ in each]
    return table.assign(gap=draws.gap[:, 0])


def summary(draws: Draws) -> pd.DataFrame:
    """A row for each group of candidates."""
    cv, test, gap = (pd.DataFrame(values) for values in (draws.cv, draws.test, np.abs(draws.gap)))
    return pd.DataFrame(
        {
            "cases": len(draws.evaluation.data),
            "splits": test.count(),
            "cv": cv.mean(),
            "cv_sd": cv.std(),
            "test": test.mean(),
            "test_sd": test.std(),
            "lowest": test.min(),
            "highest": test.max(),
            "gap": gap.mean(),
            "gap_sd": gap.std(),
        }
    )


def labelled(table: pd.DataFrame, name: str, labels: str | Sequence[int]) -> pd.DataFrame:
    return table.assign(**{name: labels})[[name, *table.columns]]


def condition_tests(conditions: Mapping[str, Draws]) -> pd.DataFrame:
    """Each pair of conditions, by the paper's t-test and by one that allows for overlap."""
    rows = []
    for (first, one), (second, other) in combinations(conditions.items(), 2):
        for measure in ("test score", "absolute gap"):
            (mean, plain, corrected, count), against = (_spread(d, measure) for d in (one, other))
            difference, freedom = mean - against[0], min(count, against[3]) - 1
            errors = np.hypot(plain, against[1]), np.hypot(corrected, against[2])
            p_values = (two_sided_p(difference, error, freedom) for error in errors)
            rows.append((first, second, measure, difference, *p_values))
    table = pd.DataFrame(rows, columns=["first", "second", "measure", "difference", "plain_p", "p"])
    for column in ("plain_p", "p"):
        table[f"adjusted_{column}"] = benjamini_hochberg(table.pop(column).to_numpy(float))
    return table


def _spread(draws: Draws, measure: str) -> tuple[float, float, float, int]:
    """The mean; its standard error, plain and corrected; and the number of splits."""
    values = pd.Series(draws.test[:, 0] if measure == "test score" else np.abs(draws.gap[:, 0]))
    estimate = mean_over_splits(draws.evaluation, values.to_numpy())
    return (
        estimate.value,
        values.sem(),
        standard_error(estimate, values.count() - 1),
        values.count(),
    )
