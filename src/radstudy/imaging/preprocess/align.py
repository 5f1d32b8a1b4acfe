"""Brings a case's scans into one space, and finds which of them a mask follows."""

from collections.abc import Mapping

import numpy as np

from radstudy.imaging.images.grid import Grid, Image
from radstudy.imaging.images.resample import coincide
from radstudy.imaging.preprocess.agreement import EdgeAgreement, tissue_moments
from radstudy.imaging.preprocess.brain import carried
from radstudy.imaging.preprocess.checks import StepCheck, edges_on, two_views
from radstudy.imaging.preprocess.register import (
    CHANCE_AGREEMENT,
    SOUND_AGREEMENT,
    Registration,
    displacement,
    moved,
    register,
)
from radstudy.imaging.preprocess.sequences import is_contrast_t1
from radstudy.imaging.preprocess.stripped import is_stripped
from radstudy.runtime.arrays import Floats
from radstudy.runtime.errors import RadstudyError, listing

SOUND_IN_ATLAS = 0.12  # one brain is less like an atlas than like itself in another contrast
_SAME_PLACE = 0.5  # mm


def register_to_atlas(atlas: Image, scan: Image, brain: Image | None) -> Registration:
    """Brain is laid on brain where the atlas is stripped and the scan's brain is known."""
    if brain is not None and is_stripped(atlas):
        scan = Image(np.where(carried(brain, scan.grid), scan.voxels, 0), scan.grid)
    return register(atlas, scan, SOUND_IN_ATLAS)


def already_in_atlas(atlas: Image, scan: Image) -> Registration | None:
    """No motion, for a scan that other software has laid on this atlas's voxels."""
    if not coincide(atlas.grid, scan.grid):
        return None
    agreement = EdgeAgreement(atlas).of(scan)
    return Registration(np.eye(4), agreement) if agreement > SOUND_IN_ATLAS else None


def judged(
    found: Registration,
    fixed: Image,
    moving: Image,
    names: tuple[str, str],
    sound: float = SOUND_AGREEMENT,
) -> StepCheck:
    """The check of a registration. One that is no better than chance is refused."""
    target, sequence = names
    if found.agreement < CHANCE_AGREEMENT:
        raise RadstudyError(
            f"its registration to {target} failed: their edges agree no better than by chance. "
            "Does it show the same head, and has its header the right orientation?"
        )
    views = two_views(fixed.grid, tissue_moments(fixed)[0] + (10, 0, 10))  # through a ventricle
    picture = edges_on(moved(moving, found.motion), fixed, views)
    step, doubtful = f"registration to {target}", found.agreement < sound
    return StepCheck(step, sequence, "edge agreement", found.agreement, doubtful, picture)


def sharing_voxels(mask: Grid, scans: Mapping[str, Image], preferred: str) -> list[str]:
    """The sequences on whose voxels a mask lies, or else all, with the preferred one first."""
    sharing = [name for name, scan in scans.items() if coincide(mask, scan.grid)] or list(scans)
    return sorted(sharing, key=lambda name: name != preferred)


def drawn_on_which(
    mask: Grid, scans: Mapping[str, Image], motions: Mapping[str, Floats], reference: str
) -> tuple[str, tuple[str, ...]]:
    """The sequence that a mask follows where the study does not say, and any note on that."""
    first, *others = sharing_voxels(mask, scans, reference)
    back = np.linalg.inv(motions[first])
    rivals = [name for name in others if displacement(back @ motions[name], mask) > _SAME_PLACE]
    if not rivals:
        return first, ()
    # Tumours are mostly drawn on the contrast-enhanced scan, so that one is never overruled.
    if first != reference or any(map(is_contrast_t1, rivals)):
        raise RadstudyError(
            f"the mask could be drawn on any of {listing([first, *rivals])}, and the head moved "
            "between them. Say which with mask.drawn_on."
        )
    return first, (f"the mask was taken as drawn on {first}, since mask.drawn_on is not set",)
