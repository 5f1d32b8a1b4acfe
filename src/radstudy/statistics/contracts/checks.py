"""The three promises of every recipe under every plan, checked through `evaluate`."""

from collections.abc import Callable
from copy import deepcopy
from dataclasses import replace

import numpy as np

from radstudy.cohort.outcomes import Binary, Outcome, Survival
from radstudy.runtime.arrays import Array, Ints
from radstudy.runtime.storable import to_plain
from radstudy.statistics.models.dataset import Cases, Dataset
from radstudy.statistics.stats.metrics import HEADLINE
from radstudy.statistics.validation.engine import Inspection, Recipe, SplitResult, evaluate
from radstudy.statistics.validation.plans import Plan, Split
from radstudy.statistics.validation.summary import per_split

RecipeFor = Callable[[Dataset], Recipe]  # is shown every row, so that one that peeks is caught
PlanFor = Callable[[Dataset, int], Plan]  # the splits, given a seed


def _fitted(
    recipe: Recipe, data: Dataset, split: Split, keep: Inspection | None = None
) -> SplitResult:
    return evaluate(recipe, data, (split,), keep=keep or (lambda model, _: model)).results[0]


def _corrupted(data: Dataset, rows: Ints) -> Dataset:
    values, event = data.values.copy(), data.outcome.event.copy()
    numeric = [place for place, column in enumerate(data.columns) if not column.categories]
    noise = np.random.default_rng(1).normal(size=(len(rows), len(numeric)))
    values[np.ix_(rows, numeric)] = 50 + 100 * noise
    event[rows] = ~event[rows]
    outcome: Outcome = Binary(event)
    if isinstance(data.outcome, Survival):
        time = data.outcome.time.copy()
        time[rows] = 1000 / time[rows]
        outcome = Survival(time, event)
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
    recipe_for: RecipeFor, plan_for: PlanFor, data: Dataset, keep: Inspection | None = None
) -> None:
    """`keep` gives all that a split locks; by default the model, with its calibration."""
    split = plan_for(data, 0)[0]
    stored = []
    for version in (data, _corrupted(data, split.test)):
        arrays: list[Array] = []
        kept = _fitted(recipe_for(version), version, split, keep).kept
        stored.append((to_plain(kept, arrays), arrays))
    np.testing.assert_equal(
        stored[0], stored[1], "a fit changes with the held-out rows, or from run to run"
    )


def check_a_row_scores_the_same_alone(
    recipe_for: RecipeFor, plan_for: PlanFor, data: Dataset
) -> None:
    split = plan_for(data, 0)[0]
    result = _fitted(recipe_for(data), data, split)
    alone = [result.kept.score(data.cases_at(np.array([row])))[0] for row in split.test]
    np.testing.assert_allclose(
        alone,
        result.scores[:, 0],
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
        means.append(np.nanmean(per_split(evaluation, HEADLINE[data.outcome.kind])))
    if not abs(np.mean(means) - 0.5) <= 3 * np.std(means, ddof=1) / np.sqrt(shuffles):
        raise AssertionError(f"shuffled outcomes score {np.mean(means):.3f}, which is not chance")


CONTRACTS = (
    check_held_out_rows_change_nothing,
    check_a_row_scores_the_same_alone,
    check_shuffled_outcomes_score_chance,
)
