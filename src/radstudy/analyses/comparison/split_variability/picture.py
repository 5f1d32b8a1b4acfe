"""Three splits in the plane of two features: two that mislead, and one that does not."""

from dataclasses import astuple, replace

import numpy as np
import pandas as pd

from radstudy.analyses.comparison.split_variability.draws import draw
from radstudy.analyses.results import Results
from radstudy.runtime.seeds import derive_seed
from radstudy.runtime.workers import Workers
from radstudy.statistics.models.dataset import Cases, Dataset
from radstudy.statistics.models.steps.impute import Impute
from radstudy.statistics.models.steps.top_k import univariate_strength
from radstudy.statistics.tuning.settings import ModelSettings
from radstudy.statistics.validation.engine import Evaluation
from radstudy.statistics.validation.plans import Plan
from radstudy.statistics.validation.summary import summarise_concordance

_STEPS = 30
_MOST_ALIKE = 0.9  # above this correlation, two features span no plane worth drawing


def plane_of(data: Dataset, ranked: list[str]) -> Dataset | None:
    """The two leading numeric features that are not alike; by test, if none are `ranked`."""
    numeric = [place for place in data.feature_positions if not data.columns[place].categories]
    features = replace(data, perturbed=None).select(numeric)
    features = Impute(indicators=False).fit(features, 0).on_dataset(features)
    place_of = {column.name: place for place, column in enumerate(features.columns)}
    order = [place_of[name] for name in ranked if name in place_of]
    order += np.argsort(-univariate_strength(features.values, data.outcome)).tolist()
    varied = [place for place in order if np.ptp(features.values[:, place])]
    for second in varied[1:]:
        pair = features.select([varied[0], second])
        if abs(np.ravel(np.corrcoef(pair.values.T))[1]) < _MOST_ALIKE:
            return pair
    return None


def add_picture(
    results: Results,
    model: ModelSettings,
    plane: Dataset,
    plan: Plan,
    seed: int,
    workers: Workers,
) -> None:
    """The study's learners on two features. Every patient chose those, so it only illustrates."""
    kind = plane.kind
    simple = {"steps": (), "reducers": (), "feature_sets": (), "tuning_metric": kind.headline.name}
    model = model.model_copy(update=simple)
    draws = draw(model, plane, plan, seed, workers, "Two features")
    gap = pd.Series(draws.gap[:, 0]).dropna()
    if gap.empty:
        return
    examples = {
        "Test worse than promised": gap.idxmax(),
        "Test as promised": gap.abs().idxmin(),
        "Test better than promised": gap.idxmin(),
    }
    axes = (np.linspace(values.min(), values.max(), _STEPS) for values in plane.values.T)
    x, y = (part.ravel() for part in np.meshgrid(*axes))
    for example, place in examples.items():
        result, split = draws.evaluation.results[place], plan[place]
        training = plane.rows(split.train)
        fitted = model.recipe(kind).fit(training, derive_seed(seed, split.name))
        boundary = (
            0.5 if plane.outcome.kind == "binary" else np.median(fitted.score(training.cases))
        )
        side = fitted.score(Cases(np.column_stack([x, y]))) - boundary
        results.add(
            "lottery_surface", pd.DataFrame({"example": example, "x": x, "y": y, "side": side})
        )
        for role, rows in (("training", split.train), ("test", split.test)):
            points = dict(zip("xy", plane.values[rows].T, strict=True))
            points["event"] = plane.outcome.event[rows] * 1.0
            results.add("lottery_points", pd.DataFrame({"example": example, "set": role, **points}))
        (test,) = summarise_concordance(Evaluation(plane, [result]), within_site=True)
        row = (
            example,
            split.name,
            draws.cv[place, 0],
            *astuple(test),
            *(c.name for c in plane.columns),
        )
        columns = ["example", "split", "cv", "test", "low", "high", "x", "y"]
        results.add("lottery_examples", pd.DataFrame([row], columns=columns))
