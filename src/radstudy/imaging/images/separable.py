"""Linear operations that work on one axis of an image at a time, as matrix products."""

from collections.abc import Sequence

import numpy as np

from radstudy.runtime.arrays import Array, Floats


def along_axes(voxels: Array, matrices: Sequence[Floats | None]) -> Floats:
    """Multiply each axis by its (new, old) matrix. None leaves an axis as it is."""
    z, y, x = matrices
    result: Floats = np.ascontiguousarray(voxels, dtype=float)
    if z is not None:
        result = (z @ result.reshape(len(result), -1)).reshape(len(z), *result.shape[1:])
    if y is not None:
        result = y @ result
    if x is not None:
        result = (result.reshape(-1, result.shape[2]) @ x.T).reshape(*result.shape[:2], len(x))
    return result
