"""NIfTI, through nibabel: ITK reads a truncated file without a word, and turns NaN into 0."""

from pathlib import Path
from typing import Any

import numpy as np

from radstudy.imaging.images.grid import Grid, Image
from radstudy.runtime.errors import RadstudyError
from radstudy.runtime.files import read_bytes

_RAS_TO_LPS = np.diag([-1.0, -1.0, 1.0, 1.0])
_MILLIMETRES = {"meter": 1000.0, "micron": 0.001}
_NIFTI2_HEADER_SIZE = 540


def read_nifti(path: Path) -> Image:
    import deflate
    import nibabel
    from nibabel.spatialimages import HeaderDataError
    from nibabel.wrapstruct import WrapStructError

    content = read_bytes(path)
    try:
        if path.suffix.lower() == ".gz":
            content = deflate.gzip_decompress(content)
        size = content[:4]
        second = _NIFTI2_HEADER_SIZE in (int.from_bytes(size), int.from_bytes(size, "little"))
        return from_nibabel(
            (nibabel.Nifti2Image if second else nibabel.Nifti1Image).from_bytes(content)
        )
    except (
        deflate.DeflateError,
        HeaderDataError,
        WrapStructError,
        OSError,
        ValueError,
    ) as error:
        raise RadstudyError("it is cut short, damaged or not NIfTI. Copy it again.") from error


def from_nibabel(image: Any) -> Image:
    voxels = np.asanyarray(image.dataobj)
    if any(size != 1 for size in voxels.shape[3:]):
        raise RadstudyError(f"it holds several volumes (shape {voxels.shape}). Give one 3D volume.")
    voxels = voxels.reshape((*voxels.shape, 1, 1)[:3], order="F").T
    affine = _RAS_TO_LPS @ image.affine[:, [2, 1, 0, 3]]
    if hasattr(image.header, "get_xyzt_units"):
        affine[:3] *= _MILLIMETRES.get(image.header.get_xyzt_units()[0], 1.0)
    native = voxels.astype(voxels.dtype.newbyteorder("="), copy=False)
    return Image(native, Grid(native.shape, affine))
