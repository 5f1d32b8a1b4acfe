"""NRRD and MetaImage, through SimpleITK."""

from math import prod
from pathlib import Path
from typing import Any

import numpy as np

from radstudy.imaging.images.grid import Grid
from radstudy.imaging.images.stored import DAMAGED, StoredImage, require_real
from radstudy.runtime.arrays import Array
from radstudy.runtime.cache import digest
from radstudy.runtime.errors import RadstudyError
from radstudy.runtime.files import read_bytes


class ItkImage(StoredImage):
    """A SimpleITK image, or a reader that has read a header: both describe themselves alike."""

    def __init__(self, source: Any, components: int) -> None:
        import SimpleITK

        self._source = source
        sizes, dimension = source.GetSize(), source.GetDimension()
        spatial = min(dimension, 3)
        steps = np.reshape(source.GetDirection(), (dimension, dimension)) * source.GetSpacing()
        affine = np.eye(4)
        affine[:spatial, :spatial] = steps[:spatial, :spatial]
        affine[:spatial, 3] = source.GetOrigin()[:spatial]
        grid = Grid(tuple((*sizes, 1)[2::-1]), affine[:, [2, 1, 0, 3]])
        voxel_bytes = SimpleITK.Image([1, 1], source.GetPixelIDValue()).GetSizeOfPixelComponent()
        super().__init__(grid, components * prod(sizes[3:]), voxel_bytes)
        self._components = components

    def _load(self) -> Array:
        return self._volumes_of(self._source)

    def _volumes_of(self, image: Any) -> Array:
        import SimpleITK

        voxels: Array = SimpleITK.GetArrayFromImage(image)
        require_real(voxels.dtype)
        if self._components > 1:
            voxels = np.moveaxis(voxels, -1, 0)
        return voxels.reshape(self.volume_count, *self.grid.shape)


class ItkFile(ItkImage):
    def __init__(self, path: Path) -> None:
        import SimpleITK

        self._path = path
        reader = SimpleITK.ImageFileReader()
        reader.SetFileName(str(path))
        try:
            reader.ReadImageInformation()
        except RuntimeError as error:
            raise RadstudyError(f"it is damaged, or not a {path.suffix} image") from error
        super().__init__(reader, reader.GetNumberOfComponents())
        self.fields = {key: reader.GetMetaData(key) for key in reader.GetMetaDataKeys()}

    def digest(self) -> str:
        detached = self._path.suffix.lower() in (".nhdr", ".mhd")  # the voxels lie in other files
        return digest(read_bytes(self._path), super().digest() if detached else "")

    def _load(self) -> Array:
        try:
            return self._volumes_of(self._source.Execute())
        except RuntimeError as error:
            raise RadstudyError(DAMAGED) from error
