"""A case measured again in another reader's outlines."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from radstudy.imaging.extraction.case import measure_regions
from radstudy.imaging.extraction.derived import Derivation
from radstudy.imaging.extraction.inspection import SECOND_READER, CaseRegions
from radstudy.imaging.images.agreement import agreement
from radstudy.imaging.images.grid import Image
from radstudy.imaging.images.read import naming
from radstudy.runtime.arrays import Floats
from radstudy.runtime.storable import Storable


@dataclass(frozen=True, eq=False)
class SecondReading(Storable, kind="second-reading"):
    values: Floats  # of `feature_columns`
    agreement: dict[str, tuple[float, ...]]  # by region, the `MEASURES` against the first reader
    notes: tuple[str, ...]


def read_again(
    first: Derivation, images: Mapping[str, Image], found: CaseRegions, drawn_on: str | None
) -> SecondReading:
    """`images` are as they were read. They are prepared once, so that only the outlines differ."""
    features = first.recipe.features.model_copy(update={"perturbations": None})
    recipe = first.recipe.model_copy(update={"features": features})
    regions = {name: region.image() for name, region in found.regions.items()}
    with naming(SECOND_READER):
        case = first.case.outlined_anew(
            images, regions, found.lesions.image(), recipe.preprocess, drawn_on
        )
        second = Derivation(replace(case, lacking=found.lacking), recipe)
        measured = measure_regions(second)
    theirs = second.regions
    return SecondReading(
        measured.values,
        {name: agreement(ours, theirs[name]) for name, ours in first.regions.items()},
        measured.notes,
    )
