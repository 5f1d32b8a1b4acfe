"""Hands scans to SimpleITK, small and on one thread."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from radstudy.imaging.images.grid import Image


def to_itk(image: Image) -> Any:
    """The image in single precision, with 0 where it is not finite."""
    import SimpleITK

    voxels = image.voxels.astype(np.float32)
    if image.voxels.dtype.kind == "f":
        voxels[~np.isfinite(voxels)] = 0
    converted = SimpleITK.GetImageFromArray(voxels)
    spacing = image.grid.spacing
    converted.SetSpacing(spacing[::-1].tolist())
    converted.SetDirection((image.grid.affine[:3, :3] / spacing)[:, ::-1].ravel().tolist())
    converted.SetOrigin(image.grid.affine[:3, 3].tolist())
    return converted


def shrunk(image: Any, millimetres: float) -> Any:
    """Block means of about this size, keeping at least a few voxels along each axis."""
    import SimpleITK

    factors = [
        max(1, min(round(millimetres / spacing), size // 8))
        for spacing, size in zip(image.GetSpacing(), image.GetSize(), strict=True)
    ]
    return SimpleITK.BinShrink(image, factors) if max(factors) > 1 else image


@contextmanager
def one_thread() -> Iterator[None]:
    """ITK's sums depend on how they are shared among threads, so results would not repeat."""
    import SimpleITK

    before = SimpleITK.ProcessObject.GetGlobalDefaultNumberOfThreads()
    SimpleITK.ProcessObject.SetGlobalDefaultNumberOfThreads(1)
    try:
        yield
    finally:
        SimpleITK.ProcessObject.SetGlobalDefaultNumberOfThreads(before)
