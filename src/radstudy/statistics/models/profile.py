"""What a locked model remembers of its training cohort, to put a new case's score in context."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from radstudy.cohort.table import Column
from radstudy.runtime.arrays import Bools, Floats, Ints
from radstudy.runtime.storable import Storable
from radstudy.statistics.models.dataset import Cases, Dataset
from radstudy.statistics.models.fitted import Model
from radstudy.statistics.models.learners.linear import Linear

_COLUMNS_AT_ONCE = 256
_CASES_TO_LEARN_A_GAP = 3


def extreme_share(values: Floats) -> Floats:
    """For each case, the share of columns in which it lies outside the range of all the others."""
    count = np.zeros(len(values))
    for extreme in (np.fmin, np.fmax):
        at_extreme = values == extreme.reduce(values)
        count += at_extreme[:, at_extreme.sum(axis=0) == 1].sum(axis=1)
    return count / max(values.shape[1], 1)


def predictor_groups(columns: Sequence[Column], known: Bools) -> dict[str, Bools]:
    """The sets of `known` columns that a case can lack together, by name, the narrowest first."""
    groups = {
        f"features of {name}": np.array([name in (c.region, c.sequence) for c in columns])
        for name in dict.fromkeys(part for c in columns for part in (c.region, c.sequence) if part)
    }
    groups["features"] = np.array([not column.clinical for column in columns])
    groups["predictors"] = np.ones(len(columns), dtype=bool)
    return {name: members & known for name, members in groups.items() if (members & known).any()}


def _usual_gaps(training: Dataset) -> dict[str, float]:
    missing = np.isnan(training.values)
    known = np.asarray(~missing.all(axis=0))
    return {
        name: float(np.sort(missing[:, members].mean(axis=1))[-_CASES_TO_LEARN_A_GAP:][0])
        for name, members in predictor_groups(training.columns, known).items()
    }


@dataclass(frozen=True, eq=False)
class TrainingProfile(Storable, kind="training-profile"):
    typical: Floats  # the median of each column that reaches the predictor
    score_quantiles: (
        Floats  # the training scores at 5%, 10%, ... 95%; (quantile, output) if several
    )
    usual_outside: float  # 95% of training cases have no greater `extreme_share`
    # The share of each of `predictor_groups` that several training cases lacked. Not in format 1.
    usual_gaps: dict[str, float] | None = None

    @classmethod
    def of(cls, model: Model, training: Dataset) -> "TrainingProfile":
        values = model.transform(training.cases)
        quantiles = np.quantile(model.predictor.score(values), np.arange(1, 20) / 20, axis=0)
        usual = np.quantile(extreme_share(training.values), 0.95, method="higher")
        return cls(np.median(values, axis=0), quantiles, float(usual), _usual_gaps(training))

    def quantiles_of(self, output: int) -> Floats:
        return self.score_quantiles.reshape(len(self.score_quantiles), -1)[:, output]

    def effects(self, model: Model, cases: Cases, outputs: Ints) -> Floats:
        """(case, predictor's column): an output, less what it would be with that column typical.

        `outputs` says which output, for each case.
        """
        values, predictor = model.transform(cases), model.predictor
        weights = [
            one.coefficients if isinstance(one, Linear) else np.ones(values.shape[1])
            for one in predictor.by_output
        ]
        used, effects = np.flatnonzero(np.any(weights, axis=0)), np.zeros(values.shape)
        for row, score in enumerate(predictor.score(values)):
            for columns in np.array_split(used, 1 + len(used) // _COLUMNS_AT_ONCE):
                changed = np.tile(values[row], (len(columns), 1))
                changed[np.arange(len(columns)), columns] = self.typical[columns]
                change = score - predictor.score(np.asfortranarray(changed))
                effects[row, columns] = change.reshape(-1, len(weights))[:, outputs[row]]
        return effects
