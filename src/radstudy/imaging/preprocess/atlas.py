"""The atlas: which one it is, and where a tumour lies in it."""

from pathlib import Path

import numpy as np

from radstudy.imaging.images.grid import Image, mapped
from radstudy.imaging.images.read import read_image
from radstudy.imaging.preprocess.remember import image_digest
from radstudy.imaging.preprocess.settings import PreprocessSettings
from radstudy.imaging.preprocess.stripped import foreground
from radstudy.runtime.arrays import Floats
from radstudy.runtime.errors import RadstudyError

POSITION_NAMES = (
    "position_left",
    "position_posterior",
    "position_superior",
    "position_from_midline",
    "position_share_left",
)


def portable(settings: PreprocessSettings, folder: Path) -> PreprocessSettings:
    """The settings for a locked model: no paths, and the atlas known by its content."""
    if settings.atlas is not None:
        found = image_digest(read_image(folder / settings.atlas))
        settings = settings.model_copy(update={"atlas_digest": found})
    return settings.without_paths()


def require_own_atlas(atlas: Image, settings: PreprocessSettings) -> None:
    if settings.atlas_digest is not None and settings.atlas_digest != image_digest(atlas):
        raise RadstudyError(
            "preprocess.atlas is not the atlas that the model was made with, so positions and "
            "features would differ. Name a copy of that one."
        )


def atlas_centre(atlas: Image) -> Floats:
    """The centroid of the atlas's brain, which lies on its midline."""
    filled = foreground(atlas)
    profiles = [np.count_nonzero(filled, axis=tuple({0, 1, 2} - {axis})) for axis in range(3)]
    index = [np.average(np.arange(len(profile)), weights=profile) for profile in profiles]
    return mapped(atlas.grid.affine, np.array(index))


def position_of(region: Image, centre: Floats) -> dict[str, float]:
    """The centroid in mm from the atlas's centre, and the share of the region left of it."""
    points = mapped(region.grid.affine, np.argwhere(region.voxels)) - centre
    if not len(points):
        return {}
    centroid = points.mean(axis=0)
    values = (*centroid, abs(centroid[0]), np.mean(points[:, 0] > 0))
    return dict(zip(POSITION_NAMES, map(float, values), strict=True))
