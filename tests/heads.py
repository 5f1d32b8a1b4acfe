"""Synthetic heads with known motions and bias fields, for the tests and the benchmark."""

import numpy as np
from scipy.ndimage import affine_transform, gaussian_filter
from scipy.spatial.transform import Rotation

from radstudy.imaging.images.grid import Grid, Image, mapped

GRID = Grid.upright((72, 100, 88), 2.0)
CENTRE = GRID.centre
TUMOUR = CENTRE + np.array([24.0, -16.0, 8.0])  # on the patient's left


def distance_from(point, grid=GRID, radii=1.0):
    points = mapped(grid.affine, np.indices(grid.shape).reshape(3, -1).T)
    return np.linalg.norm((points - point) / radii, axis=1).reshape(grid.shape)


DEPTH = distance_from(CENTRE, radii=(64, 78, 54))
BRAIN, CORE = DEPTH < 1, distance_from(TUMOUR) < 13


def head(contrast="t1", skull=False, seed=0):
    """Two folded tissues and a tumour; with `skull`, also bone, scalp and noisy air."""
    rng = np.random.default_rng(seed)
    white = gaussian_filter(rng.normal(size=GRID.shape), 2.5) > 0
    levels = {"t1": (400, 600, 900), "t2": (700, 400, 1000)}[contrast]
    voxels = np.select([CORE, white & BRAIN, BRAIN], levels[::-1], 0.0)
    if skull:
        voxels += np.select([BRAIN, DEPTH < 1.1, DEPTH < 1.2], [0, 40, 800], 0)
    noise = np.random.default_rng([seed, levels[0]]).normal(0, 12, GRID.shape)
    voxels = np.abs(gaussian_filter(voxels, 0.5) + noise) + 1
    return Image((voxels * (skull | BRAIN)).astype(np.int16), GRID)


def random_motion(rng, grid, degrees=10, millimetres=12):
    axis, shift = (vector / np.linalg.norm(vector) for vector in rng.normal(size=(2, 3)))
    motion = np.eye(4)
    motion[:3, :3] = Rotation.from_rotvec(axis * degrees, degrees=True).as_matrix()
    motion[:3, 3] = grid.centre - motion[:3, :3] @ grid.centre + shift * millimetres
    return motion


def after_motion(image, motion):
    """The scan of the head after it moved, on the same grid."""
    to_source = np.linalg.solve(motion @ image.grid.affine, image.grid.affine)
    return Image(affine_transform(image.voxels, to_source, order=1), image.grid)


def error_in_brain(leftover, brain):
    """The mean distance in mm by which a motion moves the non-zero voxels of an image."""
    points = mapped(brain.grid.affine, np.argwhere(brain.voxels)[::97])
    return np.linalg.norm(mapped(leftover, points) - points, axis=1).mean()


def smooth_fields(shape):
    """Logarithms of two bias fields: a polynomial, and the bump that a surface coil gives."""
    z, y, x = np.ix_(*(np.linspace(-1, 1, size, dtype=np.float32) for size in shape))
    bump = np.exp(-((x - 0.3) ** 2 + (y + 0.2) ** 2 + (0.65 * z) ** 2) / 0.35)
    return [0.35 * x + 0.25 * y**2 - 0.2 * z + 0.2 * x * y, 0.5 * bump]


SMALL = Grid.upright((36, 50, 44), 4.0)


def small_head(seed, roughness=0.0, contrasts=("t1", "t2"), tumour=TUMOUR):
    """For cohorts: a patient's unstripped scans by contrast, and the core and oedema of its tumour.

    `roughness`, from 0 to 1, makes the core mottled and its outline irregular.
    """
    rng = np.random.default_rng(seed)
    folds, lobes = (gaussian_filter(rng.normal(size=SMALL.shape), 1.3) for _ in range(2))
    depth = distance_from(SMALL.centre, SMALL, (64, 78, 54))
    reach = distance_from(tumour, SMALL) + 4 * roughness * lobes / lobes.std() - rng.uniform(13, 17)
    core, oedema = (reach < 0) & (depth < 1), (reach >= 0) & (reach < 8) & (depth < 1)
    tissues = [core, oedema, (folds > 0) & (depth < 1), depth < 1, depth < 1.1, depth < 1.2]
    levels = {"t1": (900, 450, 600, 400, 40, 1200), "t2": (1000, 850, 400, 700, 40, 800)}
    scans = {}
    for contrast in contrasts:
        noise = rng.normal(size=SMALL.shape) * (12 + core * (30 + 120 * roughness))
        voxels = np.abs(np.select(tissues, levels[contrast], 0.0) + noise) + 1
        scans[contrast] = Image((voxels * rng.uniform(0.8, 1.2)).astype(np.int16), SMALL)
    return scans, Image(core, SMALL), Image(oedema, SMALL)
