"""Readies a case's scans for measuring, without interpolating them."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from radstudy.imaging.images.grid import Grid, Image
from radstudy.imaging.images.masks import require_inside
from radstudy.imaging.images.read import naming
from radstudy.imaging.images.resample import resample, respaced
from radstudy.imaging.images.space import Place, Space, as_drawn
from radstudy.imaging.preprocess import align
from radstudy.imaging.preprocess.agreement import tissue_moments
from radstudy.imaging.preprocess.atlas import (
    POSITION_NAMES,
    atlas_centre,
    position_of,
    require_own_atlas,
)
from radstudy.imaging.preprocess.bias import BiasField, fit_bias, fit_bias_roughly
from radstudy.imaging.preprocess.brain import brain_voxels, carried, extract_brain, given_brain
from radstudy.imaging.preprocess.checks import StepCheck as StepCheck
from radstudy.imaging.preprocess.checks import field_beside, outlines_on, two_views
from radstudy.imaging.preprocess.normalize import (
    IntensityScale,
    intensity_scale,
    limited,
    whole_image_scale,
)
from radstudy.imaging.preprocess.register import already_registered, moved, register
from radstudy.imaging.preprocess.remember import remembered
from radstudy.imaging.preprocess.sequences import is_quantitative, most_like_t1
from radstudy.imaging.preprocess.settings import PreprocessSettings
from radstudy.imaging.preprocess.slices import plane, thickest_point
from radstudy.imaging.preprocess.stripped import cut_axes
from radstudy.runtime.arrays import Bools, Floats
from radstudy.runtime.cache import Cache
from radstudy.runtime.errors import RadstudyError

_BRAIN_ML = (800.0, 2100.0)
_MOST_BIAS = 0.3  # SD of the field's logarithm
_MOST_STRIPPED_AWAY = 0.05  # of the lesions


@dataclass(frozen=True, eq=False)
class PreparedCase:
    """A rigid motion changes only an image's grid, so each is interpolated once, when measured."""

    images: Mapping[str, Image]
    regions: Mapping[str, Image]
    scales: Mapping[str, IntensityScale]
    common_grid: Grid | None = None  # without it, each sequence is measured on its own grid
    atlas_centre: Floats | None = None
    checks: tuple[StepCheck, ...] = ()
    notes: tuple[str, ...] = ()
    brain: Image | None = None  # if it was given or extracted; it includes the lesions
    motions: Mapping[str, Floats] = field(default_factory=dict)  # from each sequence's own space
    bias_fields: Mapping[str, BiasField] = field(default_factory=dict)
    as_read: Mapping[str, Image] = field(default_factory=dict)  # moved, but with no value changed
    lesions: Image | None = None
    lacking: tuple[str, ...] = ()  # the regions that need an optional part which the case lacks

    def position(self, region: Image) -> Mapping[str, float]:
        """The values of `position_names`, unless the region is empty."""
        return {} if self.atlas_centre is None else position_of(region, self.atlas_centre)

    def outlined_anew(
        self,
        images: Mapping[str, Image],
        regions: Mapping[str, Image],
        lesions: Image,
        settings: PreprocessSettings,
        drawn_on: str | None,
    ) -> "PreparedCase":
        """The same scans with another mask. `images` and the rest are as `prepare` takes them."""
        notes: tuple[str, ...] = ()
        if self.motions and drawn_on is None:
            reference = settings.register or most_like_t1(images)
            drawn_on, notes = align.drawn_on_which(lesions.grid, images, self.motions, reference)
        if drawn_on is not None and drawn_on in self.motions:
            motion = self.motions[drawn_on]
            regions = {name: moved(region, motion) for name, region in regions.items()}
            lesions = moved(lesions, motion)
        return replace(self, regions=regions, lesions=lesions, notes=notes, checks=())


def prepare(
    images: Mapping[str, Image],
    regions: Mapping[str, Image],
    support: Mapping[str, Image],
    settings: PreprocessSettings,
    drawn_on: str | None = None,
    lesions: Image | None = None,
    cache: Cache | None = None,
) -> PreparedCase:
    """`support` holds the images of `settings.support_files`.

    `lesions` is all that the mask shows, measured or not; by default, the regions together.
    """
    settings.require_sequences(images, drawn_on)
    if absent := [key for key in settings.support_files() if key not in support]:
        raise RadstudyError(f"preprocess.{absent[0]} can only be used in a study file")
    if lesions is None:
        together = np.logical_or.reduce([region.voxels for region in regions.values()])
        lesions = Image(together, next(iter(regions.values())).grid)
    case = _Case(images, regions, lesions, settings, cache or Cache())
    case.find_brain(support.get("brain_mask"))
    if settings.register is not None or settings.has_atlas:
        case.align(support["atlas"] if settings.has_atlas else None, drawn_on)
    case.join_lesions_to_brain()
    scales, as_read = {}, dict(case.images)
    for sequence in images:
        with naming(sequence):
            if settings.bias_correction is True and not is_quantitative(sequence):
                case.correct_bias(sequence)
            scales[sequence] = case.normalise(sequence)
    doubts = [check.summary for check in case.checks if check.doubtful]
    return PreparedCase(
        case.images,
        case.regions,
        scales,
        case.common_grid,
        atlas_centre(support["atlas"]) if settings.has_atlas else None,
        tuple(case.checks),
        (*doubts, *case.notes),
        case.brain,
        case.motions,
        case.bias_fields,
        as_read,
        case.lesions,
    )


