"""Ways to estimate a score from one cohort, side by side."""

import pandas as pd

from radstudy.report.table import Table
from radstudy.runtime.seeds import derive_seed
from radstudy.runtime.workers import Workers
from radstudy.statistics.models.dataset import Dataset
from radstudy.statistics.models.pipeline import PipelineTree
from radstudy.statistics.tuning.resampling import inner_folds
from radstudy.statistics.tuning.settings import ModelSettings
from radstudy.statistics.validation.engine import Recipe, evaluate
from radstudy.statistics.validation.plans import Plan, bootstrap
from radstudy.statistics.validation.summary import per_split

_FOLDS = 5

METHODS = Table(
    "validation_methods",
    "method splits estimate sd relative_sd",
    "Ways to validate",
    "The mean and spread of the test folds' scores under each method, on all patients. Without "
    "nesting, the best candidate is reported on the folds that chose it, which is optimistic.",
    "stability",
    {"estimate": "Score", "sd": "SD", "relative_sd": "Relative SD"},
)


def compare_methods(
    model: ModelSettings, data: Dataset, repeats: int, seed: int, workers: Workers
) -> pd.DataFrame:
    """The mean, SD and relative SD of each method's test scores.

    Plain cross-validation reports its best candidate on the folds that chose it.
    """
    seed, tuned = derive_seed(seed, "methods"), model.recipe(data.kind)

    def scores(recipe: Recipe, plan: Plan, label: str) -> pd.DataFrame:
        evaluation = evaluate(recipe, data, plan, seed, workers=workers, label=label)
        return pd.DataFrame(per_split(evaluation, data.kind.headline, within_site=True))

    folds = inner_folds(data, _FOLDS, repeats, seed)
    once = len(folds) // repeats
    plain = scores(
        PipelineTree(tuned.candidates(data.columns).pipelines), folds, "Cross-validation"
    )
    nested = scores(tuned, folds, "Nested cross-validation")[0]
    values = {
        "Cross-validation": _best_column(plain[:once]),
        "Repeated cross-validation": _best_column(plain),
        "Nested cross-validation": nested[:once],
        "Repeated nested cross-validation": nested,
        "Bootstrap": scores(tuned, bootstrap(data, repeats, seed), "Bootstrap")[0],
    }
    return METHODS.frame(
        (name, v.count(), v.mean(), v.std(), v.std() / v.mean()) for name, v in values.items()
    )


def _best_column(scores: pd.DataFrame) -> pd.Series:
    return scores[scores.mean().fillna(0).idxmax()]
