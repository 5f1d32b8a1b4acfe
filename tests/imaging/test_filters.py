import compliance
import numpy as np
import pandas as pd
import pytest
from scipy import ndimage

import radstudy
from radstudy.imaging.features.filters.base import Canvas
from radstudy.imaging.features.settings import FeatureSettings

FILTERS = [
    {"name": "mean", "size": 5},
    {"name": "mean", "boundary": "periodic"},
    {"name": "log", "sigma": 1.5, "boundary": "zero"},
    {"name": "log", "sigma": 1, "riesz": [1, 0], "by_slice": True},
    {"name": "laws", "kernels": "L5E5S3", "pooling": "max", "energy_distance": 2},
    {"name": "gabor", "sigma": 1, "wavelength": 3, "directions": 2, "boundary": "nearest"},
    {"name": "wavelet", "wavelet": "db2", "level": 2, "bands": "HLL"},
    {"name": "simoncelli"},
    {"name": "pyradiomics-log", "sigma": 1},
    {"name": "pyradiomics-wavelet", "wavelet": "haar", "level": 2},
    {"name": "squareroot"},
    {"name": "gradient"},
    {"name": "lbp-2d"},
    {"name": "lbp-3d"},
]


def _scan():
    image, mask = (
        np.random.default_rng(0).normal(100, 20, (21, 30, 25)),
        np.zeros((21, 30, 25), bool),
    )
    mask[1:6, 11:18, 19:25] = True
    return image, mask


def test_ibsi2_response_maps(shared):
    maps = compliance.ibsi2_maps(shared)
    assert len(maps) == 33
    assert list(maps.query("not passed").name) == []


@pytest.mark.parametrize("config", "AB")
def test_ibsi2_feature_values(shared, config):
    assert list(compliance.ibsi2_values(shared, config).query("not passed").name) == []


@pytest.mark.parametrize("keys", FILTERS, ids=lambda keys: keys["name"])
def test_filtering_near_the_region_equals_filtering_the_whole_image(keys):
    image, mask = _scan()
    chosen = FeatureSettings(filters=[keys]).filters[0]
    whole = Canvas(image, np.ones(3), tuple(slice(0, size) for size in image.shape), 0)
    expected = [response[mask].astype(float).var() for response in chosen.responses(whole)]
    features = radstudy.extract(
        image, mask, spacing=1, filters=[keys], include="stat_var", unfiltered=False
    )
    assert list(features.index) == [f"{label}_stat_var" for label in chosen.labels()]
    np.testing.assert_allclose(features, expected, rtol=1e-9, atol=1e-20)


def test_the_log_is_in_millimetres_on_uneven_voxels():
    image, mask = _scan()
    spacing = np.array([1.5, 1.0, 0.75])
    terms = [
        ndimage.gaussian_filter(
            image, 2 / spacing, order=2 * np.eye(3, dtype=int)[axis], truncate=8
        )
        * (0.75 / spacing[axis]) ** 2
        for axis in range(3)
    ]
    filters = [{"name": "log", "sigma": 2, "cutoff": 8}]
    features = radstudy.extract(image, mask, spacing=spacing, filters=filters, include="stat_max")
    assert features["log-2mm_stat_max"] == pytest.approx(sum(terms)[mask].max())


def test_a_nan_does_not_spread_through_a_filter():
    image, mask = _scan()
    image[3, 12, 20] = image[0, 0, 0] = np.nan
    features = radstudy.extract(image, mask, spacing=1, filters=FILTERS[2:8], families="statistics")
    assert features.notna().all()


def test_a_filtered_constant_has_no_texture():
    image, mask = _scan()
    features = radstudy.extract(image * 0 + 0.1, mask, spacing=1, filters="wavelet", resample=0.7)
    assert (features.filter(like="cm_contrast") == 0).sum() == 9


def test_a_filter_may_have_its_own_bins():
    image, mask = _scan()
    filters = [{"name": "mean", "bins": 8}]
    features = radstudy.extract(image, mask, spacing=1, filters=filters, include="ih_max")
    pd.testing.assert_series_equal(features, pd.Series({"ih_max": 32.0, "mean-3_ih_max": 8.0}))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"filters": "wavelets"}, "Did you mean 'wavelet'"),
        ({"filters": [{"name": "log"}]}, "'sigma' is required"),
        ({"filters": [{"name": "mean", "size": 4}]}, "must be odd"),
        ({"filters": [{"name": "laws", "kernels": "L5E5"}]}, "each of the 3 axes"),
        ({"filters": ["mean", "mean"]}, "more than one filter gives mean-3"),
        ({"filters": "wavelet", "convention": "pyradiomics"}, "Use 'pyradiomics-wavelet'"),
    ],
)
def test_a_wrong_filter_is_refused(settings, message):
    with pytest.raises(radstudy.RadstudyError, match=message):
        radstudy.extract(*_scan(), spacing=1, **settings)
