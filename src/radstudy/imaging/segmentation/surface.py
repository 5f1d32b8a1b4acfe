"""The tumour core as optimal graph surfaces, one for each lobe, in the manner of LOGISMOS.

The weights were tuned on every second glioblastoma of 24 from BraTS 2018. Lengths are in the
scene's voxels, which are 1 mm unless the box is very large.
"""

import numpy as np

from radstudy.imaging.segmentation.graph import between_columns, columns, optimal_surface
from radstudy.imaging.segmentation.search_box import Scene
from radstudy.runtime.arrays import Bools, Floats

_MOST_LOBES = 4
_SMALLEST_LOBE = 20  # voxels
_NODES = 40  # in each column
_SUREST = 3.0  # no voxel's evidence counts for more
_BEYOND_BOX = -20.0
_EDGE_COST = 12.0  # of a surface that follows no edge
_EDGE_FALL = 0.1  # in contrast per voxel, at which that cost is down to 1/e
_OUTSET = 0.4  # a rim is drawn a little outside its steepest fall


def graph_core(scene: Scene) -> Floats:
    """On the scene's grid, a score that is over 0.5 within the core."""
    from scipy.ndimage import binary_fill_holes, gaussian_filter

    evidence = _evidence(scene)
    edges = (scene.contrast.clip(-0.1, 1.3) if scene.enhances else scene.darkness)[scene.box]
    core = np.zeros(evidence.shape, bool)
    for number in range(_MOST_LOBES):
        left = np.where(core, -1, evidence)
        left = gaussian_filter(left, 2 if number else 3, mode="constant", cval=-_SUREST)
        if number and left.max() < 0:
            break
        lobe = _lobe(evidence, edges, _deepest(left > min(0, left.max() - 0.1)))
        if number and np.count_nonzero(lobe & ~core) < _SMALLEST_LOBE:
            break
        core |= lobe
    placed = np.zeros(scene.grid.shape, np.float32)
    placed[scene.box] = core
    # Smooth away the columns' facets, and let the last millimetre follow the enhancement.
    score: Floats = gaussian_filter(placed, 1.5)
    if scene.enhances:
        score += 0.4 * (scene.enhancement - 0.3)
    if scene.cyst is not None:
        score[scene.cyst & (scene.depth > 0)] = 1
    return np.where(binary_fill_holes(score > 0.5) & (score <= 0.5), 1, score)


def _evidence(scene: Scene) -> Floats:
    """For each voxel of the box, something like the log odds that it is tumour."""
    from scipy.ndimage import gaussian_filter

    box = scene.box
    typical = gaussian_filter(_log_likelihood_ratio(scene), 2)[box]
    evidence = 2 * np.clip(scene.depth[box] / 7, 0, 1) - 3 * scene.ellipsoid[box]
    if scene.enhances:
        enhancement = scene.enhancement
        walls = np.minimum(2 * gaussian_filter(enhancement, 1.5) * (scene.depth > 1), 1)[box]
        evidence += typical + enhancement[box] + 2.5 * _enclosure(walls) - 1.7
    else:
        evidence += typical + 2.5 * gaussian_filter(scene.darkness, 1)[box]
    if scene.cyst is not None:  # its rim is so faint that white matter would pass for more of it
        evidence = np.where(scene.cyst[box], _SUREST, evidence - 1)
    return np.where(scene.tissue[box], evidence.clip(-_SUREST, _SUREST), -1)


def _log_likelihood_ratio(scene: Scene) -> Floats:
    """How much more often each voxel's grey level occurs amid the box than round it."""
    from scipy.ndimage import gaussian_filter1d

    bins = np.clip((scene.contrast + 2) * 12, 0, 59).astype(np.uint8)
    inside, outside = (
        gaussian_filter1d(np.bincount(bins[where], minlength=60) / where.sum(), 1) + 1e-3
        for where in (scene.likely, scene.unlikely)
    )
    ratios: Floats = np.log(inside / outside).clip(-2, 3).astype(np.float32)
    return ratios[bins]


def _enclosure(walls: Floats) -> Floats:
    """The weakest of the walls met in the six directions, which is high within a rim."""
    weakest = np.ones_like(walls)
    for axis in range(3):
        weakest = np.minimum(weakest, np.maximum.accumulate(walls, axis))
        backwards = np.maximum.accumulate(np.flip(walls, axis), axis)
        weakest = np.minimum(weakest, np.flip(backwards, axis))
    return weakest


def _deepest(region: Bools) -> Floats:
    from scipy.ndimage import distance_transform_edt

    depth = distance_transform_edt(np.pad(region, 1))
    return np.array([index - 1 for index in np.unravel_index(depth.argmax(), depth.shape)], float)


def _lobe(evidence: Floats, edges: Floats, centre: Floats) -> Bools:
    """The surface round a point that holds the most evidence and lies where `edges` falls."""
    from scipy.ndimage import map_coordinates

    step = 0.6 * max(evidence.shape) / _NODES
    radii = (np.arange(_NODES) + 0.5) * step
    nodes = np.moveaxis(centre + columns()[0][:, None] * radii[:, None], -1, 0)
    weight = np.sqrt(radii / 15)  # outer nodes stand for more volume, but must not rule
    gain = map_coordinates(evidence, nodes, order=1, cval=_BEYOND_BOX)
    profiles = map_coordinates(edges, nodes, order=1, mode="nearest")
    fall = -np.diff(profiles, axis=1, append=profiles[:, -1:]) / step
    crossing = _EDGE_COST * np.exp(-np.maximum(fall, 0) / _EDGE_FALL)
    reach = step * optimal_surface(gain * weight * step, crossing * weight, weight * step) + _OUTSET
    offsets = np.moveaxis(np.indices(evidence.shape, np.float32), 0, -1) - centre.astype(np.float32)
    lobe: Bools = np.linalg.norm(offsets, axis=-1) < between_columns(reach, offsets)
    return lobe
