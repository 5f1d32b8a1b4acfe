"""Ways to estimate a score from one cohort, side by side."""

from functools import partial

import numpy as np
import pandas as pd

from radstudy.runtime.arrays import Floats
from radstudy.runtime.seeds import derive_seed
from radstudy.runtime.workers import Workers
from radstudy.statistics.models.dataset import Dataset
from radstudy.statistics.models.pipeline import Grid
from radstudy.statistics.tuning.resampling import inner_folds
from radstudy.statistics.tuning.settings import ModelSettings
from radstudy.statistics.validation.engine import evaluate
from radstudy.statistics.validation.plans import Split, bootstrap
from radstudy.statistics.validation.summary import per_split

_FOLDS = 5


def compare_methods(
    model: ModelSettings, data: Dataset, repeats: int, seed: int, workers: Workers
) -> pd.DataFrame:
    """The mean, SD and relative SD of each method's test scores.

    Plain cross-validation reports its best candidate on the folds that chose it.
    """
    metric, seed = data.kind.headline, derive_seed(seed, "methods")
    recipe = model.recipe(data.kind)
    folds, draws = inner_folds(data, _FOLDS, repeats, seed), bootstrap(data, repeats, seed)
    once = len(folds) // repeats
    work = partial(_all_candidates, Grid(recipe.candidates(data.columns).pipelines), data, seed)
    plain = pd.DataFrame(np.array(workers.map(work, folds, "Repeated cross-validation")))
    nested, drawn = (
        pd.Series(
            per_split(
                evaluate(recipe, data, plan, seed, workers=workers, label=label), metric, True
            )[:, 0]
        )
        for plan, label in ((folds, "Nested cross-validation"), (draws, "Bootstrap"))
    )
    values = {
        "Cross-validation": _best_column(plain[:once]),
        "Repeated cross-validation": _best_column(plain),
        "Nested cross-validation": nested[:once],
        "Repeated nested cross-validation": nested,
        "Bootstrap": drawn,
    }
    rows = [(name, v.count(), v.mean(), v.std(), v.std() / v.mean()) for name, v in values.items()]
    return pd.DataFrame(rows, columns=["method", "splits", "estimate", "sd", "relative_sd"])


def _all_candidates(grid: Grid, data: Dataset, seed: int, split: Split) -> Floats:
    evaluation = evaluate(grid, data, (split,), seed)
    return np.asarray(per_split(evaluation, data.kind.headline, within_site=True)[0])


def _best_column(scores: pd.DataFrame) -> pd.Series:
    return scores[scores.mean().fillna(0).idxmax()]
