"""Keeps costly steps in the cache by the content of their images, whatever is measured later."""

from collections.abc import Callable
from typing import TypeVar

import numpy as np

from radstudy.imaging.images.grid import Image
from radstudy.runtime.cache import Cache, digest
from radstudy.runtime.storable import Storable

Result = TypeVar("Result", bound=Storable)


def remembered(cache: Cache, step: Callable[..., Result], *images: Image | None) -> Result:
    """`step(*images)`, computed once."""

    def key() -> str:
        hashes = ("" if image is None else image_digest(image) for image in images)
        return digest(step.__qualname__, *hashes)

    return cache.fetch(key, lambda: step(*images))


def image_digest(image: Image) -> str:
    """A hash of values and geometry, whichever file format or number type held them.

    Locked models store it for their atlas, so its definition must not change.
    """
    micrometres = np.rint(image.grid.affine * 1000)
    geometry = np.array([*image.grid.shape, *micrometres.flat], "<i8")
    return digest(geometry.tobytes(), image.voxels.astype("<f4", copy=False).tobytes())
