"""From the files of a cohort to its feature table."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from radstudy.cohort.table import FeatureTable
from radstudy.imaging.extraction.case import Measurement, feature_columns, measure_case
from radstudy.imaging.extraction.overlay import Overlay, overlay_of
from radstudy.imaging.extraction.settings import CaseFiles, ImageRecipe
from radstudy.imaging.images.masks import regions_of
from radstudy.imaging.images.read import content_digest, read_image
from radstudy.imaging.preprocess.prepare import StepCheck, prepare
from radstudy.runtime.cache import Cache, digest
from radstudy.runtime.errors import RadstudyError
from radstudy.runtime.plain import Plain
from radstudy.runtime.workers import Workers


@dataclass(frozen=True, eq=False)
class MeasuredCase(Plain, kind="measured-case"):
    measurement: Measurement
    overlay: Overlay
    checks: tuple[StepCheck, ...]

    @property
    def notes(self) -> tuple[str, ...]:
        return self.measurement.notes


@dataclass(frozen=True, eq=False)
class Extraction:
    """The cases that could be measured, and why the others could not."""

    table: FeatureTable
    cases: dict[str, MeasuredCase]
    problems: dict[str, str]


def missing_files(cases: Sequence[CaseFiles]) -> dict[str, str]:
    """By case, the files that do not exist. This is quick, so it comes before the long work."""
    problems = {}
    for case in cases:
        files = {**case.images, **case.support, "mask": case.mask}
        if absent := [f"{name} file {path}" for name, path in files.items() if not path.exists()]:
            problems[case.id] = f"there is no {', and no '.join(absent)}"
    return problems


def extract_cohort(
    cases: Sequence[CaseFiles], recipe: ImageRecipe, workers: Workers, cache: Cache
) -> Extraction:
    results = workers.map(partial(_attempt, recipe, cache), cases, "Measuring")
    by_id = {case.id: result for case, result in zip(cases, results, strict=True)}
    measured = {case: result for case, result in by_id.items() if not isinstance(result, str)}
    problems = {case: result for case, result in by_id.items() if isinstance(result, str)}
    columns = feature_columns(recipe)
    rows = [case.measurement for case in measured.values()]
    values = np.array([row.values for row in rows]).reshape(-1, len(columns))
    copies = [row.perturbed for row in rows if row.perturbed is not None]
    table = FeatureTable(
        tuple(measured), columns, values, np.stack(copies, axis=1) if copies else None
    )
    return Extraction(table, measured, problems)


def _attempt(recipe: ImageRecipe, cache: Cache, case: CaseFiles) -> MeasuredCase | str:
    """The case measured, or what the user must mend first."""

    def key() -> str:
        paths = [
            *(case.images[sequence] for sequence in recipe.sequences),
            case.mask,
            *case.support.values(),
        ]
        return digest(recipe.model_dump_json(), *map(content_digest, paths))

    try:
        return cache.fetch(key, partial(_measure, case, recipe))
    except RadstudyError as error:
        return str(error)


def _measure(case: CaseFiles, recipe: ImageRecipe) -> MeasuredCase:
    regions = regions_of(read_image(case.mask), recipe.regions)
    images = {sequence: read_image(case.images[sequence]) for sequence in recipe.sequences}
    support = {key: read_image(path) for key, path in case.support.items()}
    prepared = prepare(images, regions, support, recipe.preprocess, recipe.drawn_on)
    measurement = measure_case(prepared, recipe)
    overlay = overlay_of([*prepared.images.values()], [*prepared.regions.values()])
    return MeasuredCase(measurement, overlay, prepared.checks)
