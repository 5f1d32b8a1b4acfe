"""`check_part`: the contracts that each sort of part must keep."""

from typing import Any

import numpy as np
import pandas as pd

from radstudy.analyses.base import Analysis, Design
from radstudy.analyses.core.standard import analyse
from radstudy.cohort.settings import OutcomeSettings
from radstudy.imaging.features.catalogue import Family, families
from radstudy.runtime.arrays import Array
from radstudy.runtime.storable import to_plain
from radstudy.runtime.workers import Workers
from radstudy.statistics.contracts.cohort import make_dataset
from radstudy.statistics.contracts.parts import check_in_recipe
from radstudy.statistics.models.parts import Learner, Part, Step
from radstudy.statistics.outcomes.base import kinds
from radstudy.statistics.tuning.settings import ModelSettings
from radstudy.statistics.validation.settings import ValidationSettings
from radstudy.study.commands.extract import extract


def check_part(part: Part | type[Part] | Family[Any]) -> None:
    """Run a part's contracts on made-up data, with each kind of outcome that it serves.

    A step or a learner must learn nothing from held-out rows, score a row alone as in a batch,
    score chance on shuffled outcomes, and score the same once stored. An analysis must give the
    same tables twice, and leave the model as it is. A family must give finite values that do not
    depend on where the region lies, change no other feature, and bear a tiny or uniform region.

    Parameters
    ----------
    part
        A `Step`, `Learner` or `Analysis`: its class, or an instance with the settings to try.
        Or a `Family`.

    Returns
    -------
    None
        A broken contract raises `AssertionError`, so one call makes a test.

    Examples
    --------
    >>> from radstudy.extend import Step, check_part
    >>> check_part(Step.known["standardize"])
    """
    if isinstance(part, Family):
        return _check_family(part)
    part = part.model_validate({}) if isinstance(part, type) else part
    served = [name for name, kind in kinds().items() if part.supports(kind)]
    if not served:
        raise AssertionError(f"'{part.name}' serves no kind of outcome: {', '.join(kinds())}")
    for kind in served:
        if isinstance(part, Step | Learner):
            check_in_recipe(part, kind)
        elif isinstance(part, Analysis):
            _check_analysis(part, kind)


def _check_analysis(analysis: Analysis, kind: str) -> None:
    data = make_dataset(kind)
    model = ModelSettings.parse({"learner": {"name": "ridge", "penalty": 0.5}}, "model")
    validation = ValidationSettings.parse({"folds": 3, "repeats": 1}, "validation")
    outcome = OutcomeSettings.parse(data.kind.made_up_keys, "outcome")
    ids = [str(row) for row in range(len(data))]
    design = Design(data, ids, None, {}, outcome, model, validation, 0)
    without, first, second = (
        analyse(design, asked, Workers(1)) for asked in ([], [analysis], [analysis])
    )
    arrays: tuple[list[Array], ...] = ([], [])
    np.testing.assert_equal(
        (to_plain(first.model, arrays[0]), arrays[0]),
        (to_plain(without.model, arrays[1]), arrays[1]),
        "the analysis changes the model that is locked",
    )
    for name, table in first.results.tables.items():
        pd.testing.assert_frame_equal(table, second.results.tables[name], obj=f"a rerun's {name}")


def _check_family(family: Family[Any]) -> None:
    def measured(image: Array, mask: Array, *names: str) -> pd.Series:
        return extract(image, mask, spacing=(2.0, 1.0, 1.0), families=names)

    rng = np.random.default_rng(0)
    image = rng.normal(100, 20, (15, 19, 17))
    ball = (np.square(np.indices(image.shape).T - (7, 9, 8)).sum(axis=-1).T < 36).astype(np.uint8)
    own = measured(image, ball, family.name)
    if not np.isfinite(own).all():
        raise AssertionError(f"an ordinary region has no {own.index[~np.isfinite(own)][0]}")
    moved = measured(np.pad(image, (3, 0)), np.pad(ball, (3, 0)), family.name)
    np.testing.assert_allclose(moved, own, 1e-9, err_msg="a value depends on the region's place")
    others = [one.name for one in families() if not one.on_request and one.name != family.name]
    alone, beside = measured(image, ball, *others), measured(image, ball, *others, family.name)
    np.testing.assert_array_equal(beside[alone.index], alone, "it changes other families' values")
    one_voxel = np.zeros_like(ball)
    one_voxel[7, 9, 8] = 1
    measured(image, one_voxel, family.name)  # these may give NaN, but no error
    measured(np.ones_like(image), ball, family.name)