def position_names(settings: PreprocessSettings) -> tuple[str, ...]:
    """The features that `PreparedCase.position` gives for each region."""
    return POSITION_NAMES if settings.has_atlas else ()


class _Case:
    """A case on its way through the steps, each of which leaves a check."""

    def __init__(
        self,
        images: Mapping[str, Image],
        regions: Mapping[str, Image],
        lesions: Image,
        settings: PreprocessSettings,
        cache: Cache,
    ) -> None:
        self.images, self.regions, self.lesions = dict(images), dict(regions), lesions
        self.settings, self.cache = settings, cache
        self.reference = settings.register or most_like_t1(images)
        self.brain: Image | None = None
        self.brain_sequence = self.reference
        self.common_grid: Grid | None = None
        self.motions: dict[str, Floats] = {}
        self.bias_fields: dict[str, BiasField] = {}
        self.checks: list[StepCheck] = []
        self.notes: list[str] = []

    def find_brain(self, given: Image | None) -> None:
        if given is not None:
            scans = {name: Place.of(scan) for name, scan in self.images.items()}
            given = Image(given.voxels, as_drawn(Place.of(given), Space(scans, is_shared=True)))
            sequence = align.sharing_voxels(given.grid, self.images, self.reference)[0]
            self.brain = given_brain(given, self.images[sequence], sequence)
            self.brain_sequence = sequence
        elif self.settings.brain_mask == "deepbet":
            self.brain_sequence = most_like_t1([self.reference, *self.images])
            scan = self.images[self.brain_sequence]
            with naming(self.brain_sequence):
                self.brain = remembered(self.cache, extract_brain, scan).on(scan.grid)

    def align(self, atlas: Image | None, drawn_on: str | None) -> None:
        """Compose each scan's motion, and move it with the masks that were made on it."""
        if atlas is not None:
            require_own_atlas(atlas, self.settings)
        for sequence in self.images:
            with naming(sequence):
                self.motions[sequence] = self._to_reference(sequence)
        if drawn_on is None:
            drawn_on, notes = align.drawn_on_which(
                self.lesions.grid, self.images, self.motions, self.reference
            )
            self.notes += notes
        self.common_grid = (atlas or self.images[self.reference]).grid
        if atlas is not None:
            with naming(self.reference):
                onward = self._to_atlas(atlas, holds_the_mask=drawn_on == "atlas")
            self.motions = {name: onward @ motion for name, motion in self.motions.items()}
        self.images = {name: moved(scan, self.motions[name]) for name, scan in self.images.items()}
        if self.brain is not None:
            self.brain = moved(self.brain, self.motions[self.brain_sequence])
        if drawn_on != "atlas":
            motion = self.motions[drawn_on]
            self.lesions = moved(self.lesions, motion)
            self.regions = {name: moved(region, motion) for name, region in self.regions.items()}
        for sequence, scan in self.images.items():
            for region in self.regions.values():
                require_inside(region, scan.grid, f"the registered {sequence}")

    def _to_reference(self, sequence: str) -> Floats:
        if sequence == self.reference:
            return np.eye(4)
        fixed, moving = self.images[self.reference], self.images[sequence]
        found = already_registered(fixed, moving) or remembered(
            self.cache, register, self._levelled(self.reference), self._levelled(sequence)
        )
        self.checks.append(align.judged(found, fixed, moving, (self.reference, sequence)))
        return found.motion

    def _to_atlas(self, atlas: Image, holds_the_mask: bool) -> Floats:
        scan = self.images[self.reference]
        found = align.already_in_atlas(atlas, scan) if holds_the_mask else None
        if found is None:
            brain = self.brain and moved(self.brain, self.motions[self.brain_sequence])
            levelled = self._levelled(self.reference)
            found = remembered(self.cache, align.register_to_atlas, atlas, levelled, brain)
            if holds_the_mask:
                self.notes.append(
                    "the mask was drawn after another registration to the atlas, which can differ "
                    "from this one by a few mm"
                )
        names = ("the atlas", self.reference)
        self.checks.append(align.judged(found, atlas, scan, names, align.SOUND_IN_ATLAS))
        return found.motion

    def _levelled(self, sequence: str) -> Image:
        """A scan as registration sees it. Brain and lesions have yet to be placed on it."""
        scan = self.images[sequence]
        if not self.settings.bias_correction or is_quantitative(sequence):
            return scan
        if sequence not in self.bias_fields:
            self.bias_fields[sequence] = remembered(self.cache, fit_bias_roughly, scan)
            if self.settings.bias_correction is not True:  # else the final field has the check
                self._check_bias(sequence, tissue_moments(scan)[0])
        return self.bias_fields[sequence].removed_from(scan)

    def join_lesions_to_brain(self) -> None:
        """Brain extraction can cut off a tumour at the surface, which must never be lost."""
        if self.brain is None:
            return
        scan = self.images[self.brain_sequence]
        voxels = carried(self.brain, scan.grid) | carried(self.lesions, scan.grid)
        self.brain = Image(voxels, scan.grid)
        millilitres = _millilitres(voxels, scan.grid)
        views = two_views(scan.grid, thickest_point(self.lesions))
        picture = outlines_on(scan, [self.brain, self.lesions], views)
        doubtful = not _BRAIN_ML[0] < millilitres < _BRAIN_ML[1]
        self.checks.append(
            StepCheck("brain mask", self.brain_sequence, "mL", millilitres, doubtful, picture)
        )

    def correct_bias(self, sequence: str) -> None:
        scan = self.images[sequence]
        found = remembered(self.cache, fit_bias, scan, self.brain, self.lesions)
        self.bias_fields[sequence] = found
        self._check_bias(sequence, thickest_point(self.lesions))
        self.images[sequence] = found.removed_from(scan)

    def _check_bias(self, sequence: str, through: Floats) -> None:
        scan, found = self.images[sequence], self.bias_fields[sequence]
        picture = field_beside(scan, found.on(scan.grid), plane("axial", scan.grid, through))
        percent, doubtful = 100 * found.variation, found.variation > _MOST_BIAS
        self.checks.append(
            StepCheck("bias correction", sequence, "SD of the field, %", percent, doubtful, picture)
        )

    def normalise(self, sequence: str) -> IntensityScale:
        settings, scan = self.settings, self.images[sequence]
        method = settings.normalisation_of(sequence)
        if method == "none":
            return IntensityScale()
        if method == "0-255-whole":
            return self._scale_whole(sequence)
        brain = brain_voxels(scan, self.brain, settings.brain_mask == "whole-image")
        box = scan.grid.box_around(self.lesions.grid, 1)
        lesions = carried(self.lesions, scan.grid.crop(box))
        doubts = []
        if np.count_nonzero(lesions & ~brain[box]) > _MOST_STRIPPED_AWAY * lesions.sum():
            doubts.append(f"part of the tumour lies on the blank background of {sequence}")
        if settings.brain_mask != "whole-image" and cut_axes(scan, brain):
            doubts.append(f"{sequence} is normalised by only a slab of the brain")
        self.notes += doubts
        if method == "zscore" and settings.without_lesions:
            brain[box] &= ~lesions
        scale = intensity_scale(scan, brain, method)
        window = scale.raw(-3, 3) if method == "zscore" else scale.raw(0, 255)
        view = plane("axial", scan.grid, thickest_point(self.lesions))
        picture = outlines_on(scan, [Image(brain, scan.grid)], [view], window)
        used = _millilitres(brain, scan.grid)
        self.checks.append(
            StepCheck("normalisation", sequence, "mL used", used, bool(doubts), picture)
        )
        if method == "zscore" and settings.limit_sd is not None:
            self.images[sequence] = limited(scan, scale, settings.limit_sd)
        return scale

    def _scale_whole(self, sequence: str) -> IntensityScale:
        scan = self.images[sequence]
        grid = self.common_grid or scan.grid
        grid = respaced(grid, self.settings.spacing_for(grid))
        scale = whole_image_scale(resample(scan, grid, self.settings.interpolation))
        view, window = plane("axial", scan.grid, thickest_point(self.lesions)), scale.raw(0, 255)
        picture = outlines_on(scan, [self.lesions], [view], window)
        self.checks.append(
            StepCheck("normalisation", sequence, "highest value", window[1], False, picture)
        )
        return scale


def _millilitres(voxels: Bools, grid: Grid) -> float:
    return float(np.count_nonzero(voxels) * grid.voxel_volume / 1000)
