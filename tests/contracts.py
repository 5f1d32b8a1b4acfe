"""The three promises of every recipe under every plan, checked through `evaluate`."""

from copy import deepcopy
from dataclasses import replace

import numpy as np

from radstudy.cohort.outcomes import Binary, Survival
from radstudy.runtime.storable import to_plain
from radstudy.statistics.models.dataset import Cases
from radstudy.statistics.stats.metrics import HEADLINE
from radstudy.statistics.validation.engine import evaluate
from radstudy.statistics.validation.summary import per_split

# `recipe_for(data)` is shown the whole dataset, so that a recipe that peeks can be caught.
# `plan_for(data, seed)` gives the splits.


def _fitted(recipe, data, split, keep=None):
    return evaluate(recipe, data, (split,), keep=keep or (lambda model, _: model)).results[0]


def _corrupted(data, rows):
    values, event = data.values.copy(), data.outcome.event.copy()
    numeric = [place for place, column in enumerate(data.columns) if not column.categories]
    noise = np.random.default_rng(1).normal(size=(len(rows), len(numeric)))
    values[np.ix_(rows, numeric)] = 50 + 100 * noise
    event[rows] = ~event[rows]
    outcome = Binary(event)
    if isinstance(data.outcome, Survival):
        time = data.outcome.time.copy()
        time[rows] = 1000 / time[rows]
        outcome = Survival(time, event)
    perturbed = data.perturbed.copy()
    perturbed[:, rows] *= -3
    second, supervoxels = deepcopy((data.second_reader, data.cases.supervoxels))
    if second is not None:
        second[rows] *= -3
    if supervoxels is not None:
        supervoxels.means[rows] += 50
    cases = Cases(values, data.site, supervoxels)
    return replace(data, cases=cases, outcome=outcome, perturbed=perturbed, second_reader=second)


def check_held_out_rows_change_nothing(recipe_for, plan_for, data, keep=None):
    """`keep` gives all that a split locks; by default the model, with its calibration."""
    split = plan_for(data, 0)[0]
    stored = []
    for version in (data, _corrupted(data, split.test)):
        arrays = []
        kept = _fitted(recipe_for(version), version, split, keep).kept
        stored.append((to_plain(kept, arrays), arrays))
    np.testing.assert_equal(stored[0], stored[1])


def check_a_row_scores_the_same_alone(recipe_for, plan_for, data):
    split = plan_for(data, 0)[0]
    result = _fitted(recipe_for(data), data, split)
    alone = [result.kept.score(data.cases_at(np.array([row])))[0] for row in split.test]
    np.testing.assert_allclose(alone, result.scores[:, 0], rtol=1e-12, atol=1e-12)


def shuffled(data, seed):
    """Each patient gets another's outcome, the same for all of their lesions."""
    _, first_row, patient = np.unique(data.patient, return_index=True, return_inverse=True)
    donors = np.random.default_rng(seed).permutation(first_row)
    return replace(data, outcome=data.outcome[donors[patient]])


def check_shuffled_outcomes_score_chance(recipe_for, plan_for, data, shuffles=20, splits=2):
    means = []
    for seed in range(shuffles):
        null = shuffled(data, seed)
        evaluation = evaluate(recipe_for(null), null, plan_for(null, seed)[:splits], seed)
        means.append(np.nanmean(per_split(evaluation, HEADLINE[data.outcome.kind])))
    assert abs(np.mean(means) - 0.5) <= 3 * np.std(means, ddof=1) / np.sqrt(shuffles)


CONTRACTS = (
    check_held_out_rows_change_nothing,
    check_a_row_scores_the_same_alone,
    check_shuffled_outcomes_score_chance,
)
