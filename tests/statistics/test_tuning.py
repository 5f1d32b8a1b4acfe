"""Tuning, and the alternatives that make a leaderboard."""

import numpy as np
import pandas as pd
import pytest
from builders import make_dataset
from sklearn.model_selection import StratifiedKFold, train_test_split

from radstudy import RadstudyError
from radstudy.cohort.outcomes import Binary
from radstudy.statistics.outcomes.base import kinds
from radstudy.statistics.stats.metrics import AUC
from radstudy.statistics.tuning.resampling import TuningSettings
from radstudy.statistics.tuning.settings import ModelSettings
from radstudy.statistics.validation.engine import evaluate
from radstudy.statistics.validation.plans import Split
from radstudy.statistics.validation.summary import per_split
from radstudy.study.file.preset import with_preset
from radstudy.study.python.frames import dataset_of_frame


def _preset_model(name):
    return ModelSettings.parse(with_preset({"preset": name})[0]["model"], name)


@pytest.mark.parametrize(
    ("table", "results"), [("GvM_cohort", "GvM_full"), ("MEN_cohort_undersampled", "MEN_under")]
)
def test_an_s_own_splits_give_an_s_own_scores(shared, monkeypatch, table, results):
    def unshuffled(self, data, seed):
        folds = StratifiedKFold(5).split(data.values, data.outcome.event)
        return tuple(Split(str(number), *fold) for number, fold in enumerate(folds))

    monkeypatch.setattr(TuningSettings, "tuning_plan", unshuffled)
    sheet = pd.read_csv(shared / f"data/tables/an-2021/{table}.csv")
    theirs = pd.read_csv(shared / f"data/tables/an-2021/{results}_search.csv")[:20]
    label = sheet.pop("Label").to_numpy() == 1
    rows, options = np.arange(len(label)), {"test_size": 0.3, "stratify": label}
    plan = tuple(
        Split(str(n), *train_test_split(rows, random_state=n, **options)) for n in range(20)
    )
    recipe, data = (
        _preset_model("an-2021").recipe(kinds()["binary"]),
        dataset_of_frame(sheet, Binary(label)),
    )
    ours = evaluate(recipe, data, plan, measure=lambda model, _: model.tuning_scores.max())
    assert np.abs(ours.measured - theirs.CV_AUC).mean() < 0.005
    assert np.abs(per_split(ours, AUC)[:, 0] - theirs.Test_AUC).mean() < 0.015


def test_priya_s_grids_and_cut_offs_are_the_paper_s():
    model, data = _preset_model("priya-2021"), make_dataset("binary")
    sizes = {learner.name: len(learner.candidates()) for learner in model.learner}
    assert sizes == {
        **dict.fromkeys(["linear", "logistic"], 1),
        **dict.fromkeys(["ridge", "lasso", "forest"], 5),
        **dict.fromkeys(["elastic-net", "neural-net", "svm-radial"], 25),
        **dict.fromkeys(["gradient-boosting", "adaboost"], 25),
        "svm-polynomial": 125,
        "mlp": 27,
    }
    # With only these two sequences, their combination is the set of all features.
    pipelines = model.pipelines(data.columns)
    assert len(pipelines) == 3 * 45
    filters = [one for one in pipelines if one.entry.reducer == "correlation-filter"]
    cut_offs = {one.entry.feature_set: one.steps[-1].threshold[0] for one in filters}
    assert cut_offs == {"all features": 0.4, "t1ce": 0.6, "flair": 0.6}


@pytest.mark.parametrize("kind", ["binary", "survival"])
@pytest.mark.parametrize(
    "tuning",
    [{}, {"tuning_bootstraps": 5, "tuning_refits_steps": False}, {"tuning_candidates": 3}],
)
def test_the_set_that_holds_the_signal_is_chosen(kind, tuning):
    sets = [{"columns": ["f2", "f3"]}, {"label": "planted", "columns": ["f0", "f1", "f4"]}]
    model = ModelSettings(reducers=["none", "top-k"], feature_sets=sets, **tuning)
    fitted = model.recipe(kinds()[kind]).fit(make_dataset(kind, signal=3), 0)
    assert fitted.settings["entry"]["feature_set"] == "planted"
    assert len(fitted.settings["steps"]) == len(fitted.transforms)
    if "tuning_candidates" in tuning:
        assert len(fitted.tuning_scores) == 4 * 3


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"learner": "svm-radial", "tuning_metric": "brier"}, "cannot be tuned on 'brier'"),
        ({"reducers": [{"without": "laso"}]}, "Did you mean 'lasso'"),
        ({"feature_sets": [{"adjust": {"pac": {}}}]}, "Did you mean 'pca'"),
        ({"reducers": "pca", "feature_sets": {"adjust": {"pca": {"variance": 85}}}}, "85"),
        ({"steps": "top-k"}, "'top-k' met missing values"),
    ],
)
def test_mistakes_are_named(keys, message):
    with pytest.raises(RadstudyError, match=message):
        ModelSettings.parse(keys, "model").recipe(kinds()["binary"]).fit(make_dataset("binary"), 0)
