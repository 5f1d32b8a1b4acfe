"""Every step and learner keeps the contracts, and a leaky recipe does not."""

import tomllib
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pytest
from builders import make_dataset

from radstudy.statistics.contracts.checks import CONTRACTS
from radstudy.statistics.contracts.parts import check_in_recipe
from radstudy.statistics.models.fitted import Transform
from radstudy.statistics.models.parts import Learner, Step
from radstudy.statistics.outcomes.base import kinds
from radstudy.statistics.tuning.settings import ModelSettings, load_parts
from radstudy.statistics.validation.plans import cross_validation

load_parts()

# Smaller settings for parts whose defaults would make hundreds of fits slow.
QUICK = {
    name: settings
    for path in Path(__file__).with_name("quick").glob("*.toml")
    for name, settings in tomllib.loads(path.read_text("utf-8")).items()
}


def _part(name):
    return {"name": name, **QUICK.get(name, {})}


PARTS = [
    pytest.param(part, kind, id=f"{name}-{kind}")
    for name, part in (*Step.known.items(), *Learner.known.items())
    for kind in kinds()
    if part(**QUICK.get(name, {})).supports(kinds()[kind])
]


def _plan(data, seed):
    return cross_validation(data, 3, 1, seed)


def _recipe(kind, steps, learner):
    return ModelSettings(steps=steps, learner=learner, tuning_folds=2).recipe(kinds()[kind])


@pytest.mark.parametrize(("part", "kind"), PARTS)
def test_a_part_keeps_the_contracts(part, kind):
    check_in_recipe(part(**QUICK.get(part.model_fields["name"].default, {})), kind)


@dataclass(frozen=True)
class _CentreOnBatch(Transform, kind="test-centre-on-batch"):
    columns: np.ndarray

    def apply(self, cases):
        values = np.nan_to_num(cases.values[:, self.columns])
        return values - values.mean(axis=0)


class _Leaky:
    """Picks features on the whole cohort, and centres each batch on itself."""

    def __init__(self, everything):
        event = everything.outcome.event
        strength = np.abs((event - event.mean()) @ np.nan_to_num(everything.values[:, 2:-1]))
        self.columns = 2 + np.argsort(-strength)[:8]

    def fit(self, data, seed):
        model = _recipe("binary", ["impute"], _part("elastic-net")).fit(
            data.select(self.columns), seed
        )
        return replace(model, transforms=(_CentreOnBatch(self.columns), *model.transforms))


@pytest.mark.parametrize("contract", CONTRACTS)
def test_a_leaky_recipe_fails(contract):
    with pytest.raises(AssertionError):
        contract(_Leaky, _plan, make_dataset("binary", features=300))
