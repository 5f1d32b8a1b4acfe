"""`radstudy maps`: each feature at every voxel of a region."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from pydantic import Field

from radstudy.imaging.extraction.maps import RegionMaps, map_case, map_names
from radstudy.imaging.extraction.params import read_params
from radstudy.imaging.features.maps import KernelSettings
from radstudy.imaging.images.nifti import write_nifti
from radstudy.runtime.arrays import Floats
from radstudy.runtime.errors import RadstudyError
from radstudy.runtime.files import AnyPath
from radstudy.runtime.guard import output_folder
from radstudy.study.commands.extract import prepare_image

PICTURE = "maps.png"


class Maps(Mapping[str, Floats]):
    """Only the region's values are kept. A whole array is made each time that one is asked for."""

    def __init__(self, found: RegionMaps, outside: float, source: Any) -> None:
        self._found, self._outside = found, outside
        self._axes_as_in_file = hasattr(source, "dataobj")  # as nibabel has them
        self._is_flat = isinstance(source, np.ndarray) and source.ndim == 2
        self.notes = found.notes

    def __getitem__(self, name: str) -> Floats:
        voxels = self._found.image(name, self._outside).voxels
        return voxels.T if self._axes_as_in_file else voxels[0] if self._is_flat else voxels

    def __contains__(self, name: object) -> bool:
        return name in self._found.values

    def __iter__(self) -> Iterator[str]:
        return iter(self._found.values)

    def __len__(self) -> int:
        return len(self._found.values)

    def __repr__(self) -> str:
        return (
            f"<{len(self):,} maps of {len(self._found.sources):,} voxels: {next(iter(self))}, ...>"
        )


class _MapSettings(KernelSettings):
    outside: float = Field(default=np.nan, allow_inf_nan=True)


def maps(image: Any, mask: Any, *, output: AnyPath | None = None, **settings: Any) -> Maps:
    """Measure each feature at every voxel of a region, from the small box, or kernel, round it.

    Parameters
    ----------
    image, mask
        As `extract` takes them for one image.
    output
        A folder for a NIfTI file of each map, and a picture.
    **settings
        Those of `extract`, and three more. The kernel reaches `kernel_radius=1` voxels each way
        and, with `masked_kernel=True`, holds only the region's voxels. Beyond the region a map is
        `outside`, by default NaN.

    Returns
    -------
    Maps
        A mapping from each feature's name to an array of the image's shape. Its axes are those of
        the array or nibabel image that was given; otherwise (slice, row, column), as in SimpleITK.
        `notes` says why any value is missing.

    Examples
    --------
    >>> import numpy as np
    >>> image, mask = np.arange(27.0).reshape(3, 3, 3), np.ones((3, 3, 3), bool)
    >>> float(radstudy.maps(image, mask, spacing=1, include="stat_mean")["stat_mean"][1, 1, 1])
    13.0
    """
    params = settings.get("params")
    own = {} if params is None else read_params(params)["maps"]
    own |= {key: settings.pop(key) for key in _MapSettings.model_fields if key in settings}
    chosen = _MapSettings.parse(own, "settings")
    case, recipe, _ = prepare_image(image, mask, tuple(_MapSettings.model_fields), **settings)
    if recipe.features.perturbations is not None:
        raise RadstudyError("perturbations have no maps. Leave them out.")
    if output is None:
        return Maps(map_case(case, recipe, chosen), chosen.outside, image)
    from radstudy.report.maps import draw_maps

    files = {name: f"{name}.nii.gz" for name in map_names(recipe.features)}
    writes, reads = [PICTURE, *files.values()], [image, mask, params]
    with output_folder("maps", output, writes, reads=reads) as staged:
        found = map_case(case, recipe, chosen)
        for name, file in files.items():
            write_nifti(found.image(name, chosen.outside, np.float32), staged / file)
        draw_maps(found, staged / PICTURE)
    return Maps(found, chosen.outside, image)
