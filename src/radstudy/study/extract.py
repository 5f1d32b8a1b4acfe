"""`radstudy extract`: features of one image, or of a cohort."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from radstudy.cohort.sheets import write_sheet
from radstudy.imaging.extraction.case import feature_columns, measure_case
from radstudy.imaging.extraction.settings import ImageRecipe
from radstudy.imaging.features.settings import FeatureSettings
from radstudy.imaging.images.grid import Image
from radstudy.imaging.images.masks import DEFAULT_REGION, regions_of
from radstudy.imaging.images.read import as_image
from radstudy.imaging.preprocess.prepare import prepare
from radstudy.imaging.preprocess.settings import PreprocessSettings
from radstudy.runtime.errors import RadstudyError, listing, suggestion
from radstudy.runtime.files import AnyPath, staged_file
from radstudy.runtime.workers import Workers


def extract(
    source: Any,
    mask: Any = None,
    *,
    output: AnyPath | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    cache: bool = True,
    **settings: Any,
) -> Any:
    """Features of a study file's cohort as a DataFrame, or of one image and mask as a Series.

    One image is measured as it is, with 32 bins. It and its mask may be paths, SimpleITK or
    nibabel images, or arrays with `spacing=`, their voxel size along each axis. `labels=` chooses
    the mask's labels, `resample=` gives a new voxel size, and any other key of `[preprocess]` or
    `[features]` may be given too.
    """
    if mask is not None:
        result = _one_image(source, mask, **settings)
    elif settings:
        raise RadstudyError(f"a cohort takes {listing(settings)} from its study file")
    else:
        result = _cohort(source, Workers(jobs, scheduler), cache)
    if output is not None:
        with staged_file(Path(output)) as staged:
            write_sheet(result if mask is None else result.to_frame().T, staged)
    return result


def _one_image(
    source: Any,
    mask: Any,
    spacing: float | Sequence[float] | None = None,
    labels: int | Sequence[int] | None = None,
    resample: float | Sequence[float] | None = None,
    **settings: Any,
) -> pd.Series:
    if spacing is not None and not isinstance(source, np.ndarray):
        if resample is not None:
            raise RadstudyError("the image has its own voxel size; give only resample=")
        resample = spacing  # as in the study file
    sections: dict[str, dict[str, Any]] = {
        "preprocess": {"spacing": False if resample is None else resample, "normalize": "none"},
        "features": {},
    }
    known = dict.fromkeys(PreprocessSettings.model_fields, "preprocess")
    known |= dict.fromkeys(FeatureSettings.model_fields, "features")
    for key, value in settings.items():
        if key not in known:
            raise RadstudyError(
                f"unknown setting '{key}'. {suggestion(key, [*known, 'labels', 'resample'])}"
            )
        sections[known[key]][key] = value
    regions = {} if labels is None else {DEFAULT_REGION: np.atleast_1d(labels).tolist()}
    recipe = ImageRecipe.parse({"sequences": ["image"], "regions": regions, **sections}, "settings")

    image = as_image(source, spacing)
    if not isinstance(mask, np.ndarray):
        label_map = as_image(mask)
    elif isinstance(source, np.ndarray) and mask.shape == source.shape:
        label_map = Image(mask, image.grid)
    else:
        raise RadstudyError("a mask that is an array needs an image that is an array of its shape")
    prepared = prepare(
        {"image": image}, regions_of(label_map, recipe.regions), {}, recipe.preprocess
    )
    values = measure_case(prepared, recipe).values
    return pd.Series(values, index=[column.feature for column in feature_columns(recipe)])


def _cohort(source: AnyPath, workers: Workers, cache: bool) -> pd.DataFrame:
    # One image needs none of these, nor the statistics that the study file's schema brings.
    from radstudy.cohort.roster import read_roster
    from radstudy.cohort.table import join_tables
    from radstudy.study.gather import gather_images, gather_sheets, without_excluded
    from radstudy.study.schema import read_study

    if Path(source).suffix.lower() != ".toml":
        raise RadstudyError(
            f"{Path(source).name} is not a study file. An image needs its mask too."
        )
    study = read_study(source)
    gathered = gather_sheets(study, read_roster(study.settings.cohort, study.folder))
    gathered = gather_images(
        study, gathered, study.settings.image_recipe(), workers, study.cache(cache)
    )
    table = without_excluded(study, join_tables(gathered.roster.ids, gathered.tables))
    frame = table.without_clinical().to_frame()
    frame.attrs["excluded"] = gathered.roster.lost
    return frame
