"""The default recipe against simulated truths: its baselines, sites and empty regions."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit

from radstudy.analyses.core.baselines import (
    baseline_datasets,
    baseline_recipe,
    with_volume_marked,
)
from radstudy.cohort.outcomes import Binary, Survival
from radstudy.cohort.table import Column
from radstudy.statistics.models.dataset import Cases, Dataset
from radstudy.statistics.models.learners.elastic_net import Penalised
from radstudy.statistics.models.steps.impute import Impute
from radstudy.statistics.stats.calibration import calibration_line
from radstudy.statistics.stats.concordance import concordance
from radstudy.statistics.tuning.settings import ModelSettings
from radstudy.study.file.preset import preset_names, with_preset

KINDS = ["binary", "survival"]


def _cohort(rng, values, effect, kind="binary", clinical=0, site=None):
    """`effect` is each case's true log odds, or log hazard ratio."""
    if kind == "binary":
        outcome = Binary(rng.random(len(effect)) < expit(effect))
    else:
        time = rng.exponential(np.exp(-effect))
        outcome = Survival(time, rng.random(len(effect)) < 0.8)
    columns = tuple(
        Column(f"x{n}", "clinical" if n < clinical else "table") for n in range(values.shape[1])
    )
    return Dataset(Cases(values, site), columns, outcome, np.arange(len(values)))


def _fit(data, **keys):
    return ModelSettings(**keys).recipe(data.kind).fit(data, 0)


def _with(**keys):
    return {"learner": {"name": "elastic-net", **keys}}


def _trained_and_tested(patients, draw, repeats):
    """`draw(rng, patients)` gives a cohort. Each test set is large enough to be the truth."""
    for seed in range(repeats):
        rng = np.random.default_rng(seed)
        yield draw(rng, patients), draw(rng, 600)


def _concordance(model, test):
    return concordance(test.outcome, model.score(test.cases)[:, None], test.site)[0]


@pytest.mark.parametrize(
    ("baseline", "kind", "offset"),
    [("volume", "binary", 0), ("volume", "survival", 0), ("clinical", "binary", -2.2)],
)
def test_noise_features_do_not_spoil_a_baseline(baseline, kind, offset):
    def draw(rng, patients):
        values = rng.normal(size=(patients, 150))
        data = _cohort(rng, values, offset + 1.2 * values[:, 0], kind, int(baseline == "clinical"))
        return with_volume_marked(data, values[:, 0] if baseline == "volume" else None)

    gaps = []
    for cohorts in _trained_and_tested(60, draw, 15):
        own, new = (baseline_datasets(one, one.values[:, 0])[baseline] for one in cohorts)
        simple = baseline_recipe(baseline, own.kind).fit(own, 0)
        gaps.append(_concordance(_fit(cohorts[0]), cohorts[1]) - _concordance(simple, new))
    assert np.mean(gaps) > -0.01


def test_tuning_seldom_leaves_a_baseline_for_noise():
    penalties = []
    for rng in map(np.random.default_rng, range(30)):
        values = rng.normal(size=(60, 100))
        model = _fit(_cohort(rng, values, values[:, 0], clinical=1))
        penalties += model.settings["learner"]["penalty"]
    assert np.mean(np.array(penalties) < 0.5) < 0.1


def test_real_features_still_join_a_baseline():
    def draw(rng, patients):
        values = rng.normal(size=(patients, 50))
        return _cohort(rng, values, values[:, 0] + 1.5 * values[:, 1], clinical=1)

    for training, test in _trained_and_tested(150, draw, 2):
        alone = _concordance(_fit(training, **_with(penalty=1)), test)
        assert _concordance(_fit(training), test) > alone + 0.08


@pytest.mark.parametrize(("patients", "plain_slope"), [(60, (0, 0.45)), (3000, (0.85, 1.15))])
def test_clinical_predictors_are_shrunk_as_far_as_the_events_call_for(patients, plain_slope):
    def draw(rng, patients):
        values = rng.normal(size=(patients, 15))
        return _cohort(rng, values, values.sum(axis=1) * 0.3, clinical=15)

    slopes = [
        [
            calibration_line(test.outcome, model.score(test.cases))[0].value
            for model in (_fit(training, **_with(penalty=1, shrink_clinical=s)) for s in (1, 0))
        ]
        for training, test in _trained_and_tested(patients, draw, 11)
    ]
    shrunk, plain = np.median(slopes, axis=0)
    assert 0.7 < shrunk < 1.4
    assert plain_slope[0] < plain < plain_slope[1]


@pytest.mark.parametrize("kind", KINDS)
def test_a_feature_that_only_follows_the_site_gets_no_weight(kind):
    rng = np.random.default_rng(0)
    second = np.arange(1500) % 3 == 0
    values = rng.normal(size=(1500, 2)) + np.outer(second, [0, 2])
    site = np.where(second, "south", "north")
    data = _cohort(rng, values, values[:, 0] + 2 * second - 2, kind, site=site)
    adjusted, plain = (
        _fit(data, steps=(), **_with(penalty=1e-4, site_term=term)) for term in (True, False)
    )
    np.testing.assert_allclose(adjusted.predictor.coefficients, [1, 0], atol=0.12)
    assert plain.predictor.coefficients[1] > 0.2
    scores = adjusted.score(data.cases)
    for elsewhere in (None, np.full(1500, "east")):
        np.testing.assert_array_equal(adjusted.score(Cases(values, elsewhere)), scores)
    if kind == "binary":
        assert scores.mean() == pytest.approx(data.outcome.event.mean())


def test_an_empty_region_is_a_predictor():
    def draw(rng, patients):
        values, empty = rng.normal(size=(patients, 40)), rng.random(patients) < 0.4
        values[empty, 20:] = np.nan
        return _cohort(rng, values, 3.0 * empty - 1.2)

    ((training, test),) = _trained_and_tested(150, draw, 1)
    assert _concordance(_fit(training), test) > 0.75  # the truth gives 0.80
    assert "region is empty" in " ".join(ModelSettings().methods(training))


def test_only_whole_regions_are_flagged():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(30, 5))
    values[:5, 0] = values[5:10, 1] = values[10:15, 3:] = np.nan
    regions = ("core", "core", "oedema", "oedema")
    features = (Column(f"f{n}", "image", region=region) for n, region in enumerate(regions))
    data = replace(
        _cohort(rng, values, np.zeros(30)), columns=(Column("age", "clinical"), *features)
    )
    added = Impute().fit(data, 0).on_dataset(data).columns[5:]
    assert [column.name for column in added] == ["f2 is missing"]


@pytest.mark.parametrize("preset", preset_names())
def test_presets_keep_their_paper_s_recipe(preset):
    for part in ModelSettings.parse(with_preset({"preset": preset})[0]["model"], preset).parts():
        assert not (isinstance(part, Penalised) and any(part.adjustments))
        assert not (isinstance(part, Impute) and part.indicators == "regions")
