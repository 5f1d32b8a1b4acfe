"""Which predictors matter, and how steadily they are chosen."""

from collections import Counter
from functools import partial
from typing import Literal

import numpy as np
import pandas as pd
from pydantic import PositiveInt

from radstudy.analyses.base import Analysis, Design, ValidatedStudy
from radstudy.runtime.arrays import Ints
from radstudy.runtime.seeds import derive_seed
from radstudy.runtime.workers import Workers
from radstudy.statistics.models.dataset import Dataset
from radstudy.statistics.models.fitted import Model
from radstudy.statistics.models.importance import (
    columns_in_use,
    out_of_100,
    own_importance,
    permutation_importance,
)

_MOST_SHUFFLED_UNASKED = 2000  # columns; the cost grows with the square of their number
_BOX_PLOTS = 4


class Importance(Analysis):
    """Each predictor's importance from 0 to 100, and the share of splits whose model uses it."""

    name: Literal["importance"] = "importance"
    method: Literal["own", "permutation"] = "own"
    """The locked model's own measure (permutation, if it has none), or always permutation."""
    repeats: PositiveInt = 2
    """Shuffles of each column in each split."""
    splits: PositiveInt = 5
    """Permutation uses the test cases of the first so many splits."""

    @classmethod
    def is_automatic(cls, design: Design) -> bool:
        return True

    def run(self, study: ValidatedStudy, workers: Workers) -> None:
        results, data = study.results, study.design.data
        held_out = study.evaluations["main"].results
        in_use = [columns_in_use(result.kept.model, data.columns) for result in held_out]
        weights = own_importance(study.model, study.training) if self.method == "own" else None
        method, meaning = "own", "the model's standardised coefficients or falls in impurity"
        if weights is None:
            if self.method == "own" and max(map(len, in_use)) > _MOST_SHUFFLED_UNASKED:
                why = 'with so many columns it is slow; ask for it with method = "permutation"'
                study.results.went_without("permutation importance", why)
                return
            fits = [(r.kept.model, r.split.test, r.split.name) for r in held_out[: self.splits]]
            work = partial(_shuffle_columns, data, self.repeats, study.design.seed)
            falls = pd.DataFrame(workers.map(work, fits, "Shuffling columns"))
            weights = (falls.sum() / len(falls)).to_dict()
            method, meaning = "permutation", "the fall in held-out concordance on shuffling each"
        uses, scaled = Counter(name for names in in_use for name in names), out_of_100(weights)
        rows = [
            (name, scaled.get(name, 0.0), uses[name] / len(held_out), method)
            for name in dict.fromkeys([*scaled, *uses])
            if scaled.get(name) or uses[name]
        ]
        table = pd.DataFrame(rows, columns=["feature", "importance", "selected", "method"])
        table = table.sort_values(["importance", "selected"], ascending=False, kind="stable")
        results.add("importance", table)
        results.facts.importance = True
        results.methods.append(f"The importance of predictors was {meaning}, scaled to 0-100.")
        if data.outcome.kind == "binary":
            results.add("feature_boxes", _boxes(data, table["feature"][table["importance"] > 0]))


def _shuffle_columns(
    data: Dataset, repeats: int, seed: int, fit: tuple[Model, Ints, str]
) -> dict[str, float]:
    model, test, split = fit
    return permutation_importance(model, data.rows(test), repeats, derive_seed(seed, "fall", split))


def _boxes(data: Dataset, ranked: pd.Series) -> pd.DataFrame:
    """Quantiles of the leading numeric predictors in each class, in their own units."""
    place = {column.name: at for at, column in enumerate(data.columns) if not column.categories}
    rows = []
    for name in [name for name in ranked if name in place][:_BOX_PLOTS]:
        values = data.values[:, place[name]]
        for group, members in (("negative", ~data.outcome.event), ("positive", data.outcome.event)):
            if len(known := values[members & ~np.isnan(values)]):
                rows.append((name, group, *np.quantile(known, [0.05, 0.25, 0.5, 0.75, 0.95])))
    return pd.DataFrame(rows, columns=["feature", "group", "p5", "p25", "median", "p75", "p95"])
