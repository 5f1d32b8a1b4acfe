"""The recipes of duman-2024 and molina-garcia-2019: contracts, and planted predictors."""

from dataclasses import replace

import numpy as np
import pytest
from builders import make_dataset
from prognosis_studies import quick_preset

from radstudy.cohort.outcomes import Survival
from radstudy.cohort.table import Column
from radstudy.statistics.contracts.checks import CONTRACTS
from radstudy.statistics.models.dataset import Cases, Dataset
from radstudy.statistics.models.learners.survival_time import TimeFourierSvm, TimeNet, TimeSvm
from radstudy.statistics.models.steps.icc_filter import IccFilter
from radstudy.statistics.models.steps.threshold_screen import ThresholdScreen
from radstudy.statistics.outcomes.base import kinds
from radstudy.statistics.selection.information import Mrmr, MutualInformation
from radstudy.statistics.selection.subset_search import ExtraTreesRanking, SubsetSearch
from radstudy.statistics.tuning.settings import ModelSettings
from radstudy.statistics.validation.settings import ValidationSettings

PRESETS = ["duman-2024", "molina-garcia-2019"]


def _recipe(name):
    return ModelSettings.model_validate(quick_preset(name)["model"]).recipe(kinds()["survival"])


def _planted(patients=240, seed=0):
    """Age and two shapes decide survival. So does `fickle`, a texture that no rescan repeats."""
    rng = np.random.default_rng(seed)
    latent = rng.normal(size=(patients, 24))
    latent[:, 4] = latent[:, 1] + 0.6 * latent[:, 4]
    risk = latent[:, :4] @ [0.7, 1.0, -0.9, 1.2]
    time = np.ceil(400 * rng.exponential(size=patients) ** 0.5 * np.exp(-risk / 2))
    values = np.column_stack([60 + 10 * latent[:, 0], np.exp(latent[:, 1:] / 2)])
    columns = (
        Column("age", "clinical"),
        Column("rim", "image", None, "core", feature="geo_rim"),
        Column("regularity", "image", None, "core", feature="geo_regularity"),
        Column("fickle", "image", "t1ce", "core", feature="grad_fickle"),
        Column("like_rim", "image", None, "core", feature="geo_like_rim"),
        *(
            Column(f"noise{n}", "image", (None, "t1ce")[n % 2], "core", feature=f"geo_noise{n}")
            for n in range(19)
        ),
    )
    perturbed = values * np.exp(rng.normal(size=(20, *values.shape)) / 50)
    perturbed[:, :, 3] += rng.normal(size=(20, patients))
    perturbed[:, :, 0] = np.nan
    outcome = Survival(time, rng.random(patients) < 0.9)
    return Dataset(Cases(values), columns, outcome, np.arange(patients), perturbed)


def _names(data, places):
    return [data.columns[place].name for place in places]


@pytest.mark.parametrize("contract", CONTRACTS)
@pytest.mark.parametrize("name", PRESETS)
def test_contract(contract, name):
    plan = ValidationSettings.model_validate(quick_preset(name)["validation"]).plan
    contract(lambda _: _recipe(name), plan, make_dataset("survival"))


def test_duman_finds_the_planted_features_and_rejects_the_unstable_one():
    data = _planted()
    chosen = _recipe("duman-2024").fit(data, 0).predictor_columns(data.columns)
    assert [column.name for column in chosen] == ["age", "rim", "regularity"]
    trusting = replace(data, perturbed=np.array([data.values] * 2))
    chosen = _recipe("duman-2024").fit(trusting, 0).predictor_columns(data.columns)
    assert "fickle" in [column.name for column in chosen]


def test_molina_garcia_finds_the_planted_measures_and_leaves_out_texture():
    data = _planted()
    model = _recipe("molina-garcia-2019").fit(data, 0)
    names = [column.name for column in model.predictor_columns(data.columns)]
    signs = dict(zip(names, np.sign(model.predictor.coefficients), strict=True))
    assert [signs[name] for name in ("age", "rim", "regularity")] == [1, 1, -1]
    assert not {"fickle", "like_rim"} & set(signs)
    verdicts = ThresholdScreen().screen(data).verdicts
    assert verdicts[4] == "correlated with rim"


def test_the_icc_filter_counts_a_patient_once_and_works_round_gaps():
    data = _planted(40)
    data.perturbed[5, :10, 1] = np.nan
    once = IccFilter().fit(data, 0)
    assert set(range(24)) - set(once.kept) == {3}
    np.testing.assert_array_equal(
        IccFilter().fit(data.rows(np.arange(100) % 40), 0).merit, once.merit
    )


def test_mrmr_passes_over_a_near_copy_that_mutual_information_takes():
    data = _planted().select([1, 1, 2, 5, 6])
    data.values[:, 2] += np.random.default_rng(0).normal(size=240) / 3
    assert _names(data, MutualInformation().select(data, 2, 0)) == ["rim", "rim"]
    assert _names(data, Mrmr().select(data, 2, 0)) == ["rim", "regularity"]


def test_the_attribute_search_finds_the_planted_predictors():
    data = _planted(400).select([0, 1, 2, 3, *range(5, 12)])
    search = SubsetSearch(ranking=ExtraTreesRanking(k=4, splits=40), splits=3)
    ranked, _, counted = search.ranking.rank(data, 0)
    assert counted > 5 and set(ranked[:4]) == {0, 1, 2, 3}
    assert {1, 3} <= set(search.search(data, ranked, 0)[0].columns)
    assert ExtraTreesRanking(splits=40).rank(data.select(range(4, 11)), 0)[2] == 0


@pytest.mark.parametrize("learner", [TimeNet(), TimeSvm(cost=1), TimeFourierSvm()], ids=repr)
def test_time_regressors_predict_the_time_and_ignore_the_censored(learner):
    values = np.random.default_rng(0).random((300, 3))
    time, event = 100 + 500 * values[:, 0] + 300 * values[:, 1], np.arange(300) % 3 > 0
    columns = tuple(Column(name, "table") for name in "abc")
    data = Dataset(
        Cases(values), columns, Survival(np.where(event, time, 1), event), np.arange(300)
    )
    (fitted,) = learner.fit_grid([learner], data, 0).members
    assert np.std(fitted.score(values) + time) < 0.3 * time.std()
    assert abs(np.mean(fitted.score(values) + time)) < 0.1 * time.std()
