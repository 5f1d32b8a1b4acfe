from dataclasses import replace

import numpy as np
import pytest
from builders import make_dataset
from scipy.special import ndtri
from scipy.stats import rankdata

from radstudy import RadstudyError
from radstudy.cohort.outcomes import Binary
from radstudy.statistics.contracts.checks import CONTRACTS
from radstudy.statistics.models.steps.impute import Impute
from radstudy.statistics.models.steps.rank import Rank
from radstudy.statistics.outcomes.base import kinds
from radstudy.statistics.tuning.settings import ModelSettings
from radstudy.statistics.validation.engine import evaluate
from radstudy.statistics.validation.plans import Split, cross_validation
from radstudy.statistics.validation.settings import ValidationSettings
from radstudy.statistics.validation.summary import summarise_headline


@pytest.mark.parametrize("seed", range(3))
def test_folds_are_stratified_and_keep_patients_together(seed):
    data = make_dataset("survival", patients=120, seed=seed)
    plan = cross_validation(data, 5, 2, seed)
    assert sorted(np.concatenate([split.test for split in plan[:5]])) == list(range(len(data)))
    assert not np.array_equal(plan[0].test, plan[5].test)
    events = [len(set(data.patient[s.test][data.outcome.event[s.test]])) for s in plan]
    assert max(events) - min(events) <= 1
    for split in plan:
        assert not set(data.patient[split.train]) & set(data.patient[split.test])


def test_the_engine_refuses_a_patient_on_both_sides():
    data = make_dataset("binary")
    split = Split("by row", np.arange(60), np.arange(60, 75))
    with pytest.raises(ValueError, match="both sides"):
        evaluate(ModelSettings().recipe(kinds()["binary"]), data, (split,))


def test_impute_and_rank_match_numpy_and_scipy():
    data = make_dataset("binary", patients=40)
    filling = Impute().fit(data, 0)
    np.testing.assert_allclose(filling.fill, np.nanmedian(data.values, axis=0))
    data = filling.on_dataset(data)
    normal_scores = ndtri((rankdata(data.values, axis=0) - 0.5) / len(data))
    np.testing.assert_allclose(Rank().fit(data, 0).apply(data.cases), normal_scores, atol=1e-12)


SCHEMES = {
    "cross-validation": {"repeats": 2},
    "holdout": {"test_fraction": 0.3},
    "bootstrap": {"repeats": 15},
    "external": {"test_sites": ["South"]},
    "leave-one-site-out": {},
}
QUICK = ModelSettings(learner={"name": "elastic-net", "penalty": 0.3})


def _scheme(name):
    return ValidationSettings(scheme=name, **SCHEMES[name])


@pytest.mark.parametrize("contract", CONTRACTS)
@pytest.mark.parametrize("kind", ["binary", "survival"])
@pytest.mark.parametrize("scheme", SCHEMES)
def test_every_scheme_keeps_the_contracts(scheme, kind, contract):
    contract(lambda _: QUICK.recipe(kinds()[kind]), _scheme(scheme).plan, make_dataset(kind))


@pytest.mark.parametrize("kind", ["binary", "survival"])
@pytest.mark.parametrize("scheme", SCHEMES)
def test_every_scheme_finds_a_signal_and_gives_an_interval(scheme, kind):
    settings, data = _scheme(scheme), make_dataset(kind, patients=120, signal=2)
    assert ValidationSettings(**settings.model_dump(mode="json", exclude_none=True)) == settings
    evaluation = evaluate(QUICK.recipe(kinds()[kind]), data, settings.plan(data, 0))
    (estimate,) = summarise_headline(evaluation, within_site=True)
    assert 0.5 < estimate.low < estimate.value < estimate.high <= 1


def test_a_test_site_with_one_class_is_refused_with_the_cause():
    data = make_dataset("binary")
    data = replace(data, outcome=Binary(data.outcome.event | (data.site == "south")))
    with pytest.raises(RadstudyError, match="test on south can give no score"):
        _scheme("external").plan(data, 0)
