"""Tables of hazard ratios."""

import numpy as np
import pandas as pd

from radstudy.cohort.outcomes import Survival
from radstudy.statistics.models.dataset import Dataset
from radstudy.statistics.models.patients import first_of_each
from radstudy.statistics.models.steps.encode import Encode
from radstudy.statistics.models.steps.impute import Impute
from radstudy.statistics.stats.cox import fit_cox


def hazards_alone(data: Dataset) -> pd.DataFrame:
    """A Cox model for each column, on the patients for whom it is known."""
    tables = [
        hazards_together(data.select([place]).rows(np.flatnonzero(~np.isnan(values))))
        for place, values in enumerate(data.values.T)
        if not np.isnan(values).all()
    ]
    return pd.concat(tables, ignore_index=True)


def hazards_together(data: Dataset) -> pd.DataFrame:
    """One Cox model of all columns, stratified by site. A missing value counts as the median.

    A ratio is for one SD, or for a 0/1 column, 1 against 0. `model_p` tests the whole model, and
    `proportional_p` tests whether a ratio holds over time.
    """
    data = data.rows(first_of_each(data.patient))
    for step in (Encode(), Impute()):
        data = step.fit(data, 0).on_dataset(data)
    assert isinstance(data.outcome, Survival)
    spread = data.values.std(axis=0)
    per = np.where(np.isin(data.values, (0, 1)).all(axis=0) | (spread == 0), 1, spread)
    fit = fit_cox(data.values / per, data.outcome, data.site)
    ratio, low, high = fit.hazard_ratios().T
    return pd.DataFrame({"term": [column.name for column in data.columns]}).assign(
        per=per,
        hazard_ratio=ratio,
        low=low,
        high=high,
        p=fit.p_values(),
        model_p=fit.overall_p(),
        proportional_p=fit.proportional_hazards()[1][:-1],
        problem=fit.problems,
    )
