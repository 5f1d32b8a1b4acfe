"""From one case's images and mask to its features."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from radstudy.cohort.table import Column
from radstudy.imaging.extraction.settings import ImageRecipe
from radstudy.imaging.features import measure
from radstudy.imaging.features.region import Region
from radstudy.imaging.features.spatial import PEAK_RADIUS
from radstudy.imaging.images.grid import Grid, Image
from radstudy.imaging.images.masks import require_inside
from radstudy.imaging.images.resample import coincide, resample, resample_mask
from radstudy.imaging.preprocess.prepare import PreparedCase, position_names
from radstudy.runtime.arrays import Floats
from radstudy.runtime.errors import RadstudyError
from radstudy.runtime.plain import Plain


def feature_columns(recipe: ImageRecipe) -> tuple[Column, ...]:
    """The columns of a study's table, in the order of `measure_case`."""
    geometry = [
        Column(f"{region}_{name}", "image", region=region, feature=name)
        for region in recipe.region_names
        for name in (*measure.geometry_names(recipe.features), *position_names(recipe.preprocess))
    ]
    intensity = [
        Column(f"{sequence}_{region}_{name}", "image", sequence, region, feature=name)
        for sequence in recipe.sequences
        for region in recipe.region_names
        for name in measure.intensity_names(recipe.features)
    ]
    return (*geometry, *intensity)


@dataclass(frozen=True, eq=False)
class _Frame:
    """The regions on the small grid where they are measured. An empty one is None."""

    source: Grid
    grid: Grid
    regions: dict[str, Region | None]


@dataclass(frozen=True, eq=False)
class Measurement(Plain, kind="measurement"):
    values: Floats  # of `feature_columns`
    notes: tuple[str, ...]  # on whatever is missing or was changed
    perturbed: Floats | None = None  # (perturbation, column)


def measure_case(case: PreparedCase, recipe: ImageRecipe) -> Measurement:
    regions = case.regions
    frames: list[_Frame] = []
    intensity: list[Floats] = []
    notes = list(case.notes)
    for sequence in recipe.sequences:
        image = case.images[sequence]
        grid = case.common_grid or image.grid
        frame = next((frame for frame in frames if _same_grid(frame.source, grid)), None)
        if frame is None:
            frames.append(frame := _frame(grid, regions, recipe, sequence))
            if not all(coincide(region.grid, grid) for region in regions.values()):
                notes.append(f"the mask is on another grid than {sequence}, and was resampled")
        try:
            intensity += _measure_sequence(case, frame, recipe, sequence, notes)
        except RadstudyError as error:
            raise RadstudyError(f"{sequence}: {error}") from error
    geometry = []
    for name, region in frames[0].regions.items():
        if region is None:
            notes.append(f"{name} is empty, so its features are missing")
            geometry.append(np.full(len(measure.geometry_names(recipe.features)), np.nan))
        else:
            geometry.append(measure.geometry_values(region, recipe.features))
        position = case.positions.get(name, {})
        geometry.append(
            np.array([position.get(key, np.nan) for key in position_names(recipe.preprocess)])
        )
    return Measurement(np.concatenate(geometry + intensity), tuple(notes))


def _same_grid(first: Grid, second: Grid) -> bool:
    return first.shape == second.shape and np.array_equal(first.affine, second.affine)


def _frame(grid: Grid, regions: Mapping[str, Image], recipe: ImageRecipe, sequence: str) -> _Frame:
    for region in regions.values():
        require_inside(region, grid, sequence)
    target = recipe.preprocess.target_grid(grid)
    extent = next(iter(regions.values())).grid
    target = target.crop(target.box_around(extent, PEAK_RADIUS / target.spacing))
    masks = {name: resample_mask(region, target) for name, region in regions.items()}
    if not any(mask.any() for mask in masks.values()):
        raise RadstudyError("the mask is so small that it is empty once resampled")
    placed = {
        name: Region(mask, target.spacing) if mask.any() else None for name, mask in masks.items()
    }
    return _Frame(grid, target, placed)


def _measure_sequence(
    case: PreparedCase, frame: _Frame, recipe: ImageRecipe, sequence: str, notes: list[str]
) -> Iterator[Floats]:
    image, scale = case.images[sequence], case.scales[sequence]
    voxels = scale.apply(resample(image, frame.grid, recipe.preprocess.interpolation))
    for name, region in frame.regions.items():
        if region is None:
            yield np.full(len(measure.intensity_names(recipe.features)), np.nan)
            continue
        values = measure.intensity_values(voxels, region, recipe.features)
        if unknown := np.count_nonzero(~np.isfinite(voxels[region.box][region.mask])):
            notes.append(
                f"{unknown:,} voxels of {name} are NaN or infinite in {sequence}, and were left out"
            )
        if undefined := np.count_nonzero(np.isnan(values)):
            notes.append(
                f"{name} is too small or uniform in {sequence} to define {undefined} features"
            )
        yield values
