"""NRRD and MetaImage, through SimpleITK."""

from pathlib import Path
from typing import Any

import numpy as np

from radstudy.imaging.images.grid import Grid, Image
from radstudy.runtime.errors import RadstudyError


def read_with_itk(path: Path) -> Image:
    import SimpleITK

    try:
        image = SimpleITK.ReadImage(path)
    except RuntimeError as error:
        raise RadstudyError(f"it is cut short, damaged or not a {path.suffix} image") from error
    return from_itk(image)


def from_itk(image: Any) -> Image:
    import SimpleITK

    if image.GetNumberOfComponentsPerPixel() > 1 or any(size > 1 for size in image.GetSize()[3:]):
        raise RadstudyError("it holds several volumes or colours. Give one 3D volume.")
    if image.GetDimension() == 2:
        image = SimpleITK.JoinSeries(image)
    elif image.GetDimension() == 4:
        image = image[:, :, :, 0]
    affine = np.eye(4)
    affine[:3, :3] = (np.reshape(image.GetDirection(), (3, 3)) * image.GetSpacing())[:, ::-1]
    affine[:3, 3] = image.GetOrigin()
    voxels = SimpleITK.GetArrayFromImage(image)
    return Image(voxels, Grid(voxels.shape, affine))
