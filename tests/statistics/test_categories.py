"""A category has one reference level in every split, and counts as one predictor."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from radstudy.analyses.base import Design
from radstudy.analyses.core.standard import analyse
from radstudy.cohort.outcomes import Binary
from radstudy.cohort.settings import OutcomeSettings
from radstudy.cohort.table import Column
from radstudy.runtime.workers import Workers
from radstudy.statistics.models.dataset import Cases, Dataset
from radstudy.statistics.models.importance import own_importance, permutation_importance
from radstudy.statistics.models.steps.encode import Encoding
from radstudy.statistics.outcomes.base import kinds
from radstudy.statistics.tuning.settings import ModelSettings
from radstudy.statistics.validation.settings import ValidationSettings


def _data(order=(0, 1, 2)):
    """The sexes are equally common. Biopsy is rarest, and no kind of surgery has a majority."""
    rng = np.random.default_rng(0)
    sex, surgery = np.arange(300) % 2, rng.choice(3, 300, p=[0.2, 0.35, 0.45])
    noise = rng.normal(size=300)
    risk = sex + np.array([2.0, 0.0, -1.0])[surgery]
    levels = np.array(["biopsy", "partial", "total"])[np.argsort(order)]
    columns = (
        Column("sex", "clinical", categories=("F", "M")),
        Column("surgery", "clinical", categories=(*levels.tolist(), "unseen")),
        Column("noise", "table"),
    )
    values = np.column_stack([sex, np.array(order)[surgery], noise])
    return Dataset(Cases(values), columns, Binary(rng.logistic(size=300) < risk), np.arange(300))


def _fit(data, learner="logistic"):
    return ModelSettings.model_validate({"learner": learner}).recipe(kinds()["binary"]).fit(data, 0)


def test_every_split_has_the_same_terms_and_importance_has_one_row_for_a_predictor():
    data = _data()
    outcome = OutcomeSettings.model_validate({"label": {"column": "y", "positive": 1}})
    model = ModelSettings.model_validate({"learner": "logistic"})
    design = Design(
        data, list(map(str, range(300))), None, {}, outcome, model, ValidationSettings(repeats=2), 0
    )
    analysis = analyse(design, [], Workers(1))
    terms = {
        tuple(column.name for column in fit.model.predictor_columns(data.columns))
        for fit in analysis.evaluations["main"].fits
    }
    assert terms == {("noise", "sex = M", "surgery = partial", "surgery = total")}
    table = analysis.results.tables["importance"]
    assert table["feature"].tolist() == ["surgery", "sex", "noise"]
    assert table["selected"].tolist() == [1, 1, 1]


@pytest.mark.parametrize("order", [(1, 2, 0), (2, 0, 1)])
def test_importance_does_not_depend_on_the_reference_level(order):
    first, other = _data(), _data(order)  # the fits differ by their slight ridge penalty
    assert own_importance(_fit(other), other) == pytest.approx(
        own_importance(_fit(first), first), 1e-3
    )
    assert permutation_importance(_fit(other), other, 2, 0) == pytest.approx(
        permutation_importance(_fit(first), first, 2, 0), abs=1e-4
    )


def test_a_gap_and_an_unseen_level_score_as_the_commonest():
    scores = _fit(_data()).score(Cases(np.array([[0, code, 0] for code in (2, np.nan, 3, 0)])))
    assert_allclose(scores[1:3], scores[0])
    assert scores[3] > scores[0] + 0.2


def test_a_released_encoding_scores_an_unseen_level_as_its_reference():
    released = Encoding(np.array([0]), np.array([0, 0]), np.array([2, 0]))
    encoded = released.apply(Cases(np.array([[0.0], [1], [2], [3]])))
    assert_array_equal(encoded, [[0, 1], [0, 0], [1, 0], [0, 0]])
