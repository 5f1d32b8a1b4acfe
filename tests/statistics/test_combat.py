from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from builders import make_dataset

from radstudy.cohort.outcomes import Binary
from radstudy.cohort.table import Column
from radstudy.statistics.models.dataset import Cases, Dataset
from radstudy.statistics.models.steps.combat import Combat, training_target

COVARIATES = {"covariates": ["age", "sex"]}
REFERENCES = {
    "combat_eb": {},
    "combat_eb_covariates": COVARIATES,
    "combat_eb_refA": {"reference": "A"},
    "combat_eb_refB_covariates": {"reference": "B", **COVARIATES},
    "combat_mean_only": {"mean_only": True},
    "combat_no_eb": {"prior": "none"},
    "combat_no_eb_covariates": {"prior": "none", **COVARIATES},
    "combat_no_eb_refA": {"prior": "none", "reference": "A"},
    "combat_nonparametric": {"prior": "non-parametric"},
}


@pytest.fixture
def batches(shared):
    table = pd.read_csv(shared / "reference/statistics/combat.csv")
    site = table.pop("batch").to_numpy(str)
    columns = tuple(Column(n, "table" if n.startswith("f") else "clinical") for n in table)
    rows = np.arange(len(table))
    return Dataset(Cases(table.to_numpy(), site), columns, Binary(rows % 2 == 0), rows)


def test_every_reference_is_checked(expected):
    assert {name for name in expected if name.startswith("combat")} == set(REFERENCES)


@pytest.mark.parametrize("name", REFERENCES)
def test_combat_matches_sva_and_neurocombat(name, batches, expected):
    harmonised = Combat(**REFERENCES[name]).fit(batches, 0).apply(batches.cases)
    np.testing.assert_allclose(harmonised[:, 2:], expected[name], rtol=0, atol=1e-6)
    np.testing.assert_array_equal(harmonised[:, :2], batches.values[:, :2])


def test_adapting_to_new_sites_is_combat_with_the_training_site_as_reference(batches, expected):
    target = training_target(batches.rows(np.flatnonzero(batches.site == "A")))
    harmonisation = target.with_sites(batches.cases, sorted(set(batches.site) - {"A"}))
    np.testing.assert_allclose(
        harmonisation.apply(batches.cases)[:, 2:], expected["combat_eb_refA"], rtol=0, atol=1e-6
    )


@pytest.mark.parametrize("prior", ["parametric", "non-parametric", "none"])
def test_gaps_constants_and_a_tiny_site_are_handled(prior):
    data = make_dataset("binary")
    site = np.where(data.patient < 2, "tiny", data.site)
    values = data.values.copy()
    values[site == "south", 2:] += 5
    values[site == "north", 5] = np.nan
    data = replace(data, cases=Cases(values, site))
    harmonised = Combat(prior=prior, covariates="age").fit(data, 0).apply(data.cases)
    np.testing.assert_array_equal(np.isnan(harmonised), np.isnan(values))
    # The last column now varies only between sites, so it becomes one value at all of them.
    np.testing.assert_array_equal(harmonised[site == "tiny", :-1], values[site == "tiny", :-1])
    north, south = (harmonised[site == name][:, [2, 3, 4, -1]] for name in ("north", "south"))
    np.testing.assert_allclose(np.nanmean(north, axis=0), np.nanmean(south, axis=0), atol=0.7)


def test_the_outcome_is_refused_as_a_covariate():
    assert "never be a covariate" in Combat(covariates="diagnosis").lacks(make_dataset("binary"))


@pytest.mark.parametrize("reference", [None, "north"])
def test_features_that_only_name_the_site_keep_no_trace_of_it(reference):
    data = make_dataset("binary")
    values = data.values.copy()
    values[:, 2] = np.where(data.site == "north", 0.1, 0.7)
    data = replace(data, cases=Cases(values, data.site))
    harmonised = Combat(reference=reference).fit(data, 0).apply(data.cases)
    assert not np.ptp(harmonised[:, [2, -1]], axis=0).any()
