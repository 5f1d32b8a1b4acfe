"""NRRD and MetaImage, through SimpleITK."""

import re
from math import prod
from pathlib import Path
from typing import Any

import numpy as np

from radstudy.imaging.images.grid import Grid
from radstudy.imaging.images.stored import DAMAGED, StoredImage, no_voxel_size, require_real
from radstudy.runtime.arrays import Array
from radstudy.runtime.cache import digest
from radstudy.runtime.errors import RadstudyError, listing
from radstudy.runtime.files import read_bytes

_LONGEST_HEADER = 1 << 20
_MILLIMETRES = {  # in each unit, by its symbols and names
    r"mm|millimet(er|re)s?": 1.0,
    r"cm|centimet(er|re)s?": 10.0,
    r"m|met(er|re)s?": 1000.0,
    r"[uµμ]m|microns?|micromet(er|re)s?": 0.001,
}


class ItkImage(StoredImage):
    """A SimpleITK image, or a reader that has read a header: both describe themselves alike.

    `unit` is that of its lengths, in mm.
    """

    def __init__(self, source: Any, components: int, unit: float = 1.0) -> None:
        import SimpleITK

        self._source = source
        sizes, dimension = source.GetSize(), source.GetDimension()
        spatial = min(dimension, 3)
        steps = np.reshape(source.GetDirection(), (dimension, dimension)) * source.GetSpacing()
        affine = np.eye(4)
        affine[:spatial, :spatial] = steps[:spatial, :spatial]
        affine[:spatial, 3] = source.GetOrigin()[:spatial]
        affine[:spatial] *= unit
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
        super().__init__(reader, reader.GetNumberOfComponents(), _unit_of(path))
        self.fields = {key: reader.GetMetaData(key) for key in reader.GetMetaDataKeys()}

    def digest(self) -> str:
        detached = self._path.suffix.lower() in (".nhdr", ".mhd")  # the voxels lie in other files
        return digest(read_bytes(self._path), super().digest() if detached else "")

    def _load(self) -> Array:
        try:
            return self._volumes_of(self._source.Execute())
        except RuntimeError as error:
            raise RadstudyError(DAMAGED) from error


def _unit_of(path: Path) -> float:
    """The unit of length in a file's header, in mm. ITK ignores it."""
    with path.open("rb") as file:
        start = file.read(_LONGEST_HEADER)
    header = re.split(rb"\n\r?\n|\nElementDataFile", start)[0].decode(errors="replace")
    lines = re.findall(r"(?m)^([A-Za-z ]+?) *(?::(?!=)|=) *(.*?)\s*$", header)
    fields = {key.replace(" ", "").lower(): value for key, value in lines}
    if header.startswith("NRRD"):
        sizes = fields.get("spacedirections") or fields.get("spacings", "")
        units = re.findall(r'"(.*?)"', fields.get("spaceunits") or fields.get("units", ""))
    else:
        sizes = fields.get("elementspacing") or fields.get("elementsize", "")
        units = fields.get("distanceunits", "").split()
    axes = re.findall(r"\(.*?\)|\S+", sizes.lower())
    spatial = [n for n, size in enumerate(axes) if "nan" not in size and size != "none"][:3]
    if len(spatial) < min(3, int(fields.get("dimension") or fields.get("ndims") or 3)):
        raise no_voxel_size("it states no spacing")
    if "spaceunits" not in fields and len(units) == len(axes):  # one for each axis of the array
        units = [units[n] for n in spatial]
    stated = {unit.strip().lower() for unit in units[:3]} - {"", "?", "???"}
    known = {
        next((mm for name, mm in _MILLIMETRES.items() if re.fullmatch(name, unit)), 0.0)
        for unit in stated
    }
    if len(known) > 1 or 0 in known:
        raise RadstudyError(
            f"its lengths are in {listing(sorted(stated))}, and not all in one of mm, cm, m and "
            "um. Save it again in mm."
        )
    return known.pop() if known else 1.0
