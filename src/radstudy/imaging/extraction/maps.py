"""From one prepared image and its region to voxel maps on the image's own grid."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from radstudy.imaging.extraction.case import too_small
from radstudy.imaging.extraction.derived import Derivation
from radstudy.imaging.extraction.frames import Frame, frames_for
from radstudy.imaging.extraction.sequence import levelled
from radstudy.imaging.extraction.settings import ImageRecipe
from radstudy.imaging.features.discretise import Binning, grey_levels, require_enough_levels
from radstudy.imaging.features.filters.base import Canvas
from radstudy.imaging.features.maps import KernelSettings, feature_maps, mapped_blocks, require_room
from radstudy.imaging.features.perturbation import Copies
from radstudy.imaging.features.plan import names_in, plan_of
from radstudy.imaging.features.region import Region
from radstudy.imaging.features.settings import FeatureSettings
from radstudy.imaging.images.grid import Grid, Image, mapped
from radstudy.imaging.images.masks import require_inside
from radstudy.imaging.images.read import naming
from radstudy.imaging.images.resample import coincide, filled, resample_mask
from radstudy.imaging.preprocess.prepare import PreparedCase
from radstudy.runtime.arrays import Array, Bools, Floats, Ints
from radstudy.runtime.errors import RadstudyError


@dataclass(frozen=True, eq=False)
class RegionMaps:
    """Each map's values at the measured voxels, and where these lie in the scan."""

    scan: Image
    values: dict[str, Floats]
    places: tuple[Ints, ...]  # the indices of the scan's voxels that have a value
    sources: Ints  # for each of those, which measured voxel gives it
    notes: tuple[str, ...]

    def image(self, name: str, outside: float, dtype: type = float) -> Image:
        voxels: Floats = np.full(self.scan.grid.shape, outside, dtype)
        voxels[self.places] = self.values[name][self.sources]
        return Image(voxels, self.scan.grid)


def map_names(settings: FeatureSettings) -> list[str]:
    labels = [plan_of(settings).rules.unfiltered_label] * settings.unfiltered
    labels += [label for chosen in settings.filters for label in chosen.labels()]
    features = names_in(mapped_blocks(settings))
    return ["_".join(filter(None, (label, name))) for label in labels for name in features]


def map_case(case: PreparedCase, recipe: ImageRecipe, kernel: KernelSettings) -> RegionMaps:
    """The case has one sequence and one region."""
    derivation, names = Derivation(case, recipe), map_names(recipe.features)
    ((sequence, scan),), ((name, drawn),) = case.images.items(), derivation.regions.items()
    plan, notes = derivation.plan, [*case.notes, *derivation.notes]
    require_inside(drawn, scan.grid, sequence)
    grid = derivation.grid_of(sequence)
    if not coincide(next(iter(case.regions.values())).grid, grid):
        notes.append("the mask is on another grid than the image, and was resampled")
    (frame,) = frames_for(grid, {name: drawn}, recipe.preprocess, plan, Copies(), kernel.reach)
    mask = frame.masks[name]
    region = Region.of(mask, frame.grid.spacing)
    if fault := "empty once resampled" if region is None else too_small(region, plan):
        raise RadstudyError(f"the region is {fault}, so it has no maps")
    require_room(len(names), int(np.count_nonzero(mask)))

    voxels = derivation.scans[sequence].on(frame.grid)
    kept = mask.copy()
    kept[mask] = recipe.preprocess.resegmented(voxels[mask].astype(float))
    if unknown := np.count_nonzero(~np.isfinite(voxels[mask])):
        notes.append(f"{unknown:,} voxels of the region are NaN or infinite, and were left out")
    places, sources = _carried(drawn, scan.grid, frame.grid, mask, kept)
    if not len(sources):
        raise RadstudyError(
            "no voxel of the region is left to map. Are they all NaN, or re-segmented away?"
        )
    with np.errstate(divide="ignore", invalid="ignore"):
        values = dict(zip(names, _maps(voxels, kept, frame, recipe, kernel), strict=True))
    if gaps := sum(bool(np.isnan(one).any()) for one in values.values()):
        notes.append(f"some kernels are too small or uniform to define {gaps} of the features")
    if not coincide(frame.grid, scan.grid):
        notes.append("each voxel of the image has the value of the nearest resampled voxel")
    return RegionMaps(scan, values, places, sources, tuple(notes))


def _maps(
    voxels: Array, kept: Bools, frame: Frame, recipe: ImageRecipe, kernel: KernelSettings
) -> Iterator[Floats]:
    """In the order of `map_names`."""
    settings, spacing = recipe.features, frame.grid.spacing
    box = kernel.box_round(kept)
    region, unknown = kept[box], ~np.isfinite(voxels[box])
    size = float(np.abs(voxels[kept].astype(float)).max())

    def of(response: Array, binning: Binning) -> Mapping[str, Floats]:
        image = np.where(unknown, np.nan, response.astype(float))
        image[region] = levelled(image[region], size)
        return feature_maps(
            image, region, spacing, settings, kernel, slice_axis=frame.slice_axis, binning=binning
        )

    if settings.unfiltered:
        limits, single = recipe.preprocess.intensity_limits, voxels.dtype == np.float32
        binning = Binning(settings.bin_count, settings.bin_width, limits, single)
        values = levelled(voxels[kept].astype(float), size)
        if binning.width and (low := values.min()) < (high := values.max()):
            levels, _ = grey_levels(values, plan_of(settings).rules.edges(low, high, binning))
            require_enough_levels(int(np.ptp(levels)) + 1, binning.width, low, high)
        yield from of(voxels[box], binning).values()
    for chosen in settings.filters:
        canvas = Canvas(filled(voxels)[0], spacing, box, frame.slice_axis)
        bins = chosen if chosen.bins or chosen.bin_width else settings
        for label, response in zip(chosen.labels(), chosen.responses(canvas), strict=True):
            single = response.dtype == np.float32
            with naming(label):
                found = of(response, Binning(bins.bin_count, bins.bin_width, (None, None), single))
            yield from found.values()


def _carried(
    drawn: Image, scan: Grid, frame: Grid, mask: Bools, kept: Bools
) -> tuple[tuple[Ints, ...], Ints]:
    """The region's voxels in the scan, each with the number of the nearest voxel of `kept`.

    One whose nearest voxel of `mask` was not kept has no value.
    """
    box = scan.box_around(drawn.grid, 1)
    if coincide(scan, frame):
        places = np.rint(mapped(frame.index_map_to(scan), np.argwhere(kept))).astype(int)
        within = ((places >= 0) & (places < scan.shape)).all(axis=1)
        return tuple(places[within].T), np.flatnonzero(within)
    from scipy.spatial import KDTree

    places = np.argwhere(resample_mask(drawn, scan.crop(box))) + [part.start for part in box]
    tree = KDTree(mapped(frame.affine, np.argwhere(mask)))
    nearest, is_kept = tree.query(mapped(scan.affine, places))[1], kept[mask]
    has_value = is_kept[nearest]
    return tuple(places[has_value].T), (is_kept.cumsum() - 1)[nearest[has_value]]
