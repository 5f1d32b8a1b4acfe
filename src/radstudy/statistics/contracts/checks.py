"""The three promises of every recipe under every plan, checked through `evaluate`."""

from collections.abc import Callable
from copy import deepcopy
from dataclasses import replace

import numpy as np

from radstudy.runtime.arrays import Array, Ints
from radstudy.runtime.storable import to_plain
from radstudy.statistics.models.dataset import Cases, Dataset
from radstudy.statistics.validation.engine import Fitted, Recipe, evaluate
from radstudy.statistics.validation.plans import Plan, Split
from radstudy.statistics.validation.summary import per_split

RecipeFor = Callable[[Dataset], Recipe]  # is shown every row, so that one that peeks is caught
PlanFor = Callable[[Dataset, int], Plan]  # the splits, given a seed


def _fitted(recipe_for: RecipeFor, data: Dataset, split: Split) -> Fitted:
    return recipe_for(data).fit(data.rows(split.train), 0)


def corrupted(data: Dataset, rows: Ints) -> Dataset:
    """These rows get wild values, and all get the outcome of one row."""
    values, donors = data.values.copy(), np.arange(len(data))
    donors[rows] = data.kind.strata(data.outcome).argmax()
    numeric = np.flatnonzero([not column.categories for column in data.columns])
    noise = np.random.default_rng(1).normal(size=(len(rows), len(numeric)))
    values[np.ix_(rows, numeric)] = 50 + 100 * noise
    outcome = data.outcome[donors]
    perturbed, second, supervoxels = deepcopy(
        (data.perturbed, data.second_reader, data.cases.supervoxels)
    )
    if perturbed is not None:
        perturbed[:, rows] *= -3
    if second is not None:
        second[rows] *= -3
    if supervoxels is not None:
        supervoxels.means[rows] += 50
    cases = Cases(values, data.site, supervoxels)
    return replace(data, cases=cases, outcome=outcome, perturbed=perturbed, second_reader=second)


def check_held_out_rows_change_nothing(
    recipe_for: RecipeFor, plan_for: PlanFor, data: Dataset
) -> None:
    split = plan_for(data, 0)[0]
    stored = []
    for version in (data, corrupted(data, split.test)):
        arrays: list[Array] = []
        stored.append((to_plain(_fitted(recipe_for, version, split), arrays), arrays))
    np.testing.assert_equal(
        stored[0], stored[1], "a fit changes with the held-out rows, or from run to run"
    )


def check_a_row_scores_the_same_alone(
    recipe_for: RecipeFor, plan_for: PlanFor, data: Dataset
) -> None:
    split = plan_for(data, 0)[0]
    fitted = _fitted(recipe_for, data, split)
    alone = [fitted.score(data.cases_at(np.array([row])))[0] for row in split.test]
    np.testing.assert_allclose(
        alone,
        fitted.score(data.cases_at(split.test)),
        rtol=1e-12,
        atol=1e-12,
        err_msg="a row's score depends on the rows beside it",
    )


def shuffled(data: Dataset, seed: int) -> Dataset:
    """Each patient gets another's outcome, the same for all of their lesions."""
    _, first_row, patient = np.unique(data.patient, return_index=True, return_inverse=True)
    donors = np.random.default_rng(seed).permutation(first_row)
    return replace(data, outcome=data.outcome[donors[patient]])


def check_shuffled_outcomes_score_chance(
    recipe_for: RecipeFor, plan_for: PlanFor, data: Dataset, shuffles: int = 20, splits: int = 2
) -> None:
    means = []
    for seed in range(shuffles):
        null = shuffled(data, seed)
        evaluation = evaluate(recipe_for(null), null, plan_for(null, seed)[:splits], seed)
        means.append(np.nanmean(per_split(evaluation, data.kind.headline)))
    headline, error = data.kind.headline, np.std(means, ddof=1) / np.sqrt(shuffles)
    excess = np.mean(means) - headline.chance
    # Any model of noise explains less than none of its variance, so only more is a fault.
    if not (excess if headline.squares else abs(excess)) <= 3 * error:
        raise AssertionError(f"shuffled outcomes score {np.mean(means):.3f}, which is not chance")


CONTRACTS = (
    check_held_out_rows_change_nothing,
    check_a_row_scores_the_same_alone,
    check_shuffled_outcomes_score_chance,
)
