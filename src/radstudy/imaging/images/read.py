"""Turns whatever a user gives as an image into an `Image`, once, at the edge."""

import re
from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from radstudy.imaging.images.grid import Grid, Image
from radstudy.imaging.images.itk import from_itk, read_with_itk
from radstudy.imaging.images.nifti import from_nibabel, read_nifti
from radstudy.runtime.cache import digest
from radstudy.runtime.errors import RadstudyError, listing
from radstudy.runtime.files import read_bytes

_READERS = {
    ".nii": read_nifti,
    ".nii.gz": read_nifti,
    ".nrrd": read_with_itk,
    ".nhdr": read_with_itk,
    ".mha": read_with_itk,
    ".mhd": read_with_itk,
}


def read_image(path: Path) -> Image:
    """Read a scan or a mask from a file."""
    if not path.exists():
        raise RadstudyError(f"{path} does not exist")
    for ending, reader in _READERS.items():
        if path.name.lower().endswith(ending):
            try:
                return reader(path)
            except RadstudyError as error:
                raise RadstudyError(f"{path.name}: {error}") from error
    raise RadstudyError(f"{path.name} is not in a known image format ({listing(_READERS)})")


def content_digest(path: Path) -> str:
    """A hash that changes whenever the image does."""
    if re.search(r"\.(nhdr|mhd)$", path.name, re.IGNORECASE):  # the voxels lie in other files
        image = read_image(path)
        return digest(read_bytes(path), image.voxels.tobytes())
    return digest(read_bytes(path))


def as_image(source: Any, spacing: float | Sequence[float] | None = None) -> Image:
    """A path, a SimpleITK or nibabel image, or an array with its `spacing`."""
    if isinstance(source, Image):
        return source
    if isinstance(source, str | PathLike):
        return read_image(Path(source))
    if hasattr(source, "GetDirection"):
        return from_itk(source)
    if hasattr(source, "dataobj"):
        return from_nibabel(source)
    if not isinstance(source, np.ndarray) or source.ndim != 3:
        raise RadstudyError("an image must be a path, a SimpleITK or nibabel image, or a 3D array")
    if spacing is None or np.size(spacing) not in (1, 3) or np.min(spacing) <= 0:
        raise RadstudyError("an array needs spacing=, its voxel size in mm along each of its axes")
    return Image(source, Grid.upright(source.shape, spacing))
