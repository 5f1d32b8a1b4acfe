"""The rule by which DeVries et al. (2023) call a treated metastasis progressed."""

import numpy as np
from numpy.typing import ArrayLike

from radstudy.runtime.arrays import Bools
from radstudy.runtime.errors import RadstudyError


def progressed(
    before: ArrayLike, after: ArrayLike, *, share: float = 0.25, least_mm3: float = 27.0
) -> Bools:
    """Whether the product of three perpendicular diameters grew by `share`, and by `least_mm3`.

    Telling pseudo-progression from the true kind is left to the clinician.

    Parameters
    ----------
    before, after
        Three diameters in mm for one lesion, or a row of three for each of several.
    share
        The least growth, as a share of the product before.
    least_mm3
        The least growth, in mm³.

    Returns
    -------
    bool or array of bool
        One for each lesion.

    Examples
    --------
    >>> radstudy.progressed([[10, 10, 10], [2, 2, 2]], [[11, 11, 11], [3, 3, 3]]).tolist()
    [True, False]
    """
    sizes = []
    for name, given in (("before", before), ("after", after)):
        diameters = np.asarray(given, dtype=float)
        if diameters.shape[-1:] != (3,):
            raise RadstudyError(f"'{name}' needs three diameters a lesion, not {diameters.shape}")
        if not (np.isfinite(diameters) & (diameters >= 0)).all():
            raise RadstudyError(f"'{name}' has a diameter that is missing or negative")
        sizes.append(diameters.prod(axis=-1))
    if sizes[0].shape != sizes[1].shape:
        raise RadstudyError(f"'before' has {sizes[0].size} lesions, and 'after' {sizes[1].size}")
    needed = np.maximum(share * sizes[0], least_mm3)
    grown: Bools = sizes[1] - sizes[0] >= needed * (1 - 1e-12)
    return grown
