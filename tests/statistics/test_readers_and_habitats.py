"""`icc-filter` between two readers, and the step `habitats`."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from builders import make_dataset, with_reader_and_supervoxels

from radstudy.cohort.table import FeatureTable
from radstudy.runtime.errors import RadstudyError
from radstudy.statistics.models.steps.habitats import Habitats
from radstudy.statistics.models.steps.icc_filter import IccFilter, reader_agreement
from radstudy.statistics.models.steps.impute import Impute


@pytest.fixture
def data():
    return with_reader_and_supervoxels(make_dataset("binary"))


def test_the_readers_icc_matches_r(shared):
    """psych 2.6.1: `ICC(ratings[, 1:2], lmer = FALSE)`, its row ICC2."""
    ratings = pd.read_csv(shared / "reference/statistics/icc.csv").to_numpy()
    # Each patient also has an earlier lesion that one reader saw, and a later one that both did.
    first = np.concatenate([ratings[:, 2], ratings[:, 0], ratings[:, 3]])[:, None]
    second = np.concatenate([np.nan * ratings[:, 0], ratings[:, 1], ratings[:, 2]])[:, None]
    table = FeatureTable((), (), first, second_reader=second)
    found = reader_agreement(table, np.tile(np.arange(len(ratings)), 3))
    np.testing.assert_allclose(found.ravel(), [0.74432512095, 0.4851619146668, 0.8818414495795])


def test_a_feature_must_withstand_each_test_that_is_asked_for(data):
    rng = np.random.default_rng(0)
    data.second_reader[:, 2] += rng.normal(0, 3, len(data))
    data.perturbed[:, :, 3] += rng.normal(0, 3, (3, len(data)))
    for over, dropped in [((), {2, 3}), ("readers", {2}), ("perturbations", {3})]:
        assert {2, 3} - set(IccFilter(over=over).fit(data, 0).kept) == dropped


def test_imputing_first_invents_no_second_reader(data):
    filled = Impute().fit(data, 0).on_dataset(data)
    np.testing.assert_array_equal(filled.read_twice, data.read_twice)
    assert 2 in IccFilter(over="readers").fit(filled, 0).kept


def test_each_patient_weighs_the_same_in_the_habitats(data):
    once = data.rows(np.arange(60))
    once.cases.supervoxels.means[:, :3] += 20
    many = once.rows(np.r_[np.arange(60), [5] * 200])
    centres = [Habitats(count=2).fit(one, 0).centres for one in (once, many)]
    np.testing.assert_allclose(*centres)


def test_an_empty_region_has_no_habitats_and_uniform_ones_are_refused(data):
    values = Habitats().fit(data, 0).features(data.cases.supervoxels)
    assert np.isnan(values[0]).all()
    np.testing.assert_allclose(values[1:, :3].sum(axis=1), 1)
    flat = replace(data.cases.supervoxels, means=0 * data.cases.supervoxels.means)
    with pytest.raises(RadstudyError, match="empty or uniform"):
        Habitats().fit(replace(data, cases=replace(data.cases, supervoxels=flat)), 0)


def test_a_model_of_chosen_columns_gains_no_habitats(data):
    for columns, added in [(data.feature_positions, 7), ([0, 1], 0), ([2, 3], 0)]:
        chosen = data.select(columns)
        assert len(Habitats().fit(chosen, 0).on_dataset(chosen).columns) == len(columns) + added
