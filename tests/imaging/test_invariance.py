import numpy as np
import pandas as pd
import pytest
from scipy.ndimage import gaussian_filter

import radstudy


def _scan(seed):
    rng = np.random.default_rng(seed)
    return rng.normal(100, 20, (14, 15, 16)), gaussian_filter(
        rng.normal(size=(14, 15, 16)), 1.5
    ) > 0.03


@pytest.mark.parametrize("seed", range(4))
def test_flips_and_axis_order_change_no_feature(seed):
    image, mask = _scan(seed)
    spacing, order = np.array([1.0, 1.5, 2.5]), np.random.default_rng(seed).permutation(3)
    turned = [np.flip(array, seed % 3).transpose(order) for array in (image, mask)]
    features = radstudy.extract(image, mask, spacing=spacing)
    assert len(features) == 174
    assert features.notna().all()
    pd.testing.assert_series_equal(
        features, radstudy.extract(*turned, spacing=spacing[order]), rtol=1e-6
    )


def test_moran_and_geary_equal_the_sums_over_all_pairs():
    image, mask = _scan(0)
    points, values = np.argwhere(mask) * [1, 2, 3], image[mask] - image[mask].mean()
    weights = 1 / (
        np.linalg.norm(points[:, None] - points, axis=2) + np.diag(np.full(len(points), np.inf))
    )
    scale = weights.sum() * (values @ values)
    geary = (len(values) - 1) / 2 * (weights * (values[:, None] - values) ** 2).sum() / scale
    features = radstudy.extract(image, mask, spacing=(1, 2, 3))
    assert features.morph_moran_i == pytest.approx(len(values) * values @ weights @ values / scale)
    assert features.morph_geary_c == pytest.approx(geary)


def test_one_voxel_gives_what_is_defined():
    image, mask = _scan(0)[0], np.zeros((14, 15, 16), bool)
    mask[5, 5, 5] = True
    features = radstudy.extract(image, mask, spacing=1)
    assert features.morph_volume == pytest.approx(1 / 6)
    assert features.stat_mean == image[5, 5, 5]
    assert np.isnan(features.cm_contrast_3D_avg)
