"""Seeded property tests, and the kernels against plain or independent computations."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy import ndimage
from scipy.spatial import ConvexHull
from scipy.spatial.distance import pdist

import radstudy
from radstudy.imaging.features.region import Region
from radstudy.imaging.images.grid import Grid, Image, bounding_box
from radstudy.imaging.images.resample import resample


def _scan(seed):
    rng = np.random.default_rng(seed)
    image = ndimage.gaussian_filter(rng.normal(100, 20, (14, 15, 16)), 0.7)
    return image, ndimage.gaussian_filter(rng.normal(size=image.shape), 1.5) > 0.03


def _restored(image, seed):
    """The same image in patient space, with flipped and permuted axes."""
    rng = np.random.default_rng(seed)
    order, flips = rng.permutation(3), np.flatnonzero(rng.integers(0, 2, 3))
    affine = image.grid.affine.copy()
    for axis in flips:
        affine[:, 3] += affine[:, axis] * (image.grid.shape[axis] - 1)
        affine[:, axis] *= -1
    voxels = np.flip(image.voxels, flips).transpose(order)
    return Image(voxels, Grid(voxels.shape, affine[:, [*order, 3]]))


@pytest.mark.parametrize("seed", range(12))
def test_turning_the_arrays_changes_no_feature(seed):
    image, mask = _scan(seed)
    spacing = np.array([1.0, 1.5, 2.5] if seed % 2 else [1.0] * 3)
    order = np.random.default_rng(seed).permutation(3)
    turned = [np.flip(array, seed % 3).transpose(order) for array in (image, mask)]
    features = radstudy.extract(image, mask, spacing=spacing)
    assert len(features) == 174
    assert features.notna().all()
    pd.testing.assert_series_equal(
        features, radstudy.extract(*turned, spacing=spacing[order]), rtol=1e-6
    )


@pytest.mark.parametrize(
    ("seed", "interpolation"), list(enumerate(["nearest", "linear", "cubic"] * 2))
)
def test_how_a_scan_is_stored_changes_no_resampled_filtered_or_perturbed_feature(
    seed, interpolation
):
    grid = Grid.upright((14, 15, 16), (2, 1, 0.8))
    scan = [Image(voxels, grid) for voxels in _scan(seed)]
    settings = {
        "resample": 2 if seed < 3 else 1.3,
        "interpolation": interpolation,
        "filters": [{"name": "wavelet", "bands": "HLL"}],
        "perturbations": {"rotations": 10, "volume_changes": [-0.2, 0.2], "noise": 1},
    }
    first = radstudy.extract(*scan, **settings)
    second = radstudy.extract(_restored(scan[0], seed), _restored(scan[1], seed + 1), **settings)
    pd.testing.assert_series_equal(first, second, rtol=1e-6)
    np.testing.assert_allclose(first.attrs["perturbed"], second.attrs["perturbed"], rtol=1e-6)


@pytest.mark.parametrize("seed", range(3))
def test_padding_changes_no_feature(seed):
    image, mask = _scan(seed)
    image, mask = np.pad(image, 7, "reflect"), np.pad(mask, 7)  # room for the peaks' sphere
    widths = np.random.default_rng(seed).integers(0, 9, (3, 2))
    pd.testing.assert_series_equal(
        radstudy.extract(image, mask, spacing=1, filters="wavelet"),
        radstudy.extract(np.pad(image, widths), np.pad(mask, widths), spacing=1, filters="wavelet"),
        rtol=1e-9,
    )


@pytest.mark.parametrize("axis", range(3))
def test_slices_can_lie_across_any_axis(axis):
    scan, settings = _scan(0), {"spacing": 1, "aggregation": ["2D_avg", "2_5D_comb"]}
    pd.testing.assert_series_equal(
        radstudy.extract(*scan, slice_axis=2 - axis, **settings),
        radstudy.extract(*(np.moveaxis(array, axis, 0) for array in scan), **settings),
        rtol=1e-6,
    )


@pytest.mark.parametrize("threshold", [0, 106], ids=["dense", "sparse"])
def test_moran_and_geary_equal_the_sums_over_all_pairs(threshold):
    image, mask = _scan(0)
    mask &= image > threshold
    points, values = np.argwhere(mask) * [1, 2, 3], image[mask] - image[mask].mean()
    weights = 1 / (
        np.linalg.norm(points[:, None] - points, axis=2) + np.diag(np.full(len(points), np.inf))
    )
    scale = weights.sum() * (values @ values)
    geary = (len(values) - 1) / 2 * (weights * (values[:, None] - values) ** 2).sum() / scale
    features = radstudy.extract(image, mask, spacing=(1, 2, 3))
    assert features.morph_moran_i == pytest.approx(len(values) * values @ weights @ values / scale)
    assert features.morph_geary_c == pytest.approx(geary)


def test_the_peaks_equal_a_convolution_with_a_sphere():
    image, mask = _scan(1)
    image[3, 4] = np.nan
    sphere = np.linalg.norm((np.indices((7, 7, 7)).T - 3) * [2, 2, 3], axis=3).T <= 6.2035
    total, count = (
        ndimage.convolve(layer, sphere * 1.0, mode="constant")
        for layer in (np.nan_to_num(image), np.isfinite(image) * 1.0)
    )
    features = radstudy.extract(image, mask, spacing=(2, 2, 3))
    assert features.loc_peak_glob == pytest.approx((total / count)[mask & np.isfinite(image)].max())


@pytest.mark.parametrize("shape", [(5, 6, 7), (6, 25, 30), (3, 70, 70)])
def test_runs_equal_scipys_components_along_each_direction(shape):
    levels = np.random.default_rng(0).choice(4, shape, p=[0.1, 0.6, 0.2, 0.1])
    emphases = []
    for step in (step for step in product((-1, 0, 1), repeat=3) if step > (0, 0, 0)):
        line = np.zeros((3, 3, 3))
        line[1, 1, 1] = line[tuple(np.add(1, step))] = line[tuple(np.subtract(1, step))] = 1
        runs = [np.bincount(ndimage.label(levels == n, line)[0].ravel())[1:] for n in (1, 2, 3)]
        emphases.append(np.mean(np.concatenate(runs) ** 2))
    features = radstudy.extract(levels, levels > 0, spacing=1, bin_width=1, families="run-length")
    assert features.rlm_lre_3D_avg == pytest.approx(np.mean(emphases))


@pytest.mark.parametrize("seed", range(8))
def test_zones_equal_scipys_connected_components(seed):
    rng = np.random.default_rng(seed)
    levels = rng.integers(0, 4 + 2 * seed, rng.integers(3, 16, 3))
    sizes = np.concatenate(
        [
            np.bincount(ndimage.label(levels == level, np.ones((3, 3, 3)))[0].ravel())[1:]
            for level in range(1, levels.max() + 1)
        ]
    )
    features = radstudy.extract(levels, levels > 0, spacing=1, bin_width=1, families="size-zone")
    assert features.szm_lze_3D == pytest.approx(np.mean(sizes**2))
    assert features.szm_z_perc_3D == pytest.approx(len(sizes) / sizes.sum())


@pytest.mark.parametrize("kind", [bool, "u1", "<i2", ">i4", "i8", "f4"])
def test_the_bounding_box_equals_scipys_for_any_number_type(kind):
    mask = np.pad(_scan(0)[1] * (254 if kind == "u1" else 512), [(1, 2), (3, 0), (5, 7)]).astype(
        kind
    )
    for stored in (mask, mask.T, mask[:, ::-1, ::2]):
        assert bounding_box(stored) == ndimage.find_objects((stored != 0) * 1)[0]


def test_the_hull_equals_qhulls():
    rng = np.random.default_rng(0)
    for _ in range(300):
        mask = rng.random(rng.integers(1, 12, 3)) < rng.choice([0.02, 0.3, 0.95])
        spacing = rng.uniform(0.5, 3, 3)
        if (region := Region.of(mask, spacing)) is None:
            continue
        points = region.mesh_vertices * spacing / 2
        oracle, hull = ConvexHull(points), region.hull
        assert (hull.volume, hull.area) == pytest.approx((oracle.volume, oracle.area))
        assert pdist(hull.vertices).max() == pytest.approx(pdist(points[oracle.vertices]).max())
        assert hull.volume <= np.prod(region.smallest_box) * (1 + 1e-9)
        # No convex body fills less of its smallest ellipsoid than a tetrahedron does.
        assert 0.1225 < hull.volume / (4 / 3 * np.pi * np.prod(region.smallest_ellipsoid)) < 1


@pytest.mark.parametrize(("order", "turned_axes"), list(product((1, 3), ([], [0], [0, 1]))))
def test_interpolating_axis_by_axis_equals_scipy(order, turned_axes):
    from scipy.spatial.transform import Rotation

    image = Image(_scan(0)[0], Grid.upright((14, 15, 16), 1))
    index_map = np.diag([0.7, 1.3, 0.9, 1.0])
    for axis in turned_axes:
        index_map[:3, :3] @= Rotation.from_rotvec(np.eye(3)[axis] * 0.1).as_matrix()
    index_map[:3, 3] = -0.3
    target = Grid((22, 13, 19), image.grid.affine @ index_map)
    expected = ndimage.affine_transform(
        image.voxels, index_map, output_shape=target.shape, order=order, mode="nearest"
    )
    ours = resample(image, target, "linear" if order == 1 else "cubic")
    np.testing.assert_allclose(ours, expected, rtol=1e-9)
