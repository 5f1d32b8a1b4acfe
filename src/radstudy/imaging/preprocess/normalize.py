"""Puts the arbitrary intensities of MRI on a common scale."""

from dataclasses import dataclass

import numpy as np

from radstudy.imaging.images.grid import Image
from radstudy.imaging.preprocess.brain import stripped_brain
from radstudy.imaging.preprocess.settings import Normalisation
from radstudy.runtime.arrays import Floats
from radstudy.runtime.errors import RadstudyError


@dataclass(frozen=True)
class IntensityScale:
    """Found on the whole scan, then applied only to the part that is measured."""

    centre: float = 0.0
    spread: float = 1.0

    def apply(self, values: Floats) -> Floats:
        return (values - self.centre) / self.spread


def intensity_scale(image: Image, method: Normalisation) -> IntensityScale:
    if method == "none":
        return IntensityScale()
    brain = image.voxels[stripped_brain(image)].astype(np.float64)
    if not len(brain) or brain.min() == brain.max():
        raise RadstudyError("it has a single intensity, so it cannot be z-scored. Is it a mask?")
    return IntensityScale(float(brain.mean()), float(brain.std()))
